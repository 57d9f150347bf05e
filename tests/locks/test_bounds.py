"""Waits and holds that cross the start or the end of a recording, and holds that are folded."""

import os
import signal
import subprocess
import time
from pathlib import Path

import harness
from harness import LATENT

SOURCE = Path(__file__).with_name("stuck.c")
MS = 1_000_000
FUTEX = {"x86_64": "202", "aarch64": "98"}[os.uname().machine]


def users(lock, kind):
    return {(each["function"], each["tid"]) for each in lock[kind]}


def await_sleep(tid):
    while Path(f"/proc/{tid}/syscall").read_text().split()[0] != FUTEX:
        time.sleep(0.01)


class Bounds(harness.Case):
    def program(self, sites=False):
        self.call(*([LATENT, "cc"] if sites else []), "gcc", "-O2", "-g", "-pthread",
                  "-D_GNU_SOURCE", SOURCE, "-o", "prog")
        return "./prog"

    def begin(self, *command):
        """The process, and the ids of its threads once they sleep."""
        child = self.start(*command, stdin=subprocess.PIPE)
        return child, [int(word) for word in child.stdout.readline().split()]

    def attach(self, child):
        recorder = self.start(LATENT, "record", "--locks", "-p", child.pid)
        while "lock_held" not in self.latent("replay", status=None).stdout:
            self.assertIsNone(recorder.poll())
            time.sleep(0.1)
        return recorder

    def go_on(self, child):
        child.stdin.write("1")
        child.stdin.flush()
        return [int(word) for word in child.stdout.readline().split()]

    def stop(self, recorder):
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(60), 0)

    def locks(self, *arguments, part="locks"):
        return {lock["name"]: lock for lock in self.report("--locks", *arguments)[part]}

    def test_waits_from_before_the_recording(self):
        """Four more threads sleep on futexes that are no locks."""
        child, tids = self.begin(self.program(sites=True), "early")
        recorder = self.attach(child)
        self.go_on(child)
        self.stop(recorder)
        waiters = dict(zip(("want_table", "want_in_time", "want_robust", "read_written",
                            "write_written", "write_read"), tids[5:]))
        expected = {"table": ("want_table", "want_in_time"), "robust": ("want_robust",),
                    "written": ("read_written", "write_written"), "being_read": ("write_read",)}
        locks = self.locks()
        self.assertEqual(set(locks), set(expected))
        for name, functions in expected.items():
            lock = locks[name]
            self.assertEqual(users(lock, "waiters"), {(each, waiters[each]) for each in functions})
            self.assertEqual((lock["waits"], lock["partial"], lock["unfinished"]),
                             (len(functions), len(functions), 0))
            holder = lock["holders"][0]
            self.assertEqual((holder["function"], holder["tid"]), ("release_all", tids[0]))
            self.assertGreater(holder["blocked_ns"], 50 * MS * len(functions))
        self.assertEqual(list(self.locks("-f", "want_robust")), ["robust"])

    def check_deadlock(self, locks, tids, holders):
        self.assertEqual(set(locks), {"table", "other"})
        for name, holder, waiter in (("table", 0, ("want_table", tids[1])),
                                     ("other", 1, ("deadlock", tids[0]))):
            lock = locks[name]
            self.assertEqual((lock["deadlock"], lock["unfinished"], lock["holds"]), (True, 1, 1))
            self.assertEqual(users(lock, "waiters"), {waiter})
            self.assertEqual(users(lock, "holders"), {(holders[holder], tids[holder])})
            self.assertGreater(lock["holders"][0]["blocked_ns"], 0)

    def test_deadlock_from_before_the_recording(self):
        child, tids = self.begin(self.program(), "deadlock")
        for options in ([], ["--ring", "1M"]):
            await_sleep(child.pid)
            done = self.latent("record", "--locks", "--duration", "200ms", *options,
                               "-p", child.pid)
            self.assertNotIn("warning", done.stderr)
            self.check_deadlock(self.locks(), tids, ["(unknown)"] * 2)
        self.assertIn("[deadlock]", self.latent("report", "--locks").stdout)

    def test_deadlock_in_a_container(self):
        """The locks hold the ids that the threads have inside."""
        unshare = ["unshare", "--fork", "--pid", "--mount-proc", "--kill-child"]
        if self.call(*unshare, "true", status=None).returncode:
            self.skipTest("this user may not make namespaces")
        child, _ = self.begin(*unshare, self.program(), "deadlock")
        pid = int(Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text())
        second, = {int(name) for name in os.listdir(f"/proc/{pid}/task")} - {pid}
        await_sleep(pid)
        self.latent("record", "--locks", "--duration", "100ms", "-p", pid)
        self.check_deadlock(self.locks(), [pid, second], ["(unknown)"] * 2)

    def test_deadlock_in_a_snapshot(self):
        recorder, tids = self.begin(LATENT, "record", "--locks", "--ring", "1M", self.program(),
                                    "deadlock")
        await_sleep(tids[0])
        recorder.send_signal(signal.SIGUSR1)
        self.assertIn("trace.1.latent", recorder.stderr.readline())
        os.kill(tids[0], signal.SIGKILL)
        recorder.wait(60)
        self.check_deadlock(self.locks("trace.1.latent"), tids, ["deadlock", "cross"])

    def test_thread_that_waits_for_itself(self):
        _, tid = map(int, self.latent("record", "--locks", self.program(), "relock").stdout.split())
        lock, = self.locks().values()
        self.assertTrue(lock["deadlock"])
        self.assertEqual((users(lock, "holders"), users(lock, "waiters")),
                         ({("relock", tid)}, {("want_table", tid)}))

    def test_wait_that_a_handler_with_a_lock_interrupts(self):
        self.latent("record", "--locks", self.program(), "signal")
        lock, = self.locks().values()
        self.assertEqual((lock["name"], lock["waits"], lock["unfinished"]), ("table", 1, 0))

    def test_holder_that_has_ended(self):
        tids = self.latent("record", "--locks", self.program(), "orphan").stdout.split()
        lock, = self.locks().values()
        self.assertEqual((lock["deadlock"], lock["unfinished"]), (False, 1))
        self.assertEqual(users(lock, "holders"), {("lock_and_leave", int(tids[1]))})
        self.assertEqual(lock["holders"][0]["blocked_ns"], lock["wait_ns"])

    def test_holder_from_before_the_recording_that_never_releases(self):
        """The holder also takes its recursive mutex again, which is no wait."""
        child, _ = self.begin(self.program(), "kept")
        recorder = self.attach(child)
        tids = self.go_on(child)
        self.stop(recorder)
        lock, = self.locks().values()
        self.assertEqual((lock["name"], lock["unfinished"]), ("table", 0))
        self.assertEqual((users(lock, "holders"), users(lock, "waiters")),
                         ({("(unknown)", tids[0])}, {("give_up", tids[1])}))

    def test_short_holds_are_counted_and_timed(self):
        program = self.program()
        for options in ([], ["--ring", "1M"]):
            inside, outside = map(int, self.latent("record", "--locks", *options, program,
                                                   "brief").stdout.split())
            lock, = self.locks(part="uncontended").values()
            self.assertEqual((lock["name"], lock["holds"]), ("calm", 10000))
            self.assertEqual([each["function"] for each in lock["holders"]], ["hold_briefly"])
            self.assertTrue(0.99 * inside < lock["hold_ns"] < 1.01 * outside,
                            (inside, lock, outside))

    def test_a_range_gets_its_share_of_short_holds(self):
        self.latent("record", "--locks", self.program(), "brief")
        before, after = (self.locks("-r", part, part="uncontended")["calm"]["holds"]
                         for part in ("~50ms", "50ms~"))
        self.assertTrue(before and after and 9990 <= before + after <= 10001, (before, after))

    def test_many_locks_take_little_room_and_leave_the_others_exact(self):
        self.latent("record", "--locks", self.program(), "many")
        locks = self.locks(part="uncontended")
        self.assertEqual(locks.pop("calm")["holds"], 45000)
        self.assertEqual(sum(lock["holds"] for lock in locks.values()), 50000)
        self.assertEqual([each["function"] for each in locks["(others)"]["holders"]],
                         ["use_object"])
        self.assertIn("count for (others)", self.latent("report", "--locks").stderr)
        self.assertLess((self.dir / "trace.latent").stat().st_size, 200000)


if __name__ == "__main__":
    harness.main()
