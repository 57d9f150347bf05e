"""Attaching at the worst place and at the worst moment."""

from attaching import HERE, Attaching, changed_code, has_rings
from harness import LATENT, SUPPORT, main

WORDS = ["-O1", "-fno-toplevel-reorder", "-pthread", "-Wl,-z,now", "-D_GNU_SOURCE", f"-I{SUPPORT}",
         "-fpatchable-function-entry=5"]


class Corners(Attaching):
    def serve_corner(self, corner):
        if not (self.dir / "prog").exists():
            self.call("gcc", *WORDS, HERE / "corners.c", "-o", "prog")
        return self.serve(self.dir / "prog", corner)

    def test_a_thread_on_the_first_of_five_nops(self):
        service = self.serve_corner("entry")
        for _ in range(25):
            self.latent("record", "-p", service.pid, "--duration", "1ms", "-P", "tiny")
        self.check_clean_end(service)

    def test_a_thread_with_no_stack_left_is_not_borrowed(self):
        service = self.serve_corner("brink")
        self.assertGreater(self.stop_recorder(self.start_recorder(service.pid))["tiny"], 0)
        self.assertIsNone(service.poll())

    def test_a_thread_that_has_just_faulted_is_not_borrowed(self):
        service = self.serve(self.build("gcc", HERE / "faults.c"))
        for _ in range(5):
            self.latent("record", "-p", service.pid, "--duration", "1ms")
        self.check_clean_end(service)

    def test_a_goroutine_has_no_stack_to_lend(self):
        self.need("go")
        self.call("go", "build", "-o", "prog", HERE / "goroutine.go",
                  env={"HOME": str(self.dir), "CGO_ENABLED": "1"})
        service = self.serve(self.dir / "prog")
        self.latent("record", "-p", service.pid, "--libcalls", "--duration", "1ms")
        self.check_clean_end(service)

    def test_a_thread_that_stops_late_is_mended(self):
        self.call("gcc", "-shared", "-fPIC", "-D_GNU_SOURCE", HERE / "late.c", "-o", "late.so")
        service = self.serve_corner("waiter")
        recorder = self.start_recorder(service.pid, env={"LD_PRELOAD": "./late.so"})
        self.write("late", str(service.pid))
        self.stop_recorder(recorder)
        self.assertFalse((self.dir / "late").exists())
        self.check_clean_end(service)

    def test_a_function_that_is_only_named_like_the_allocator(self):
        service = self.serve_corner("names")
        self.latent("record", "-p", service.pid, "--duration", "1ms")
        self.assertIn("wait_for_exit_and_free", self.calls())
        self.check_clean_end(service)

    def test_a_thread_that_waits_inside_setuid(self):
        for _ in range(8):
            service = self.serve_corner("setuid")
            self.latent("record", "-p", service.pid, "--duration", "1ms")
            self.check_clean_end(service)

    def test_a_thread_that_is_blocked_in_a_write_is_stopped_with_the_rest(self):
        service = self.serve(self.build_service("plain"), "bw")
        self.await_blocked_write(service)
        self.assertGreater(self.stop_recorder(self.start_recorder(service.pid))["weigh"], 0)
        self.assertEqual((changed_code(service.pid), has_rings(service.pid)), (set(), False))
        self.check_clean_end(service)

    def test_several_commands_load_the_runtime_at_once(self):
        for _ in range(6):
            service = self.serve(self.build_service("sites"), "ees")
            recorders = [
                self.start(LATENT, "record", "-p", service.pid, "--duration", "1ms", "-o", name)
                for name in "abc"
            ]
            for recorder in recorders:
                messages = recorder.communicate(timeout=120)[1]
                if recorder.returncode:
                    self.assertRegex(messages, "being recorded already|record` has come first")
            self.assertIn(0, [recorder.returncode for recorder in recorders])
            self.assertEqual(changed_code(service.pid), set())
            self.check_clean_end(service)


main()
