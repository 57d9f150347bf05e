"""More of Debian's programs beside callgrind, and a part of Python's own tests, fully traced."""

import re

import harness
import test_debian

PYTHON = "/usr/bin/python3"
SCRIPT = "import json, re; print(json.dumps({w: len(w) for w in re.findall('[a-m]+', str(dir()))}))"
SUITES = ["test_dict", "test_exceptions", "test_generators", "test_json", "test_re", "test_signal",
          "test_struct", "test_threading", "test_unicode", "test_fork1", "test_faulthandler"]
CMAKE = """foreach(i RANGE 50)
  math(EXPR square "${i} * ${i}")
  list(APPEND squares ${square})
endforeach()
string(REGEX REPLACE "1+" "-" text "${squares}")
message(STATUS "${text}")
"""


class Long(test_debian.Debian):
    def test_jq(self):
        """Its hash tables have a random seed, which is held still here."""
        seed = self.write("seed.c", "unsigned arc4random(void) { return 1; }")
        self.call("gcc", "-shared", seed, "-o", "seed.so")
        self.compare(["jq", "-n", "[range(200) | {n: ., text: tostring}] | group_by(.n % 7)"],
                     harness.system_library("*/libjq.so.1"), env={"LD_PRELOAD": "./seed.so"})

    def test_cmake(self):
        self.compare(["cmake", "-P", self.write("script.cmake", CMAKE)])

    def test_python(self):
        """It hashes objects by their addresses, and reads the variables that valgrind sets."""
        self.compare([PYTHON, "-c", SCRIPT], at_once=True)

    def test_pythons_own_tests(self):
        if self.call(PYTHON, "-c", "import test.test_dict", status=None).returncode:
            self.skipTest("Python's test suite is not installed")
        command = [PYTHON, "-m", "test", *SUITES]
        untraced = self.call(*command, status=None, timeout=3600)
        traced = self.latent("record", "-P", "*", "-t", "10ms", "--", *command,
                             status=untraced.returncode, timeout=10000)
        verdicts = r"(?m)^(?:All )?\d+ tests? (?:OK|failed|skipped).*"
        self.assertTrue(re.findall(verdicts, untraced.stdout))
        self.assertEqual(re.findall(verdicts, traced.stdout), re.findall(verdicts, untraced.stdout))
        self.assertGreater(len(self.calls()), 2000)


if __name__ == "__main__":
    harness.main()
