"""`record -p` sees a live process's calls, and the process sees nothing."""

import os
import random
import select
import signal
import time
from pathlib import Path

from attaching import BUILDS, HERE, Attaching, changed_code, has_rings, maps
from harness import LATENT, main


def kill_child(parent, listed):
    """Kills the first listed process, if it still is that parent's."""
    try:
        pid = int(listed.split()[0])
        with open(os.pidfd_open(pid)) as handle:
            if f"PPid:\t{parent}\n" not in Path(f"/proc/{pid}/status").read_text():
                return False
            signal.pidfd_send_signal(handle.fileno(), signal.SIGKILL)
        return True
    except (IndexError, OSError):
        return False


class Attach(Attaching):
    def test_every_build_is_left_as_it_was(self):
        for build in BUILDS:
            with self.subTest(build=build):
                service = self.serve(self.build_service(build), "besn")
                threads, files = os.listdir(f"/proc/{service.pid}/task"), os.listdir(
                    f"/proc/{service.pid}/fd"
                )
                for _ in range(2):
                    recorder = self.start_recorder(service.pid)
                    # The service imports dlopen(), so that gets a site too.
                    changed = changed_code(service.pid, but=["libc.so.6"])
                    self.assertEqual((changed, has_rings(service.pid)), ({build}, True))
                    self.assertEqual(os.listdir(f"/proc/{service.pid}/task"), threads)
                    self.assertEqual(os.listdir(f"/proc/{service.pid}/fd"), files)
                    calls = self.stop_recorder(recorder)
                    self.assertGreater(calls["weigh"], 0)
                    if not self.report()["lost_events"]:
                        self.assertAlmostEqual(calls["weigh"], calls["handle"], delta=1)
                    self.assertEqual(
                        (changed_code(service.pid), has_rings(service.pid)), (set(), False)
                    )
                    self.check_serving(service)
                self.check_clean_end(service)

    def test_running_calls_are_shown_as_partial(self):
        service = self.serve(self.build_service("sites"), "bew")
        self.await_blocked_write(service)
        self.stop_recorder(self.start_recorder(service.pid))
        rows = {row["name"]: row for row in self.report()["functions"]}
        for name in ["main", "converse", "busy", "wait_in_epoll", "write_much"]:
            self.assertEqual((rows[name]["calls"], rows[name]["partial"]), (0, 1), name)
        self.assertRegex(
            self.latent("replay", "--thread", service.pid).stdout,
            r"] main\(\) .*began earlier.*\n.*]   converse\(",
        )
        self.assertNotIn("coroutine", self.latent("replay", "-D", "1").stdout)
        self.check_clean_end(service)

    def test_duration_and_patterns(self):
        service = self.serve(self.build_service("linked"), "b")
        self.latent("record", "-p", service.pid, "--duration", "200ms", "-P", "weigh")
        self.assertEqual(list(self.calls()), ["weigh"])

    def test_a_call_in_flight_returns_after_the_end(self):
        service = self.serve(self.build_service("linked"), "t")
        for _ in range(5):
            self.assertGreater(
                self.stop_recorder(self.start_recorder(service.pid))["serve_once"], 0
            )
        self.check_clean_end(service)

    def test_busy_threads_alone(self):
        """No thread waits, and the allocator and the loader are in use."""
        self.build("gcc", "-fPIC", "-shared", HERE.parent / "record" / "plugin.c", out="plugin.so")
        for build in ["linked", "sites", "plain"]:
            with self.subTest(build=build):
                service = self.serve(self.build_service(build), "md")
                self.tell(service, "spin")
                for _ in range(3):
                    self.assertGreater(
                        self.stop_recorder(self.start_recorder(service.pid))["weigh"], 0
                    )
                self.assertIsNone(service.poll())
                service.kill()

    def test_no_thread_or_handler_is_left_inside_five_nops(self):
        service = self.serve(self.build_service("plain"), "g")
        for _ in range(25):
            self.latent("record", "-p", service.pid, "--duration", "1ms", "-P", "tiny")
        self.check_clean_end(service)

    def test_children_are_recorded(self):
        service = self.serve(self.build_service("sites"), "f")
        recorder = self.start_recorder(service.pid)
        self.until(
            lambda: '"in_child"' in self.latent("report", "--format", "json", status=None).stdout,
            "a child had been recorded",
        )
        self.stop_recorder(recorder)
        self.check_clean_end(service)

    def test_killing_the_ptrace_process_costs_at_most_an_eintr(self):
        """So the service has no call that could fail with one."""
        dice, killed = random.Random(3), 0
        for build in ["linked", "sites", "plain"] * 3:
            service = self.serve(self.build_service(build), "bn")
            for _ in range(4):
                recorder = self.start(LATENT, "record", "-p", service.pid, "--duration", "1ms")
                children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children")
                moment = time.monotonic() + dice.uniform(0, 0.01)
                while recorder.poll() is None:
                    if time.monotonic() > moment and kill_child(recorder.pid, children.read_text()):
                        killed += 1
                        break
                recorder.communicate()
            self.assertGreater(self.stop_recorder(self.start_recorder(service.pid))["weigh"], 0)
            self.check_serving(service)
            self.check_clean_end(service)
        self.assertGreater(killed, 10)

    def test_a_signal_wakes_a_sleeper_that_is_borrowed(self):
        service = self.serve(self.build_service("linked", "pauses.c"))
        status, dice, held = Path(f"/proc/{service.pid}/status"), random.Random(5), 0
        for _ in range(40):
            self.await_sleep(service)
            recorder = self.start(LATENT, "record", "-p", service.pid, "--duration", "1ms")
            time.sleep(dice.uniform(0, 0.004))
            while recorder.poll() is None and "TracerPid:\t0" in status.read_text():
                pass
            held += recorder.poll() is None
            service.send_signal(signal.SIGUSR1)
            self.assertEqual(recorder.communicate()[0], "")
            self.assertTrue(select.select([service.stdout], [], [], 60)[0], "it slept on")
            self.assertEqual(service.stdout.readline(), "0\n")
        self.assertGreater(held, 0)

    def test_a_thread_that_lives_in_system_calls(self):
        service = self.serve(self.build_service("sites"), "")
        self.tell(service, "poll")
        self.assertGreater(self.stop_recorder(self.start_recorder(service.pid))["tiny"], 0)
        self.assertIsNone(service.poll())

    def test_first_thread_has_left(self):
        service = self.serve(self.build_service("sites"), "b")
        self.tell(service, "leave")
        self.until(lambda: not maps(service.pid), "the first thread had left")
        self.assertGreater(self.stop_recorder(self.start_recorder(service.pid))["weigh"], 0)
        self.assertIsNone(service.poll())

    def test_the_recording_ends_with_the_program(self):
        for last_words in ["exec", None]:
            service = self.serve(self.build_service("linked"), "b")
            recorder = self.start_recorder(service.pid)
            self.tell(service, last_words) if last_words else service.kill()
            self.assertIn("has ended", recorder.communicate(timeout=120)[1])
            self.assertEqual(recorder.returncode, 0)
            self.assertGreater(self.calls()["weigh"], 0)

    def test_tracing_turns_itself_off_after_a_killed_recorder(self):
        for build in BUILDS:
            with self.subTest(build=build):
                service = self.serve(self.build_service(build), "be")
                self.start_recorder(service.pid, "--on-full", "wait").kill()
                self.until(lambda: not has_rings(service.pid), "the rings were freed")
                self.assertEqual(changed_code(service.pid), set())
                self.check_serving(service)
                self.check_clean_end(service)

    def test_the_next_attach_cleans_up_for_an_idle_process(self):
        service = self.serve(self.build_service("linked"), "e")
        recorder = self.start(LATENT, "record", "-p", service.pid)
        self.until(lambda: changed_code(service.pid), "the code was patched")
        recorder.send_signal(signal.SIGKILL)
        recorder.wait()
        self.latent("record", "-p", service.pid, "--duration", "1ms")
        self.assertEqual((changed_code(service.pid), has_rings(service.pid)), (set(), False))
        self.check_clean_end(service)

    def test_nohup_keeps_the_recorder_attached(self):
        service = self.serve(self.build_service("linked"), "e")
        recorder = self.start("nohup", LATENT, "record", "-p", service.pid)
        self.until(lambda: changed_code(service.pid), "the code was patched")
        status = Path(f"/proc/{recorder.pid}/status").read_text()
        ignored = int(status.split("SigIgn:")[1].split()[0], 16)
        self.assertTrue(ignored >> signal.SIGHUP - 1 & 1)
        recorder.terminate()
        self.assertEqual(recorder.wait(60), 0)

    def test_other_namespaces(self):
        unshare = ["unshare", "--fork", "--pid", "--mount", "--mount-proc", "--ipc"]
        if self.call(*unshare, "true", status=None).returncode:
            self.skipTest("this user may not make namespaces")
        # The library is hidden, and the program has a path that exists only inside.
        (self.dir / "inside").mkdir()
        script = (
            f"mount -t tmpfs none inside && cp {self.build_service('sites')} inside/hidden && "
            f"mount -t tmpfs none {Path(LATENT).parent} && exec inside/hidden bt"
        )
        service = self.serve(*unshare, "sh", "-c", script)
        pid = int(Path(f"/proc/{service.pid}/task/{service.pid}/children").read_text())
        recorder = self.start_recorder(pid)
        self.check_serving(service)
        self.assertGreater(self.stop_recorder(recorder)["weigh"], 0)
        self.assertEqual({row["module"] for row in self.report()["functions"]}, {"hidden"})
        self.assertIn("memfd:liblatent.so", maps(pid))
        self.check_clean_end(service)


main()
