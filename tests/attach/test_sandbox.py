"""A seccomp filter that kills is never tripped, and one that does no harm is no obstacle."""

import os
from pathlib import Path

from attaching import HERE, Attaching, changed_code
from harness import LATENT, SUPPORT, main


class Sandbox(Attaching):
    def setUp(self):
        super().setUp()
        self.call("gcc", f"-I{SUPPORT}", HERE / "confine.c", "-o", "confine")

    def under(self, answer, name):
        source = self.write("number.c", f"#include <sys/syscall.h>\nSYS_{name}\n")
        return ["./confine", answer, self.call("gcc", "-E", "-P", source).stdout.split()[-1]]

    def need_to_read_filters(self):
        if os.geteuid() or "Seccomp:\t0" not in Path("/proc/self/status").read_text():
            self.skipTest("only root, outside any sandbox, can read a seccomp filter")

    def record(self, service, *options, prefix=(), status=0):
        return self.call(*prefix, LATENT, "record", "-p", service.pid, "--duration", "100ms",
                         *options, status=status).stderr

    def test_a_filter_that_would_kill_is_read(self):
        self.need_to_read_filters()
        for answer, name, build in [("kill", "memfd_create", "sites"),
                                    ("trap", "memfd_create", "linked"),
                                    ("kill", "restart_syscall", "sites")]:
            with self.subTest(name):
                # The harmful filter is not the newest.
                service = self.serve(*self.under(answer, name), *self.under("errno", "swapon"),
                                     self.build_service(build), "ben")
                self.assertRegex(self.record(service, status=1), f"{name}[(][)]\n.*--force")
                self.assertIn(name, self.latent("check", "-p", service.pid, status=1).stdout)
                self.assertEqual(changed_code(service.pid), set())
                self.check_serving(service)
                self.check_clean_end(service)

    def test_a_filter_that_kills_for_other_calls_is_no_obstacle(self):
        self.need_to_read_filters()
        service = self.serve(*self.under("kill", "swapon"), self.build_service("sites"), "bes")
        self.record(service)
        self.assertGreater(self.calls()["weigh"], 0)
        self.assertEqual(changed_code(service.pid), set())
        self.check_clean_end(service)

    def test_a_container_whose_filter_the_command_shares(self):
        docker = self.under("errno", "swapon")
        service = self.serve(*docker, self.build_service("sites"), "b")
        self.record(service, prefix=docker)
        self.assertGreater(self.calls()["weigh"], 0)
        self.check_clean_end(service)

    def test_a_shared_filter_that_would_kill(self):
        harsh = self.under("kill", "membarrier")
        service = self.serve(*harsh, self.build_service("sites"), "b")
        self.assertIn("membarrier()", self.record(service, prefix=harsh, status=1))
        self.check_clean_end(service)

    def test_a_filter_that_cannot_be_read_takes_force(self):
        docker = self.under("errno", "swapon")
        service = self.serve(*docker, *docker, self.build_service("sites", "keys.c"))
        self.assertRegex(self.record(service, prefix=docker, status=1), "cannot read.*\n.*--force")
        self.record(service, "--force", prefix=docker)
        setting = [*docker, LATENT, "set", "-p", service.pid, "debug_net", "on"]
        self.assertIn("--force", self.call(*setting, status=1).stderr)
        self.assertEqual(self.ask(service), 1)
        self.call(*setting, "--force")
        self.assertEqual(self.ask(service), 11)


main()
