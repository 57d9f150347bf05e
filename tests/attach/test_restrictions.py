"""A process that restricts itself during an attach leaves the recording first, if it has to."""

import platform

from attaching import Attaching, changed_code, has_rings
from harness import main


class Restrictions(Attaching):
    def restrict(self, line, build="sites"):
        if platform.machine() != "x86_64":
            self.skipTest("libc's wrappers get sites on x86-64 alone")
        service = self.serve(self.build_service(build, "restricts.c"))
        recorder = self.start_recorder(service.pid)
        self.tell(service, line)
        self.assertRegex(service.stdout.readline() or str(service.wait()), r"^\d+\n")
        return service, recorder

    def test_it_leaves(self):
        for line, build, reason in [("prctl", "sites", "seccomp filter"),
                                    ("seccomp", "linked", "seccomp filter"),
                                    ("seccomp", "static", "seccomp filter"),
                                    ("counter", "sites", "time-stamp counter"),
                                    ("lock", "sites", "locked its memory"),
                                    ("limit", "sites", "limited or locked")]:
            with self.subTest(line=line, build=build):
                service, recorder = self.restrict(line, build)
                self.assertEqual((changed_code(service.pid), has_rings(service.pid)),
                                 (set(), False))
                self.assertIn(reason, recorder.communicate(timeout=120)[1])
                self.assertEqual(recorder.returncode, 0)
                self.assertGreater(self.calls()["weigh"], 0)
                self.assertIn(reason, self.latent("info").stdout)
                self.check_serving(service)
                self.check_clean_end(service)

    def test_strict_mode(self):
        service, recorder = self.restrict("strict")
        self.check_clean_end(service)
        self.assertIn("strict mode", recorder.communicate(timeout=120)[1])

    def test_it_stays_under_a_filter_that_does_no_harm(self):
        service, recorder = self.restrict("mild")
        self.assertTrue(has_rings(service.pid))
        self.assertGreater(self.stop_recorder(recorder)["weigh"], 0)
        self.assertNotIn("untraced", self.latent("info").stdout)
        self.check_clean_end(service)


main()
