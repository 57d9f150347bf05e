"""A function's time is the true one, whatever else is recorded, and a row says what it lacks."""

import gzip
import json
import os
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from harness import LATENT, ROOT, Case, main

HERE = Path(__file__).resolve().parent
NAP_NS = 10_000_000
READERS = [["report"], ["replay"], ["graph"], ["info"], ["view", "-o", "page.html"],
           ["export", "-o", "out.folded"], ["export", "-o", "out.pftrace"],
           ["diff", "trace.latent", "trace.latent"]]


class Subject(Case):
    def setUp(self):
        super().setUp()
        self.prog = self.build("gcc", "-g", f"-I{ROOT}", HERE / "subject.c")

    def record(self, *words):
        """The options, and then what the subject is to do."""
        return self.latent("record", *words[:-1], "--", self.prog, *words[-1].split())

    def rows(self, *arguments, inherited=False):
        return {row["name"]: row for row in self.report(*arguments)["functions"]
                if row["inherited"] == inherited}

    def folded(self, *options):
        lines = self.latent("export", "--format", "folded", *options).stdout.splitlines()
        return {path: int(weight) for path, weight in (line.rsplit(" ", 1) for line in lines)}


class TailCalls(Subject):
    def test_the_caller_lasts_whatever_else_is_recorded(self):
        for options in ([], ["-F", "handle", "-t", "10us"], ["-U", "reply"], ["-N", "reply"],
                        ["-D", "2"], ["-R", "*"], ["-R", "nap"], ["--clock", "monotonic"],
                        ["--snapshot-when", "nap>1h"]):
            self.record(*options, "handle 2")
            row = self.rows()["handle"]
            self.assertEqual((row["calls"], row["untimed"]), (2, 0), options)
            self.assertGreaterEqual(row["min_ns"], NAP_NS, options)
        self.assertEqual(max(self.folded(), key=self.folded().get), "main;handle;reply;nap")

    def test_a_watched_caller_triggers_though_its_callee_is_looked_at_too(self):
        for options in (["-R", "nap"], ["--snapshot-when", "reply>1h"]):
            done = self.record("--snapshot-when", "handle>5ms", *options, "handle 1")
            self.assertIn("handle took", done.stderr)


class Overhead(Subject):
    CALLS = 300_000

    def test_every_reader_takes_out_the_same(self):
        self.record(f"loop {self.CALLS}")
        rows = self.rows()
        loop, tiny = rows["loop"], rows["tiny"]
        self.assertGreater(min(loop["overhead_ns"], tiny["overhead_ns"]), 2 * self.CALLS)
        self.assertEqual(loop["self_ns"] + loop["overhead_ns"] + tiny["total_ns"], loop["max_ns"])
        self.assertEqual(tiny["self_ns"] + tiny["overhead_ns"], tiny["total_ns"])
        diff = self.latent("diff", "--format=json", "trace.latent", "trace.latent").stdout
        changes = json.loads(diff)["functions"]
        for key, weight in ("self_ns", "time"), ("overhead_ns", "overhead"):
            wanted = +Counter({name: row[key] for name, row in rows.items()})
            self.assertEqual({path.split(";")[-1]: ns
                              for path, ns in self.folded("--weight", weight).items()}, wanted)
            self.assertEqual(+Counter({row["name"]: row[f"new_{key}"] for row in changes}), wanted)
            self.assertEqual(self.rows("-N", "tiny")["loop"][key], loop[key] + tiny[key])
        for reader in "report", "graph", "info":
            self.assertRegex(self.latent(reader).stdout, "(?i)overhead")
        self.latent("export", "-o", "out.pb.gz")
        self.assertIn(b"overhead", gzip.decompress((self.dir / "out.pb.gz").read_bytes()))

    def test_calls_that_were_left_out_cost_too(self):
        for options in ["-D", "2"], ["-N", "tiny"], ["-t", "500us"]:
            self.record(*options, f"loop {self.CALLS}")
            self.assertGreater(self.rows()["loop"]["overhead_ns"], 4 * self.CALLS, options)

    def test_a_wait_for_the_recorder_is_overhead(self):
        recorder = self.start(LATENT, "record", "--buffer", "1M", self.prog, "wait",
                              stdin=subprocess.PIPE)
        recorder.stdout.readline()
        os.kill(recorder.pid, signal.SIGSTOP)
        recorder.stdin.write("x" * 50000)
        recorder.stdin.flush()
        time.sleep(0.5)
        os.kill(recorder.pid, signal.SIGCONT)
        recorder.communicate()
        self.assertGreater(sum(row["overhead_ns"] for row in self.rows().values()), 10 * NAP_NS)


