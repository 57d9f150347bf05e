"""Several processes in one recording: named with -p, or found by --tree."""

import json
import os
from collections import Counter
from pathlib import Path

from attaching import HERE, Attaching, changed_code, has_rings
from harness import main


class Several(Attaching):
    def callers(self, function):
        """The processes in which the function was called."""
        events = json.loads(self.latent("export", "--format", "chrome", "-F", function).stdout)
        return Counter(event["pid"] for event in events["traceEvents"] if event["ph"] == "B")

    def check_untouched(self, pids):
        for pid in pids:
            self.assertEqual((changed_code(pid), has_rings(pid)), (set(), False))

    def order(self, master, line):
        self.tell(master, line)
        return int(master.stdout.readline())

    def start_master(self, *flags):
        return self.serve(self.build("gcc", HERE / "master.c", *flags))

    def test_a_list_in_each_spelling(self):
        program = self.build("gcc", "-no-pie", HERE / "master.c")
        other = self.build("gcc", "-no-pie", "-O0", HERE / "master.c", out="other")
        first, second = (self.serve(each, "work") for each in (program, other))
        for words in (["-p", first.pid, "-p", second.pid], ["-p", f"{first.pid},{second.pid}"],
                      ["-p", f"{first.pid} {second.pid}\n{first.pid}"]):
            self.latent("record", *words, "--duration", "300ms")
            self.assertEqual(set(self.callers("work")), {first.pid, second.pid})
            mains = [row["module"] for row in self.report()["functions"] if row["name"] == "main"]
            self.assertEqual(sorted(mains), ["other", "prog"])
            self.check_untouched([first.pid, second.pid])
        self.latent("record", "-p", f"{first.pid},x", status=2)
        self.latent("record", "--tree", "true", status=2)
        self.assertIn("one process", self.latent("list", "-p", 1, "-p", 2, status=2).stderr)

    def test_none_is_touched_if_one_cannot_be_recorded(self):
        service, gone = self.start_master(), self.start("true")
        gone.wait()
        self.assertIn("no running process",
                      self.latent("record", "-p", f"{service.pid},{gone.pid}", status=1).stderr)
        self.assertNotIn("liblatent", Path(f"/proc/{service.pid}/maps").read_text())

    def test_the_recording_lasts_until_all_have_ended(self):
        program = self.build("gcc", HERE / "master.c")
        first, second = (self.serve(program, "work") for _ in range(2))
        recorder = self.start_recorder(f"{first.pid},{second.pid}")
        self.until(lambda: changed_code(second.pid), "both were patched")
        first.kill()
        self.assertIn(f"{first.pid} has ended", recorder.stderr.readline())
        self.assertIsNone(recorder.poll())
        second.kill()
        self.assertEqual(recorder.wait(120), 0)

    def test_a_master_that_calls_nothing_gets_a_hint(self):
        master = self.start_master()
        self.order(master, "fork")
        self.await_sleep(master)
        self.assertIn("--tree", self.latent("record", "-p", master.pid, "--duration", "1ms").stderr)

    def test_present_and_future_descendants(self):
        master = self.start_master()
        self.dir.chmod(0o755)
        workers = [self.order(master, line) for line in ("fork", "grandchild", "exec", "nobody")]
        self.call("gcc", "-static", "-O2", "-D_GNU_SOURCE", f"-I{HERE.parent / 'support'}",
                  HERE / "master.c", "-o", "static")
        static = self.order(master, "static")
        recorder = self.start_recorder(master.pid, "--tree")
        workers += [self.order(master, line) for line in ("fork", "exec")]
        self.until(lambda: all(changed_code(pid) for pid in workers), "all were patched")
        self.until(lambda: set(workers) <= set(self.callers("work")), "all had been recorded")
        self.stop_recorder(recorder)
        self.assertIn(f"process {static} was not traced", self.latent("report").stderr)
        self.check_untouched([master.pid, *workers])
        for pid in workers:
            self.assertEqual(os.listdir(f"/proc/{pid}/fd"), ["0", "1", "2"])

    def test_programs_that_end_before_they_are_found(self):
        if os.uname().machine != "x86_64":
            self.skipTest("libc's wrappers get sites on x86-64 alone")
        master = self.start_master()
        self.order(master, "fork")
        for line in "fork", "system", "fork":
            recorder = self.start_recorder(master.pid, "--tree")
            self.order(master, line)
            self.stop_recorder(recorder)
            self.assertEqual("those that soon ended are missing" in self.latent("report").stderr,
                             line == "system")
            self.check_untouched([master.pid])


main()
