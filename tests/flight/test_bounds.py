"""What a recording may take: files, disk, time and the program's memory."""

import json
import os
import re
import shlex
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from acting import HERE, Acting
from harness import LATENT, main

SLOW = ("--snapshot-when", "request>200ms")
EACH = ("--snapshot-when", "request>0")


class Quota(Acting):
    def storm(self, *options, times):
        prog = self.build("gcc", HERE / "storm.c", out="storm")
        error = self.latent("record", *EACH, *options, prog, *times).stderr
        self.snapshots = [name for name in self.files() if name != "trace.latent"]
        passed_over = re.search(r"([\d,]+) slow calls were passed over", error)
        return int(passed_over[1].replace(",", "")) if passed_over else 0

    def check_the_slowest_is_kept(self):
        slowest = self.rows("trace.latent")["request"]["max_ns"]
        took = [re.search(r"request took ([\d.]+) ?(\w+)", self.latent("info", name).stdout)
                for name in self.snapshots]
        units = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
        kept = max(float(match[1]) * units[match[2]] for match in took)
        self.assertAlmostEqual(kept / slowest, 1, delta=0.1)

    def test_a_storm_keeps_its_slowest_and_counts_the_rest(self):
        began = time.monotonic()
        passed_over = self.storm(times=[0] * 300 + [400] + [0] * 300)
        self.assertTrue(20 <= len(self.snapshots) <= 21 + (time.monotonic() - began) / 10)
        self.assertEqual(passed_over + len(self.snapshots), 601)
        self.check_the_slowest_is_kept()
        self.assertIn("passed over", self.latent("info").stdout)

    def test_the_least_slow_make_room(self):
        passed_over = self.storm("--max-size", "4K", times=[10] * 8 + [400] + [10] * 8)
        self.assertTrue(1 < len(self.snapshots) < 17)
        self.assertLessEqual(sum((self.dir / name).stat().st_size for name in self.snapshots), 4096)
        self.assertEqual(passed_over + len(self.snapshots), 17)
        self.check_the_slowest_is_kept()

    def test_a_number_that_is_asked_for_is_written(self):
        self.assertEqual(self.storm("--snapshots", "40", times=[1] * 50), 0)
        self.assertEqual(len(self.snapshots), 40)

    def test_only_its_own_slow_calls_are_removed(self):
        self.launch(*EACH)
        self.do("request 1")
        self.finish()
        self.launch(*EACH, "--max-size", "1")
        self.recorder.send_signal(signal.SIGUSR1)
        self.wait_for("trace.1.latent")
        self.do("request 1")
        self.wait_for("trace.2.latent")
        self.do("request 300")
        self.wait_for("trace.3.latent")
        self.finish()
        self.assertIn("trace.1.latent", self.files())
        self.assertEqual(len(self.files()), 3)
        self.assertEqual(os.listdir(self.dir / "trace.old.1"), ["trace.1.latent"])

    def test_a_storm_ends_with_its_duration(self):
        storm = self.start(self.build("gcc", HERE / "storm.c", out="storm"), "endless")
        storm.stdout.readline()
        result = self.latent("record", "-p", storm.pid, *EACH, "--duration", "1s", status=None)
        if "ptrace" in result.stderr or "Yama" in result.stderr:
            self.skipTest(result.stderr)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("passed over", result.stderr)
        self.assertTrue(2 <= len(self.files()) <= 23)
        self.assertGreater(self.calls()["request"], 20)

    def test_mistakes(self):
        for options in (["0"], ["1M", "--ring", "1M"], ["1M", *EACH, "--snapshots", "2"]):
            error = self.latent("record", "--max-size", *options, self.prog, status=2).stderr
            self.assertIn("--max-size", error)