class CountedOnce(Subject):
    def test_a_child_has_rows_of_its_own(self):
        for how in 0, 1:
            self.record(f"fork {how}")
            own, inherited = self.rows()["save"], self.rows(inherited=True)["save"]
            self.assertEqual((own["calls"], own["complete"]), (2, True))
            self.assertEqual(own["total_ns"], own["min_ns"] + own["max_ns"])
            self.assertEqual(inherited["calls"], 0)
            self.assertGreater(inherited["total_ns"], NAP_NS)
            self.assertIn("[forked children];main;save;save;nap", self.folded())
            self.assertIn("save [in forked children]", self.latent("report").stdout)

    def test_diff_adds_a_childs_rows_with_and_without_a_pattern(self):
        self.record("-U", "nap", "fork 0")
        for options in [], ["-f", "save"]:
            done = self.latent("diff", "--format", "json", *options, *["trace.latent"] * 2)
            rows = {row["name"]: row for row in json.loads(done.stdout)["functions"]}
            self.assertEqual((rows["save"]["new_self_ns"], rows["save"]["marks"]),
                             (self.rows()["save"]["self_ns"]
                              + self.rows(inherited=True)["save"]["self_ns"], ""))

    def test_recursion_across_stack_segments(self):
        for recording, reading in ([], []), (["-t", "1ms"], []), ([], ["-t", "1ms"]):
            self.record(*recording, "grow")
            row = self.rows(*reading)["grow"]
            self.assertEqual((row["calls"], row["total_ns"]), (5, row["max_ns"]),
                             recording + reading)

    def test_split_stacks(self):
        if os.uname().machine != "x86_64":
            self.skipTest("only x86-64 has split stacks")
        source = HERE.parent / "cases" / "split_stack" / "main.c"
        self.latent("record", self.build("gcc", "-fsplit-stack", source))
        rows = self.rows()
        self.assertLessEqual(rows["sink"]["total_ns"], rows["main"]["total_ns"])

    def test_coroutines_are_no_recursion(self):
        self.record("tasks")
        row = self.rows()["task"]
        self.assertEqual(row["total_ns"], row["min_ns"] + row["max_ns"])

    def test_overlapping_snapshots_of_an_overwritten_ring(self):
        """A slow recorder misses some calls, but none may count twice."""
        self.record("--snapshot-when", "nap>5ms", "--snapshots", "99", "--ring", "256K", "-t", "0",
                    "--buffer", "1M", "--max-overhead", "off", "mixed 80")
        files = sorted(self.dir.glob("*.latent"))
        self.assertFalse(self.report()["complete"])
        rows, last = self.rows(*files), self.rows()
        for name, made in ("nap", 80), ("tiny", 80000):
            self.assertIn(rows[name]["calls"], range(last[name]["calls"] + 1, made + 1))
        self.assertGreaterEqual(rows["nap"]["min_ns"], NAP_NS)
        slowest = self.report("-f", "nap", "--slowest", 999, *files)["slowest"]
        self.assertEqual(len(slowest), rows["nap"]["calls"])

    def test_overlapping_snapshots(self):
        self.record("--snapshot-when", "nap>5ms", "--snapshots", "20", "mixed 10")
        files = sorted(self.dir.glob("*.latent"), reverse=True)
        self.assertEqual(len(files), 11)
        rows, last = self.rows(*files), self.rows()
        self.assertEqual({name: (row["calls"], row["complete"]) for name, row in rows.items()},
                         {"main": (1, True), "loop": (10, True), "tiny": (10000, True),
                          "nap": (10, True)})
        for key in "min_ns", "max_ns":
            self.assertAlmostEqual(rows["nap"][key], last["nap"][key], delta=NAP_NS / 100)
        slowest = self.report("-f", "nap", "--slowest", 999, *files)["slowest"]
        self.assertEqual([call["unfinished"] for call in slowest], [0] * 10)


