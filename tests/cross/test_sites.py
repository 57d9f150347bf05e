"""aarch64's entry sites, as each toolchain leaves them, recorded under qemu-user."""

import re

import emulated
import harness
from cross import AARCH64

SOURCES = harness.ROOT / "tests" / "cross" / "arch" / "aarch64"
CALLS = [SOURCES / "calls.c", SOURCES / "calls_main.c"]
EXPECTED = {"main": 1, "run": 1, "tail": 10, "rare": 10, "leaf": 10, "frames": 6}
PROTECTED = "-mbranch-protection=standard"
GCC, CLANG = AARCH64.gcc, AARCH64.clang


class Sites(harness.Case):
    def setUp(self):
        super().setUp()
        AARCH64.build(self)

    def compile(self, cc, *arguments, **options):
        self.need(cc[0])
        self.build(*cc, *arguments, **options)

    def check(self, expected=EXPECTED, **machine):
        machine.setdefault("model", emulated.NEWEST_CPU)
        self.latent("record", *emulated.recorder(**machine), "./prog")
        rows = {row["name"].split(".")[0]: row for row in self.report()["functions"]}
        self.assertEqual({name: rows[name]["calls"] for name in expected if name in rows}, expected)
        for name in expected:
            self.assertGreater(rows[name]["total_ns"], 0, f"{name} is untimed")

    def heads(self):
        """Each function's address, and its code."""
        listing = self.call("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", "prog").stdout
        found = re.findall(r"^(\w+) <(\w+)[\w.]*>:\n((?:.+\n)+)", listing, re.M)
        return {name: (int(address, 16), re.sub(r"(?m)^ +\w+:\t", "", code))
                for address, name, code in found if name in EXPECTED}

    def check_layout(self, literal):
        heads = self.heads()
        self.assertEqual(heads.keys(), EXPECTED.keys())
        for name, (address, code) in heads.items():
            first = "mov\tx17, x30" if literal else "nop"
            self.assertRegex(code, f"^(bti\tc\n)?{first}\nnop\n", name)
            self.assertTrue(address % 8 == 0 or not literal, name)

    def test_literal(self):
        for cc, *flags in ([GCC, PROTECTED], [GCC, "-Os", "-no-pie"], [GCC, "-flto", "-fno-inline"],
                           [GCC, "-ffunction-sections", "-Wl,--gc-sections"], [CLANG, PROTECTED],
                           [CLANG, "-fuse-ld=lld"]):
            with self.subTest(cc=cc, flags=flags):
                self.compile(cc, *flags, *CALLS)
                self.check_layout(literal=True)
                self.check()

    def test_cfi_has_no_literal(self):
        self.need_flags(*CLANG, "-fsanitize=kcfi")
        self.compile(CLANG, "-fsanitize=kcfi", PROTECTED, *CALLS)
        self.check_layout(literal=False)
        self.check()

    def test_without_the_wrapper(self):
        for cc in (GCC, CLANG):
            self.need(cc[0])
            for flags in (self.latent("flags", *cc).stdout.split(),
                          ["-fpatchable-function-entry=2", PROTECTED],
                          ["-fpatchable-function-entry=4,2", PROTECTED]):
                with self.subTest(cc=cc, flags=flags):
                    self.call(*cc, "-O2", *flags, *CALLS, "-o", "prog")
                    self.check()

    def test_guarded_pages_stay_guarded(self):
        # Debian's start-up files have no landing pads, and would leave the library unguarded.
        self.compile(GCC, PROTECTED, "-shared", "-fPIC", "-nostartfiles", CALLS[0],
                     out="libcalls.so")
        self.compile(GCC, SOURCES / "guarded.c", self.dir / "libcalls.so")
        self.check({"run": 1, "tail": 10, "leaf": 10})

    def test_page_sizes(self):
        self.compile(GCC, *CALLS)
        for page in (16384, 65536):
            with self.subTest(page=page):
                self.check(page=page)

    def test_beyond_a_branch(self):
        self.compile(GCC, "-fno-toplevel-reorder", SOURCES / "far.c")
        self.check({f"{place}_{role}": 1 for place in ("low", "middle", "high")
                    for role in ("host", "guest")})

    def test_registers(self):
        self.compile(GCC, SOURCES / "registers.c")
        self.check({"empty": 3000})
        self.check({"empty": 1500}, model=emulated.PLAIN_CPU)


if __name__ == "__main__":
    harness.main()
