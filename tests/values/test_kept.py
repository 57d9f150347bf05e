"""Programs that count on every register, with their values recorded."""

import sys

from harness import ROOT, Case, main

CASES = ("every_register", "live_scratch_registers", "avx_vectors", "errno_kept")
OPTIONS = "-A *=str,double,long,long,long,long,long,str -R *=str"


class Kept(Case):
    def test_cases(self):
        self.call(
            sys.executable,
            ROOT / "tests/cases/test_programs.py",
            *(f"-ktest_{name}_gcc" for name in CASES),
            env={"CASE_OPTIONS": OPTIONS},
        )


if __name__ == "__main__":
    main()
