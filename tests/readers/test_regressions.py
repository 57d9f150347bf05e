"""diff's medians, and --fail-above."""

import json
import random
from pathlib import Path

import scripted
from harness import Case, main


class Regressions(Case):
    def save(self, name, **functions):
        script, now = scripted.Script(), 0
        for function, durations in functions.items():
            for duration in durations:
                script.call(function, now, now + int(duration))
                now += int(duration) + 1000
        return script.save(self.dir, name)

    def judge(self, *arguments, status=0):
        done = self.latent("diff", "--format", "json", "--fail-above", "10", *arguments,
                           status=status)
        return {row["name"]: row for row in json.loads(done.stdout)["functions"]}, done.stderr

    def test_a_real_program(self):
        program = self.build("gcc", Path(__file__).parent / "spin.c")
        for seed, (name, percent) in enumerate((("old", 100), ("same", 100), ("slow", 120))):
            self.latent("record", "-P", "serve", "-o", name, program, seed, percent)
        self.assertEqual(self.judge("old", "same")[0]["serve"]["verdict"], "passed")
        self.assertRegex(self.judge("old", "slow", status=3)[1], r"serve is \d+% slower")
        self.assertRegex(self.latent("diff", "old", "same").stdout, "MEDIAN +% +P99 +%")

    def test_seeded_noise(self):
        """Calls spread widely, and every run has hiccups."""
        for seed in range(15):
            dice = random.Random(seed)
            old, same, slow = (
                self.save(name, serve=[scale * dice.lognormvariate(11, 0.3) *
                                       (1000 if dice.random() < 0.01 else 1) for _ in range(500)])
                for name, scale in (("old", 1), ("same", 1), ("slow", 1.2)))
            self.judge(old, same)
            self.judge(old, slow, status=3)

    def test_one_slow_run_among_several(self):
        for side, times in (("old", (5000, 5100, 4900)), ("new", (5050, 9000, 4950))):
            for run, time in enumerate(times):
                self.save(f"{side}{run}", serve=[time] * 20)
        row = self.judge(*"old0 old1 old2 vs new0 new1 new2".split())[0]["serve"]
        self.assertEqual((row["old_p50_ns"], row["new_p99_ns"], row["new_calls"]), (5000, 5050, 20))
        self.judge("old0", "old1", "vs", "new1", status=3)
        self.latent("diff", "old0", "new0", "vs", status=2)

    def test_a_busy_machine_slows_most_runs_of_one_side(self):
        for name, time in (("calm", 5000), ("busy", 6000), ("slow", 6100)):
            self.save(name, serve=[time] * 20)
        rows, _ = self.judge(*"calm calm busy vs busy calm busy".split())
        self.assertEqual(rows["serve"]["verdict"], "unsteady")
        self.judge(*"calm calm busy vs slow slow slow".split(), status=3)

    def test_what_cannot_be_judged_is_said(self):
        old = self.save("old", rare=[1000] * 3, tiny=[20] * 50, gone=[1000] * 50, fine=[1000] * 50,
                        halves=[1000] * 50 + [90000] * 50)
        new = self.save("new", rare=[9000] * 3, tiny=[40] * 50, fine=[1090] * 50,
                        halves=[1000] * 49 + [50000] + [90000] * 50)
        rows, messages = self.judge(old, new)
        self.assertEqual({name: row["verdict"] for name, row in rows.items()},
                         {"rare": "too few calls", "tiny": "too short", "fine": "passed",
                          "gone": "on one side only", "halves": "unsteady"})
        self.assertIn("1 with too few calls", messages)
        rows, messages = self.judge("-f", "rare", old, new)
        self.assertEqual(list(rows), ["rare"])
        self.assertIn("rare has too few calls to judge: 3 old and 3 new", messages)
        self.assertIn("nothing to judge", self.judge("-f", "gone", old, new, status=1)[1])


if __name__ == "__main__":
    main()
