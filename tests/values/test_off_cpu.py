"""--off-cpu, and the names of threads and processes."""

import os
import shutil

import perfetto
from harness import BUILD, LATENT, main
from shown import HERE, Shown

NAP_NS = 30_000_000


class OffCpu(Shown):
    def setUp(self):
        super().setUp()
        self.build("gcc", HERE / "waits.c")

    def record_off_cpu(self, *command):
        messages = self.call(*command).stderr
        if "is not recorded" in messages:
            self.skipTest(messages.strip())
        return messages

    def check_times(self):
        functions = {each["name"]: each for each in self.report()["functions"]}
        nap, compute = functions["nap"], functions["compute"]
        self.assertEqual(nap["calls"], 3)
        self.assertGreater(nap["off_cpu_ns"], 2.5 * NAP_NS)
        self.assertLessEqual(nap["off_cpu_ns"], nap["total_ns"])
        self.assertGreater(compute["total_ns"] - compute["off_cpu_ns"], 15_000_000)
        self.assertGreater(functions["sleeper"]["off_cpu_ns"], NAP_NS / 2)

    def test_waiting_and_computing(self):
        self.record_off_cpu(LATENT, "record", "--off-cpu", "./prog")
        self.check_times()
        self.assertIn("last-words", self.latent("info").stdout)
        long = f"name = 'waiting' and dur > {NAP_NS // 2}"
        (waits,) = perfetto.query(self, f"select json_array(dur) from slice where {long}")
        self.assertGreaterEqual(len(waits), 3)

    def test_as_an_ordinary_user(self):
        if os.geteuid():
            self.skipTest("the other tests run as one")
        self.need("setpriv")
        for name in ("latent", "liblatent.so"):
            shutil.copy(BUILD / name, self.dir)
        self.dir.chmod(0o777)
        self.record_off_cpu(
            "setpriv",
            "--reuid=65534",
            "--regid=65534",
            "--clear-groups",
            "./latent",
            "record",
            "--off-cpu",
            "./prog",
        )
        self.check_times()

    def test_lost_records_are_told_of(self):
        messages = self.record_off_cpu(LATENT, "record", "--off-cpu", "./prog", "flood")
        self.assertIn("some time off the CPU is missing", messages)
        info = self.latent("info")
        self.assertIn("some time off the CPU is missing", info.stdout + info.stderr)

    def test_waits_that_count_for_no_call_are_told_of(self):
        messages = self.record_off_cpu(LATENT, "record", "--off-cpu", "./prog", "restless")
        if "switches were lost" not in messages:
            self.assertIn("missing from its calls", messages)
        self.assertFalse(self.report()["complete"])

    def test_one_line_where_it_is_not_allowed(self):
        self.call("gcc", "-D_GNU_SOURCE", HERE / "without_perf.c", "-o", "without_perf")
        done = self.call("./without_perf", LATENT, "record", "--off-cpu", "./prog")
        self.assertRegex(done.stderr, r"\A[^\n]*time off the CPU is not recorded[^\n]*\n\Z")
        self.assertEqual(self.calls()["nap"], 3)

    def test_names_without_it(self):
        self.record("./prog")
        info = self.latent("info").stdout
        self.assertIn("short-lived", info)
        self.assertIn("./prog brief 'two words'", info)


if __name__ == "__main__":
    main()
