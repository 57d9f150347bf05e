"""A skip of any kind reaches the list that `make test` prints, and CI fails on a new one."""

import sys

from harness import ROOT, SUPPORT, Case, main

SCRIPT = """from harness import Case, have, main

class Sample(Case):
    def test_passes(self):
        have("no-such-linker")
        self.call("sh", "-c", "echo 'skipped: half of a program' >&2")

    def test_one_part(self):
        with self.subTest():
            self.skipTest("one part\\nand more words")

main()
"""


class Skips(Case):
    def run_ctest(self, name, *command):
        words = " ".join(f'"{word}"' for word in command)
        self.write("CTestTestfile.cmake", f"add_test({name} {words})\n"
                                          f"set_tests_properties({name} PROPERTIES "
                                          "SKIP_RETURN_CODE 77)\n")
        self.call("ctest", env={"PYTHONPATH": str(SUPPORT)})

    def skips(self, *options, status=0):
        return self.call(sys.executable, ROOT / "scripts/skips.py", ".", *options,
                         status=status).stdout

    def test_every_kind_is_listed(self):
        self.run_ctest("area/sample", sys.executable, "-B", self.write("sample.py", SCRIPT))
        for reason in ("no-such-linker is not installed", "half of a program", "one part"):
            self.assertIn(f"Skipped in area/sample: {reason}\n", self.skips())
            self.assertIn(f"UNEXPECTED skip in area/sample: {reason}\n",
                          self.skips("--strict", status=1))

    def test_a_skip_is_expected_only_in_its_own_test(self):
        for name, status in (("text/hardened", 0), ("record/hardened", 1)):
            self.run_ctest(name, "sh", "-c", "echo skipped: PR_SET_MDWE needs Linux 6.3; exit 77")
            self.assertIn("PR_SET_MDWE", self.skips("--strict", status=status))


main()
