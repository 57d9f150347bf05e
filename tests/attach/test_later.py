"""What a process loads and forks while it is being recorded."""

import os
import select
import signal

from attaching import HERE, Attaching, changed_code, has_rings
from harness import LATENT, main


class Later(Attaching):
    def order(self, service, line):
        self.tell(service, line)
        self.assertTrue(select.select([service.stdout], [], [], 60)[0], "the service hangs")
        return int(service.stdout.readline())

    def record(self, service):
        trace = self.dir / "trace.latent"
        trace.unlink(missing_ok=True)
        recorder = self.start(LATENT, "record", "-p", service.pid)
        self.until(lambda: self.order(service, "call") >= 0 and trace.exists(), "events came")
        return recorder

    def test_a_stopped_recorder_holds_up_no_dlopen(self):
        self.build("gcc", "-shared", "-fPIC", self.write("late.c", "void in_plugin(void) {}\n"),
                   out="late.so")
        service = self.serve(self.build("gcc", HERE / "plugins.c"))
        recorder = self.record(service)
        recorder.send_signal(signal.SIGSTOP)
        self.assertLess(self.order(service, "open"), 1500)  # a launched program waits for seconds
        self.order(service, "call")
        recorder.send_signal(signal.SIGCONT)
        self.until(lambda: "late.so" in changed_code(service.pid), "the plugin was patched")
        self.order(service, "call")
        self.assertEqual(self.stop_recorder(recorder)["in_plugin"], 1)
        self.assertRegex(self.latent("report").stderr, "first calls of .* missing")
        self.assertEqual(changed_code(service.pid), set())
        self.check_clean_end(service)

    def test_a_fork_handler_may_wait_for_a_thread_that_loads_a_library(self):
        self.build("gcc", "-shared", "-fPIC", self.write("late.c", "void in_plugin(void) {}\n"),
                   out="late.so")
        service = self.serve(self.build("gcc", "-pthread", HERE / "fork_waits.c"))
        recorder = self.record(service)
        child = self.order(service, "fork")
        for pid in (service.pid, child):
            self.until(lambda: "late.so" in changed_code(pid), "the plugin was patched")
        self.order(service, "call")
        self.assertEqual(self.stop_recorder(recorder)["in_plugin"], 1)
        self.assertRegex(self.latent("report").stderr, "first calls of .* missing")
        self.check_untouched([service.pid, child])
        self.order(service, "fork")
        self.check_clean_end(service)

    def test_patching_that_does_not_end_can_be_interrupted(self):
        if os.geteuid():
            self.skipTest("only root opens the library by another name before it patches")
        self.call("gcc", "-shared", "-fPIC", HERE.parent / "flight/slow_open.c", "-o", "held.so")
        self.build("gcc", "-shared", "-fPIC", self.write("slow.c", "void slow(void) {}\n"),
                   out="slow.so")
        service = self.serve(self.build("gcc", HERE / "plugins.c", "-Wl,--no-as-needed",
                                        self.dir / "slow.so"))
        recorder = self.start(LATENT, "record", "-p", service.pid, env={
            "LD_PRELOAD": "./held.so", "ASAN_OPTIONS": "verify_asan_link_order=0"})
        self.until((self.dir / "asked").exists, "the recorder was held up")
        recorder.send_signal(signal.SIGINT)
        self.until(lambda: not has_rings(service.pid), "the attach was called off")
        self.write("go", "")
        self.assertIn("interrupted while patching", recorder.communicate(timeout=120)[1])
        self.check_untouched([service.pid])
        self.check_clean_end(service)

    def test_children_are_left_as_they_were(self):
        for outlive in (False, True):
            with self.subTest(outlive=outlive):
                service = self.serve(self.build("gcc", HERE / "plugins.c"))
                recorder = self.record(service)
                orphans = [self.order(service, "fork") for _ in range(3)]
                for pid in orphans:
                    self.assertTrue("prog" in changed_code(pid) and has_rings(pid))
                if outlive:
                    with open(f"/proc/{service.pid}/fd/4", "w"):  # keeps the first orphan alive
                        service.kill()
                        recorder.communicate(timeout=120)
                        self.check_untouched(orphans[:1])
                else:
                    self.assertEqual(self.stop_recorder(recorder)["be_orphan"], 3)
                    self.check_untouched(orphans)
                    self.check_clean_end(service)

    def check_untouched(self, pids):
        for pid in pids:
            self.assertEqual((changed_code(pid), has_rings(pid)), (set(), False))


main()
