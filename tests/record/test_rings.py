"""Events reach the trace whole, in time, or are counted as lost."""

import json
import signal
import subprocess
from pathlib import Path

from harness import LATENT, Case, main

HERE = Path(__file__).parent
NO_RSEQ = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}


class Rings(Case):
    def test_waiting_loses_nothing(self):
        prog = self.build("gcc", HERE / "flood.c")
        for options, env in [([], {}), ([], NO_RSEQ), (["--clock", "monotonic"], {})]:
            with self.subTest(options=options, env=env):
                result = self.latent(
                    "record", "--buffer", "1M", *options, prog, 3, 300000, "storm", env=env
                )
                report, ticks = self.report(), int(result.stdout)
                self.assertEqual(report["lost_events"], 0)
                self.assertEqual(
                    {row["name"]: row["calls"] for row in report["functions"]},
                    {"main": 1, "worker": 3, "on_tick": ticks, "step": 900000 + ticks},
                )
                self.assertFalse(any(row["unfinished"] for row in report["functions"]))
                self.assertLessEqual(report["max_depth"], 5)

    def test_sigkill_loses_nothing(self):
        self.latent("record", self.build("gcc", HERE / "flood.c"), 2, 123457, "kill", status=137)
        rows = {
            row["name"]: (row["calls"], row["unfinished"]) for row in self.report()["functions"]
        }
        self.assertEqual(rows, {"main": (1, 1), "worker": (2, 0), "step": (246914, 0)})

    def flood_past_a_stopped_recorder(self, *options):
        child = self.start(
            LATENT,
            "record",
            "--buffer",
            "1M",
            "-P",
            "step",
            *options,
            self.build("gcc", HERE / "flood.c"),
            1,
            100000,
            "pause",
            stdin=subprocess.PIPE,
        )
        self.assertEqual(child.stdout.readline(), "before\n")
        child.send_signal(signal.SIGSTOP)
        print(file=child.stdin, flush=True)
        self.assertEqual(child.stdout.readline(), "after\n")
        child.send_signal(signal.SIGCONT)
        _, messages = child.communicate("\n")
        self.assertEqual(child.returncode, 0)
        report = self.report()
        (step,) = report["functions"]
        self.assertGreater(report["lost_events"], 100000)
        self.assertEqual(2 * step["calls"] - step["unfinished"] + report["lost_events"], 200000)
        self.assertIn(f"{report['lost_events']:,} events were lost", messages)

    def test_dropped_events_are_counted(self):
        self.flood_past_a_stopped_recorder("--on-full", "drop")

    def test_a_stopped_recorder_holds_nobody_for_long(self):
        self.flood_past_a_stopped_recorder("--on-full", "wait")

    def test_times_are_those_of_the_monotonic_clock(self):
        prog = self.build("gcc", HERE / "clock.c")
        slack = 20000
        for options in [[], ["--clock", "monotonic"]]:
            lines = self.latent("record", "-P", "timed", *options, prog).stdout.splitlines()
            self.latent("export", "--format", "chrome", "-o", "trace.json")
            events = json.loads((self.dir / "trace.json").read_text())["traceEvents"]
            first = json.loads(self.latent("info", "--format", "json").stdout)["first_ns"]
            spans = list(
                zip(
                    *(
                        [first + event["ts"] * 1000 for event in events if event["ph"] == phase]
                        for phase in "BE"
                    )
                )
            )
            self.assertEqual(len(spans), len(lines))
            for (start, end), line in zip(sorted(spans), lines):
                before, entered, leaving, after = map(int, line.split())
                self.assertTrue(before - slack <= start <= entered + slack, (start, line))
                self.assertTrue(leaving - slack <= end <= after + slack, (end, line))


main()