class Streams(Acting):
    def check_ended_early(self, error):
        self.assertIn("the trace ends early", error)
        self.assertNotIn("error", error)
        self.assertRegex(self.latent("info").stderr, r"\A[^\n]*the trace ends early[^\n]*\n\Z")
        self.assertFalse(self.report()["complete"])
        self.assertTrue(100000 < self.calls()["step"] < 100000000)

    def test_max_size(self):
        self.launch("--max-size", "1M")
        self.assertEqual(self.do("steps 100000000"), "ok")
        self.check_ended_early(self.finish())
        self.assertTrue(1 << 20 <= (self.dir / "trace.latent").stat().st_size < 2 << 20)

    def test_the_disk_is_not_filled(self):
        self.need("unshare")
        (self.dir / "disk").mkdir()
        mount = "mount -t tmpfs -o size=4m none disk"
        if self.call("unshare", "-rm", "sh", "-c", mount, status=None).returncode:
            self.skipTest("this system lets no user mount a tmpfs")
        record = shlex.join(map(str, [LATENT, "record", "-o", "disk/trace.latent", self.prog]))
        result = self.call("unshare", "-rm", "sh", "-c", f"""{mount}
                           echo steps 100000000 | {record}; echo $?
                           stat -f -c %a,%S disk; cp disk/trace.latent .""")
        answer, status, room = result.stdout.split()
        blocks, size = json.loads(f"[{room}]")
        self.assertEqual((answer, status), ("ok", "1"))
        self.assertGreater(blocks * size, 1 << 20)
        self.check_ended_early(result.stderr)

    def test_the_duration_holds_while_the_output_is_blocked(self):
        os.mkfifo(self.dir / "pipe")
        reader = self.start("sh", "-c", "exec <pipe; until [ -e go ]; do sleep .1; done; cat >got")
        self.attach("--duration", "2s", "-o", "pipe", "-P", "step", before="busy 1")
        self.until(lambda: self.do("code") == "same")
        self.write("go", "")
        self.assertEqual((self.recorder.wait(), reader.wait()), (0, 0))
        self.assertGreater(self.calls("got")["step"], 100000)

    def test_the_duration_holds_while_a_descendant_cannot_be_attached_to(self):
        parent = self.start(self.build("gcc", HERE / "stuck.c", out="stuck"), stdin=subprocess.PIPE)
        parent.stdout.readline()
        recorder = self.start(LATENT, "record", "-p", parent.pid, "--tree", "--duration", "2s")
        self.until(lambda: "memfd:latent" in Path(f"/proc/{parent.pid}/maps").read_text()
                   or recorder.poll() is not None)
        time.sleep(0.3)  # the child may come before the duration begins, or after
        recorder.send_signal(signal.SIGSTOP)
        print(file=parent.stdin, flush=True)
        child = Path(f"/proc/{int(parent.stdout.readline())}/stat")
        self.until(lambda: ") D " in child.read_text())
        recorder.send_signal(signal.SIGCONT)
        error = recorder.communicate(timeout=20)[1]  # without a duration it tries for 30 s
        if "ptrace" in error or "Yama" in error:
            self.skipTest(error)
        self.assertEqual(recorder.returncode, 0, error)
        self.assertIn("a descendant is not recorded", error)


