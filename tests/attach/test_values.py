"""Values, library calls and time off the CPU of a running process."""

import re

from attaching import HERE, Attaching, changed_code, maps
from harness import SUPPORT, main

TICKER = [
    "-O2",
    "-g",
    "-fno-builtin",
    "-pthread",
    "-D_GNU_SOURCE",
    f"-I{SUPPORT}",
    HERE.parent / "values/ticker.c",
    "-o",
    "ticker",
]


class Values(Attaching):
    def shown(self, pid, *options):
        recorder = self.start_recorder(pid, *options)
        self.stop_recorder(recorder)
        self.assertEqual(changed_code(pid), set())
        return set(re.findall(r"\] +(\w+\(.*\).*);", self.latent("replay").stdout))

    def test_values_end_with_their_recording(self):
        self.latent("cc", "gcc", *TICKER)
        service = self.serve("./ticker")
        self.assertIn(
            'tick(name="clock", number=41) = 42',
            self.shown(service.pid, "-A", "tick", "-R", "tick"),
        )
        self.assertEqual(self.shown(service.pid, "-P", "tick"), {"tick()"})
        self.assertLessEqual(
            {"tick()", "strtol() = 41"}, self.shown(service.pid, "--libcalls", "-R", "strtol")
        )
        self.check_clean_end(service)

    def test_a_program_that_was_never_rebuilt(self):
        for flags in ([], ["-fno-plt"]):
            self.call("gcc", *flags, *TICKER)
            service = self.serve("./ticker")
            self.assertEqual(self.shown(service.pid, "--libcalls", "-P", "usleep"), {"usleep()"})
            mappings = maps(service.pid).count("r-xp")
            for _ in range(3):
                self.assertIn(
                    'strtol(text="41", end=NULL, base=10)',
                    self.shown(service.pid, "--libcalls", "-A", "strtol"),
                )
            self.assertEqual(maps(service.pid).count("r-xp"), mappings)
            self.check_clean_end(service)

    def test_time_off_the_cpu(self):
        self.call("gcc", *TICKER)
        service = self.serve("./ticker")
        done = self.latent(
            "record", "-p", service.pid, "--libcalls", "--off-cpu", "--duration", "300ms"
        )
        if "is not recorded" in done.stderr:
            self.skipTest(done.stderr.strip())
        (usleep,) = (each for each in self.report()["functions"] if each["name"] == "usleep")
        self.assertGreater(usleep["off_cpu_ns"], 0.6 * usleep["total_ns"])
        self.assertLessEqual(usleep["off_cpu_ns"], usleep["total_ns"])

    def test_calls_that_were_running_have_their_waits(self):
        """One thread is blocked throughout, and those in run() wake but make no recorded call."""
        self.latent("cc", "gcc", *TICKER)
        ticker, writer = self.serve("./ticker"), self.serve(self.build_service("sites"), "w")
        self.await_blocked_write(writer)
        for service, name in ((ticker, "run"), (writer, "write_much")):
            done = self.latent(
                "record", "-p", service.pid, "-P", name, "--off-cpu", "--duration", "200ms"
            )
            if "is not recorded" in done.stderr:
                self.skipTest(done.stderr.strip())
            (row,) = self.report()["functions"]
            self.assertGreater(row["off_cpu_ns"], 0.6 * row["total_ns"], name)


if __name__ == "__main__":
    main()
