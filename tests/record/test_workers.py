"""Several workers make the trace that one makes, and none is started without need."""

import csv
import json
import re
import signal
import subprocess
import time
from collections import defaultdict
from operator import itemgetter
from pathlib import Path

from harness import LATENT, ROOT, Case, main

HERE = Path(__file__).parent
SHARED = re.compile(r"(\d+) workers shared ([\d,]+) of the events")


def wait_for_a_nap(pid):
    """The recorder sleeps only after a round that has found little."""
    def naps():
        status = Path(f"/proc/{pid}/status").read_text()
        return int(re.search(r"\nvoluntary\w+:\s*(\d+)", status)[1])

    before = naps()
    while naps() < before + 20:
        time.sleep(0.002)


class Workers(Case):
    def record_in_turns(self, workers, *options):
        """The recorder is stopped during each turn, so it finds all rings well filled."""
        child = self.start(LATENT, "record", "-v", "--workers", workers, *options, "./prog",
                           stdin=subprocess.PIPE)
        self.assertEqual(child.stdout.readline(), "ready\n")
        for _ in range(3):
            child.send_signal(signal.SIGSTOP)
            print(file=child.stdin, flush=True)
            self.assertEqual(child.stdout.readline(), "ready\n")
            child.send_signal(signal.SIGCONT)
            wait_for_a_nap(child.pid)
        _, messages = child.communicate("")
        self.assertEqual(child.returncode, 0, messages)
        return SHARED.search(messages)

    def rows(self):
        """Each thread's calls in order, but for the coroutine's, whose threads vary."""
        threads = defaultdict(list)
        self.latent("export", "-o", "calls.csv")
        with open(self.dir / "calls.csv") as file:
            head, *rows = csv.reader(file)
        name, tid = head.index("name"), head.index("tid")
        steady = itemgetter(*(at for at, column in enumerate(head)
                              if not re.search("_ns$|^[pt]id$|^stack$|^handle$", column)))
        for row in rows:
            threads["task" if row[name].startswith("task_") else row[tid]].append(steady(row))
        return sorted(threads.values())

    def shape(self, *options):
        report = self.report(*options)
        return report["max_depth"], sorted((row["name"], row["calls"], row["unfinished"])
                                           for row in report["functions"])

    def check_alike(self, *options):
        self.build("gcc", "-g", "-U_FORTIFY_SOURCE", f"-I{ROOT}", HERE / "workers.c")
        self.assertIsNone(self.record_in_turns(1, *options))
        rows, shape = self.rows(), self.shape()
        shared = self.record_in_turns(3, *options)
        self.assertEqual(shared[1], "3")
        self.assertGreater(int(shared[2].replace(",", "")), 200000)
        self.assertTrue(self.rows() == rows)
        self.assertEqual(self.shape(), shape)
        self.assertNotIn("warning", self.latent("info").stderr)

    def test_calls_values_and_tracepoints(self):
        self.check_alike("-A", "step", "-R", "relay", "-T", "shop:*")
        self.assertEqual(self.calls()["step"], 4 * 3 * 1800)
        self.assertEqual(self.latent("replay").stdout.count("shop:sold"), 4 * 3 * 180)
        # A time range begins to read at a key chunk in the middle.
        info = json.loads(self.latent("info", "--format", "json").stdout)
        middle = info["duration_ns"] // 2
        halves = (self.calls("-r", f"~{middle}ns"), self.calls("-r", f"{middle + 1}ns~"))
        self.assertEqual(sum(half["leaf"] for half in halves), self.calls()["leaf"])

    def test_filters(self):
        self.check_alike("-F", "jump", "-F", "task_body", "-D", "3")

    def test_time_off_the_cpu_lands_in_its_call(self):
        self.build("gcc", "-U_FORTIFY_SOURCE", f"-I{ROOT}", HERE / "workers.c")
        if "not recorded" in self.latent("record", "--off-cpu", "true").stderr:
            self.skipTest("perf_event_open is not allowed here")
        self.assertTrue(self.record_in_turns(3, "--off-cpu"))
        (nap,) = self.report("-f", "take_a_nap")["functions"]
        self.assertGreater(nap["off_cpu_ns"], nap["total_ns"] / 2)

    def test_losses_are_counted_exactly(self):
        self.latent("record", "--workers", 4, "--on-full", "drop", "--buffer", "4M", "-P", "step",
                    self.build("gcc", HERE / "flood.c"), 16, 300000)
        report = self.report()
        (step,) = report["functions"]
        self.assertEqual(2 * step["calls"] - step["unfinished"] + step["partial"]
                         + report["lost_events"], 2 * 16 * 300000)

    def test_one_busy_thread_gets_one_worker(self):
        result = self.latent("record", "-v", "--workers", 4, self.build("gcc", HERE / "flood.c"),
                             1, 2000000)
        self.assertEqual(self.calls()["step"], 2000000)
        self.assertNotRegex(result.stderr, SHARED)

    def test_bad_numbers(self):
        for number in 0, 65:
            self.assertIn("between 1 and 64",
                          self.latent("record", "--workers", number, "true", status=2).stderr)


main()
