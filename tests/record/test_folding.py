"""Short calls are folded in the program, and every reader still counts them."""

import json
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import harness
from harness import LATENT

QUICK_MIXES = 2 * (2970 * 10 + 30 * 3000)
SLOW_MIXES = 2000000
ALL = {"handle": 6001, "mix": QUICK_MIXES + SLOW_MIXES, "relay": (QUICK_MIXES + SLOW_MIXES) // 2}


class Folding(harness.Case):
    def setUp(self):
        super().setUp()
        self.build("gcc", "-g", Path(__file__).with_name("folding.c"))

    def rows(self, *arguments):
        return {row["name"]: row for row in self.report(*arguments)["functions"]}

    def requests(self, *arguments):
        return {name: count for name, count in self.calls(*arguments).items() if name in ALL}

    def explain(self, *arguments):
        """The slowest request, and its calls by function."""
        report = self.report("-f", "handle", "--explain", *arguments)
        return report, {row["name"]: row["calls"] for row in report["differences"]}

    def test_every_reader_has_the_true_counts(self):
        told = self.latent("record", "-v", "-t", "500ms", "-A", "handle", "./prog", "requests")
        events = int(re.search(r"wrote ([\d,]+) events", told.stderr)[1].replace(",", ""))
        self.assertLess(events, ALL["mix"] // 5, "the program has done the folding")
        self.assertEqual(self.requests(), ALL)
        self.assertEqual(self.requests("-F", "relay"), {"relay": ALL["relay"], "mix": ALL["relay"]})
        self.assertEqual(self.explain()[1],
                         {"handle": 1, "mix": SLOW_MIXES, "relay": SLOW_MIXES // 2})

        rows = self.rows()
        own = sum(rows[name]["self_ns"] + rows[name]["overhead_ns"] for name in ALL)
        self.assertEqual(own, rows["handle"]["total_ns"])

        info = json.loads(self.latent("info", "--format", "json").stdout)
        self.assertEqual(info["calls"], sum(row["calls"] for row in rows.values()))
        replay = self.latent("replay")
        self.assertIn('handle(key="slow"', replay.stdout)
        self.assertNotIn("mix(", replay.stdout)
        self.assertIn(f"{info['folded']:,} short calls", replay.stderr)
        self.assertIn(f" {QUICK_MIXES // 2:,} ", self.latent("graph").stdout)
        self.assertIn("main;handle;relay;mix ", self.latent("export", "--format", "folded").stdout)

        marks = Counter()
        for event in json.loads(self.latent("export", "--format", "chrome").stdout)["traceEvents"]:
            if event.get("cat") == "folded":
                marks.update(event["args"])
        self.assertEqual(marks["mix"], ALL["mix"])

    def test_counts_hold_with_any_clock_and_little_room(self):
        for options in (["--clock", "tick"], ["--clock", "monotonic"], ["--buffer", "256K"],
                        ["--ring", "8M"]):
            with self.subTest(options=options):
                self.latent("record", "-t", "500ms", "-U", "spin", *options, "./prog", "requests")
                self.assertEqual(self.requests(), ALL)

    def test_counted_calls_are_exact_and_lie_under_their_caller(self):
        for options in ([], ["-t", "500ms"], ["--ring", "8M", "-t", "500ms"], ["--clock", "tick"]):
            with self.subTest(options=options):
                self.latent("record", "--count", "mix,relay", "-P", "handle", *options, "./prog",
                            "requests")
                self.assertEqual(self.requests(), ALL)
                self.assertEqual(self.rows()["mix"]["untimed"], ALL["mix"])
                self.assertEqual(self.explain()[1]["mix"], SLOW_MIXES)
        self.latent("record", "--count", "*", "./prog", "requests")
        self.assertEqual(self.requests(), ALL)
        self.assertLess((self.dir / "trace.latent").stat().st_size, 100000)
        self.latent("record", "--count", "*", "-F", "handle", "./prog", "requests")
        self.assertEqual(self.calls(), ALL)

    def test_percentiles_are_those_of_all_calls(self):
        out = self.latent("record", "-t", "1s", "./prog", "spins").stdout
        own, spin = sorted(map(int, out.split())), self.rows()["spin"]
        self.assertEqual(spin["calls"], 5000)
        # A call that is preempted just outside its own readings of the clock changes its rank.
        for key, rank in (("p50_ns", 2500), ("p90_ns", 4500)):
            self.assertTrue(0.87 * own[rank - 1] < spin[key] < 1.2 * own[rank + 200], spin)
        self.assertAlmostEqual(self.calls("-t", "50us")["spin"], sum(ns >= 50000 for ns in own),
                               delta=400)

    def test_time_ranges_share_out_the_calls(self):
        self.latent("record", "-t", "1s", "./prog", "spins")
        early, late = (self.calls("-r", part)["spin"] for part in ("~70ms", "70ms~"))
        self.assertTrue(0 < early < 5000)
        self.assertAlmostEqual(early + late, 5000, delta=2)

    def test_a_thread_may_be_ended_while_it_folds(self):
        self.assertEqual(self.latent("record", "-t", "500ms", "./prog", "leave").stderr, "")
        self.assertEqual(self.requests(), ALL)
        self.assertEqual(self.report()["lost_events"], 0)

    def test_the_counts_of_an_idle_thread_arrive(self):
        child = self.start(LATENT, "record", "-t", "1ms", "./prog", "idle", stdin=subprocess.PIPE)
        self.assertEqual(child.stdout.readline(), "idle\n")
        deadline = time.monotonic() + 60
        while "10,000" not in self.latent("report", "-f", "mix", status=None).stdout:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.2)

    def test_a_snapshot_holds_its_slow_call_and_what_ran_beside_it(self):
        self.latent("record", "-A", "handle", "--snapshot-when", "handle>500ms", "--snapshots", "1",
                    "./prog", "requests")
        report, calls = self.explain("trace.1.latent")
        self.assertIn('key="slow"', report["slowest"][0]["arguments"])
        self.assertEqual(calls, {"handle": 1, "mix": SLOW_MIXES, "relay": SLOW_MIXES // 2})
        self.assertGreater(report["typical_calls"], 1000)
        self.assertLessEqual({"churn", "spin"}, {row["name"] for row in report["meanwhile"]})

    def test_a_slow_call_that_fills_the_ring_is_folded_further(self):
        self.latent("record", "--ring", "1M", "--snapshot-when", "batch>1ms",
                    "--snapshots", "1", "./prog", "batch")
        calls = self.calls("trace.1.latent")
        self.assertEqual((calls["batch"], calls["spin"], calls["mix"]), (1, 4000, 40000))


if __name__ == "__main__":
    harness.main()