class Top(Subject):
    def check_ranking(self, *wrapper):
        done = self.call(*wrapper, LATENT, "top", self.prog, "sleepers", 60)
        table = done.stdout[done.stdout.rindex("all "):].splitlines()
        rows = [line.partition(" [")[0].split() for line in table[2:] if line]
        shares = {row[-1]: float(row[2][:-1]) for row in rows}
        self.assertIn("overhead", table[0])
        self.assertEqual(done.stderr, "")
        self.assertLess(shares["nap"], 50, table)
        return shares

    def test_sleepers_do_not_come_first(self):
        self.record("--off-cpu", "handle 1")
        if not json.loads(self.latent("info", "--format=json").stdout)["off_cpu"]:
            self.skipTest("perf_event_open is not allowed here")
        shares = self.check_ranking()
        self.assertEqual(max(shares, key=shares.get), "spin", shares)

    def test_without_perf_events(self):
        self.call("gcc", HERE.parent / "values/without_perf.c", "-o", "without")
        self.check_ranking("./without")


class Lacks(Subject):
    def test_a_dropped_function_is_marked(self):
        self.record("--max-overhead", "1", "loop 20000000")
        rows = self.rows()
        self.assertEqual((rows["tiny"]["complete"], rows["loop"]["complete"]), (False, True))
        self.assertIn("[dropped]", rows["tiny"]["marks"])
        for reader in ["report"], ["graph"], ["diff", "trace.latent", "trace.latent"]:
            self.assertRegex(self.latent(*reader).stdout, r"tiny .*\[dropped\]")

    def test_an_explanation_marks_a_dropped_function(self):
        self.record("--max-overhead", "1", "loop 20000000")
        self.assertRegex(self.latent("report", "-f", "main", "--explain").stdout,
                         r"tiny .*\[dropped\]")

    def test_a_counted_function_is_marked(self):
        self.record("-o", "timed.latent", "loop 10")
        self.record("--count", "tiny", "loop 10")
        explain = "-f", "main", "--explain"
        self.assertIn("tiny [untimed]", self.latent("report", *explain).stdout)
        self.assertEqual({row["name"]: row["marks"] for row in self.report(*explain)["differences"]
                          if row["marks"]}, {"tiny": "[untimed]"})
        self.assertIn("tiny [some untimed]",
                      self.latent("diff", "timed.latent", "trace.latent").stdout)

    def test_the_slowest_say_that_they_lack_folded_calls(self):
        self.record("-t", "1h", "loop 10")
        for options, status in (["--slowest", "3"], 0), (["--explain"], 1):
            self.assertIn("10 calls were recorded only as counts",
                          self.latent("report", "-f", "tiny", *options, status=status).stderr)

    def test_an_overwritten_ring_is_not_complete(self):
        for calls, complete in (10, True), (200_000, False):
            self.record("--ring", "256K", f"loop {calls}")
            self.assertEqual(self.report()["complete"], complete)

    def test_every_reader_names_the_filters(self):
        self.record("--filter=hand*", "-vt1.5ms", "-D", "9", "-N", "tiny", "handle 1")
        filters = "-F 'hand*' -N tiny -D 9 -t 1500us"
        self.assertEqual(self.report()["filters"], filters)
        for reader in READERS:
            self.assertIn(filters, self.latent(*reader).stderr)

    def test_the_resolution_covers_the_longest_tick(self):
        recorder = self.start(LATENT, "record", "--clock", "tick", self.prog, "wait",
                              stdin=subprocess.PIPE)
        recorder.stdout.readline()
        os.kill(recorder.pid, signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        time.sleep(0.2)
        os.kill(recorder.pid, signal.SIGCONT)
        recorder.communicate("x")
        self.assertGreater(self.report()["resolution_ns"], 200_000_000)

    def test_calls_lost_to_the_depth_limit(self):
        done = self.record("-P", "descend", f"deep {2**21 + 5}")
        for errors in done.stderr, self.latent("info").stderr:
            self.assertRegex(errors, r"(?s)\b5 calls .* -U")
            self.assertNotIn("--on-full", errors)

    def test_a_rewritten_command_line(self):
        service = self.start(self.prog, "wait", "0", "x" * 50, stdin=subprocess.PIPE)
        service.stdout.readline()
        self.latent("record", "-p", service.pid, "--duration", "10ms")
        self.assertEqual(re.findall("Command +(.*)", self.latent("info").stdout), ["idle"])

    def test_a_child_of_a_program_with_a_title_has_the_program_s_name(self):
        self.record("retitled")
        info = json.loads(self.latent("info", "--format", "json").stdout)
        self.assertEqual([process["name"] for process in info["processes"]], ["prog"] * 2)


if __name__ == "__main__":
    main()