class Throng(Acting):
    """Drives throng.c."""

    def serve(self, *options, before="steps 0", prefix=()):
        self.prog = self.build("gcc", HERE / "throng.c", out="throng")
        actor = self.start(*prefix, self.prog, stdin=subprocess.PIPE)
        self.attach(*options, before=before, actor=actor)

    def peak(self):
        status = Path(f"/proc/{self.actor.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10

    def explain(self, path="trace.1.latent"):
        return self.report("-f", "request", "--explain", path)

    def test_memory_does_not_grow_with_the_threads(self):
        for options in (["--ring", "8M"], []):
            self.serve(*options)
            before = self.peak()
            self.recorder.send_signal(signal.SIGSTOP)
            self.do("bursts 24")
            self.recorder.send_signal(signal.SIGCONT)
            self.assertTrue(32 << 20 < self.peak() - before < 56 << 20)
            self.finish()

    def test_the_rings_shrink_near_a_limit(self):
        self.need("prlimit")
        self.serve(*SLOW, prefix=["prlimit", f"--as={40 << 20}"])
        self.do("compute 300")
        self.finish()
        self.assertEqual(self.rows("trace.1.latent")["request"]["calls"], 1)

    def test_idle_threads_give_way(self):
        self.serve("--ring", "8M")
        for _ in range(24):
            self.do("bursts 1")
        self.assertNotIn("warning", self.finish())
        steps = [row["calls"] for row in self.report("--per-thread")["functions"]
                 if row["name"] == "step"]
        self.assertEqual(len(steps), 24)
        self.assertGreater(min(steps), 20000)

    def test_a_slow_call_among_threads_that_fill_the_pool(self):
        self.serve(*SLOW, "--ring", "2M", "--buffer", "8M")
        for _ in range(35):
            self.do("steppers 4", "sleep 10")
        self.do("compute 300")
        self.wait_for("trace.1.latent")
        self.finish()
        explanation = self.explain()
        self.assertGreater(explanation["slowest"][0]["duration_ns"], 290e6)
        self.assertEqual(sum(row["name"] == "rest" for row in explanation["meanwhile"]), 140)

    def test_too_many_threads_are_told_of_at_once(self):
        self.serve(*SLOW, "--ring", "128K", "--buffer", "256K")
        self.do("waiters 8")
        self.assertIn("only 6 threads can be recorded", self.recorder.stderr.readline())
        self.do("sleepers 1")
        self.assertIn("in a thread that is not recorded", self.wait_for("trace.1.latent"))
        self.finish()

    def test_other_threads_keep_their_open_calls(self):
        self.serve(*SLOW, "--ring", "512K", before="waiters 40")
        self.do("waiters 40", "grinders 2", "bursts 2", "ground 600", "sleep 300")
        self.wait_for("trace.1.latent")
        self.finish()
        self.assertIn("older events were overwritten", self.latent("info", "trace.1.latent").stdout)
        rows = self.explain()["meanwhile"]
        threads = Counter(row["name"] for row in rows if not row["calls"])
        self.assertEqual((threads["grinder"], threads["grind"]), (2, 2))
        idle = Counter(row["name"] for row in rows if row["total_ns"] > 290e6)
        self.assertEqual([idle[name] for name in ("waiter", "burst", "rest", "leaps")],
                         [80, 2, 82, 0])

    def test_a_call_from_before_the_attach_outlasts_the_ring(self):
        self.serve(*SLOW, "--ring", "512K", before="grinders 1")
        self.do("ground 600", "sleep 300")
        self.finish()
        self.assertIn("older events were overwritten", self.latent("info", "trace.1.latent").stdout)
        stacks = self.latent("export", "--format", "folded", "trace.1.latent").stdout
        self.assertIn("grinder;grind;leaps", stacks)
        self.assertIn("main;obey;request", stacks)

    def test_off_the_cpu(self):
        cpu = str(min(os.sched_getaffinity(0)))
        self.serve(*SLOW, "--off-cpu", before="waiters 1", prefix=["taskset", "-c", cpu])
        self.do("sleep 300", "compute 300", "spinners 2", "compute 210")
        if "is not recorded" in self.finish():
            self.skipTest("perf_event_open is not allowed here")
        calls = self.report("-f", "request", "--slowest", "3", "trace.3.latent")["slowest"]
        asleep, computing, crowded = (
            self.report("--explain", "--call", call["handle"], "trace.3.latent")["states"][0]
            for call in sorted(calls, key=lambda call: call["start_ns"]))
        self.assertGreater(asleep["blocked_ns"], 290e6)
        self.assertLess(asleep["computing_ns"], 50e6)
        self.assertGreater(computing["computing_ns"], 280e6)
        self.assertGreater(crowded["preempted_ns"], 100e6)
        self.assertLess(computing["blocked_ns"] + crowded["blocked_ns"], 100e6)
        (waiter,) = (row for row in self.explain()["meanwhile"] if row["name"] == "waiter")
        self.assertGreater(waiter["off_cpu_ns"], 290e6)


main()
