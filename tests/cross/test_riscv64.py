"""The plain-C fallback, on a CPU that latent cannot patch."""

from cross import RISCV64
from harness import ROOT, Case, main
from linking import link

PROGRAMS = [f"mechanisms/{name}" for name in ("key", "call", "tracepoint", "cxx")]


class Fallback(Case):
    def test_programs(self):
        RISCV64.build_tests(self, PROGRAMS)
        for name in PROGRAMS:
            with self.subTest(name):
                RISCV64.run(self, RISCV64.program(name))

    def test_what_cannot_work_says_so(self):
        RISCV64.build(self)
        for source in ("hook/unsupported.c", "smp/unswitched.c"):
            RISCV64.run(self, link(self, RISCV64.gcc, [ROOT / "tests" / source], RISCV64.static))


if __name__ == "__main__":
    main()
