"""The flight recorder: what its rings keep, and when they are written."""

import os
import pty
import shlex
import signal

from acting import Acting
from harness import LATENT, main

CALLS_IN_BLOCK = 1022
WATCH = ("--snapshot-when", "request>80ms")


class Ring(Acting):
    def test_keeps_only_the_newest_and_writes_only_at_the_end(self):
        self.launch("--ring", "256K")
        self.do("others 5000", "steps 1000000", "others 7")
        self.assertEqual(self.files(), [])
        self.assertEqual(self.finish(), "")
        rows = self.rows()
        self.assertEqual(rows["other"]["calls"], 7)
        self.assertTrue(6.9 * CALLS_IN_BLOCK < rows["step"]["calls"] <= 8 * CALLS_IN_BLOCK)
        self.assertEqual((rows["main"]["calls"], rows["main"]["partial"]), (0, 1))
        self.assertEqual(self.report()["lost_events"], 0)
        self.assertIn("overwritten", self.latent("info").stdout)

    def test_a_ring_that_never_fills_is_whole(self):
        self.launch("--ring", "1M")
        self.do("steps 20000", "fork", "others 3")
        self.finish()
        calls = self.calls()
        self.assertEqual((calls["main"], calls["step"], calls["other"]), (1, 20000, 3))

    def test_crash(self):
        self.launch("--ring", "64K")
        self.do("steps 100000", "others 3", "crash")
        self.finish(128 + signal.SIGABRT)
        self.assertEqual(self.calls()["other"], 3)

    def test_ctrl_c(self):
        self.launch("--ring", "64K")
        self.do("steps 100000", "others 3")
        os.killpg(self.recorder.pid, signal.SIGINT)
        self.assertEqual(self.recorder.wait(), 128 + signal.SIGINT)
        self.assertEqual(self.calls()["other"], 3)

    def test_signal(self):
        for begin in (self.launch, self.attach):
            begin("--ring", "1M", "-o", "out.latent")
            for number in (1, 2):
                self.do("others 5")
                self.recorder.send_signal(signal.SIGUSR1)
                self.wait_for(f"out.{number}.latent")
                self.assertEqual(self.calls(f"out.{number}.latent")["other"], 5 * number)
            self.finish()
            self.assertEqual(self.files(), ["out.1.latent", "out.2.latent", "out.latent"])

    def test_enter_key(self):
        running = self.start(self.prog, stdin=os.pipe()[0])
        for name, target in ("attached", ["-p", running.pid]), ("launched", ["sleep", "600"]):
            keyboard, terminal = pty.openpty()
            line = shlex.join(map(str, [LATENT, "record", "--ring", "1M", "-o", name, *target]))
            self.recorder = self.start("bash", "-c", f"exec {line} <{os.ttyname(terminal)}")
            os.write(keyboard, b"\n")
            self.assertIn("on request", self.wait_for(f"{name}.1"))
            os.close(keyboard)
            os.close(terminal)

    def test_each_slow_call_gets_one_snapshot(self):
        self.launch("--ring", "1M", *WATCH, "-P", "forward")
        self.do("request 0", "request 100", "request 0", "tail 100", "move 100", "request 0")
        self.finish()
        self.assertEqual(self.files(), [f"trace.{n}.latent" for n in (1, 2, 3)] + ["trace.latent"])
        for number in (1, 2, 3):
            rows = self.rows("-t", "80ms", f"trace.{number}.latent")
            self.assertEqual(rows["request"]["calls"], number)
        self.assertIn("request took", self.latent("info", "trace.1.latent").stdout)

    def test_a_snapshot_explains_its_own_call_and_not_a_slower_one(self):
        self.launch(*WATCH)
        self.do("request 600", "request 100")
        self.finish()
        first, second = (int(self.latent("report", "-f", "request", "--explain", name)
                             .stdout.split("@")[1].split()[0])
                         for name in ("trace.1.latent", "trace.2.latent"))
        self.assertGreater(second - first, 500e6)

    def test_the_slow_call_is_named_as_readers_name_it(self):
        source = self.write("slow.cc", """namespace db { void query(int) {} }
                                          int main() { db::query(1); }""")
        program = self.build("gcc", "-O0", source, out="slow")
        error = self.latent("record", "--snapshot-when", "db::*>0", program).stderr
        self.assertIn("trace.1.latent: db::query took", error)

    def test_snapshots_stops_the_recording_but_not_the_command(self):
        self.launch(*WATCH, "--snapshots", "1")
        self.do("request 100")
        self.wait_for("trace.1.latent")
        self.assertEqual(self.do("steps 10000", "request 100", "code"), "changed")
        self.finish()
        self.assertEqual(self.files(), ["trace.1.latent", "trace.latent"])

    def test_a_stopped_recorder_misses_nothing(self):
        self.launch("--ring", "256K", *WATCH)
        self.recorder.send_signal(signal.SIGSTOP)
        self.do("steps 100000", "long 5000", "steps 1000000", "others 3")
        self.recorder.send_signal(signal.SIGCONT)
        self.finish()
        slow = self.rows("trace.1.latent")["request"]
        self.assertEqual((slow["calls"], slow["unfinished"]), (1, 0))
        self.assertEqual(self.calls("-F", "request", "trace.1.latent")["step"], 5000)
        self.assertEqual(self.calls()["other"], 3)

    def test_a_slow_call_longer_than_the_ring(self):
        self.launch("--ring", "64K", *WATCH)
        self.do("long 100000")
        self.finish()
        slow = self.rows("trace.1.latent")["request"]
        self.assertEqual((slow["calls"], slow["partial"]), (1, 0))

    def test_the_least_ring_holds_what_is_folded(self):
        self.launch("--ring", "64K", "-t", "1ms")
        self.do("long 100000")
        self.finish()
        self.assertEqual(self.calls()["step"], 100000)

    def test_a_slow_call_longer_than_the_ring_with_nothing_folded(self):
        self.launch("--ring", "64K", "-t", "0", *WATCH)
        self.do("long 100000")
        self.finish()
        self.assertEqual(self.rows("trace.1.latent")["request"]["partial"], 1)

    def test_attached_among_busy_threads(self):
        self.attach("--ring", "1M", *WATCH, "--snapshots", "1", before="busy 3")
        self.do("request 300")
        self.assertEqual(self.recorder.wait(), 0)
        self.assertEqual(self.do("code"), "same")
        report = self.report("trace.1.latent")
        self.assertEqual((report["lost_events"], report["max_depth"] <= 3), (0, True))
        self.assertGreater(self.rows("trace.1.latent")["request"]["max_ns"], 300e6)
        self.assertGreater(self.calls("trace.1.latent")["step"], 2 * 31 * CALLS_IN_BLOCK)

    def test_ended_threads_keep_their_events_while_there_is_room(self):
        self.launch("--ring", "128K")
        self.do("threads 20")
        self.finish()
        self.assertEqual(self.calls()["step"], 20 * 3000)

    def test_ended_threads_make_room(self):
        self.launch("--ring", "128K", "--buffer", "4M")
        for _ in range(12):
            self.do("threads 5")
            self.do("request 50")
        self.finish()
        self.assertIn("rings were given to others", self.latent("info").stdout)
        self.assertEqual(self.report()["lost_events"], 0)
        self.assertTrue(10 <= self.calls()["brief"] < 60)

    def test_no_snapshot_is_named_after_a_pipe_or_a_descriptor(self):
        os.mkfifo(self.dir / "pipe.latent")
        reader = self.start("cp", "pipe.latent", "got")
        self.launch("--ring", "64K", "-o", "pipe.latent")
        self.do("others 3")
        self.recorder.send_signal(signal.SIGUSR1)
        self.assertIn("no snapshot is taken", self.recorder.stderr.readline())
        self.finish()
        reader.wait()
        self.assertEqual((self.files(), self.calls("got")["other"]), (["pipe.latent"], 3))
        for output in ("pipe.latent", "/dev/fd/1"):
            for options in (WATCH, ("--ring", "64K", "--snapshots", "1")):
                error = self.latent("record", *options, "-o", output, self.prog, status=2).stderr
                self.assertIn(f"{output} is not a file", error)

    def test_mistakes(self):
        for options in (["--ring", "0"], ["--snapshots", "1"], ["--snapshot-when", "f"],
                        ["--snapshot-when", ">5ms"], ["--ring", "8M", "--buffer", "8M"],
                        ["--ring", "1M", "--snapshots", "0"], ["--max-overhead", "0"]):
            self.latent("record", *options, self.prog, status=2)
        error = self.latent("record", "--snapshot-when", "absent>1ms", self.prog).stderr
        self.assertIn("'absent' matches no function", error)


main()
