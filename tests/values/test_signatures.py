"""A value is true or absent, whatever the signature, the compiler and its options."""

from compared import Compared
from harness import CLANG, COMPILERS, main
from shown import HERE, Shown

# They change the calling convention, or leave things out of the debugging information.
GCC_OPTIONS = [
    ["-O0", "-fpcc-struct-return", "-mavx"],
    ["-O0", "-gdwarf-2", "-gstrict-dwarf", "-fpack-struct"],
    ["-O2", "-fno-var-tracking", "-gno-record-gcc-switches"],
    ["-O0", "-DCONVENTION=__attribute__((ms_abi))"],
    ["-O2", "-flto", "-femit-struct-debug-baseonly"],
    ["-O2", "-DCONVENTION=__attribute__((ms_abi))"],
    ["-O2", "-mlong-double-128", "-fno-var-tracking", "-gno-record-gcc-switches"],
]
CLANG_OPTIONS = [["-O0", "-gdwarf-4"], ["-O0", "-mlong-double-128"], ["-O2", "-mlong-double-128"]]


class Signatures(Compared):
    def test_generated(self):
        for seed, cc in enumerate(COMPILERS):
            for level, least in (("-O0", 0.5), ("-O2", 0.6)):
                for in_cxx in (False, True):
                    with self.subTest(cc=cc, level=level, in_cxx=in_cxx):
                        self.assertGreater(self.compare([cc], [level], seed, in_cxx), least)

    def test_options(self):
        for seed, flags in enumerate(GCC_OPTIONS):
            if "avx" in open("/proc/cpuinfo").read() or "-mavx" not in flags:
                with self.subTest(flags):
                    self.compare(["gcc"], flags, seed, seed % 2 == 1, functions=24)
        self.need(CLANG)
        for seed, flags in enumerate(CLANG_OPTIONS, 5):
            with self.subTest(flags):
                self.compare([CLANG], flags, seed, False, functions=24)


class Unmarked(Shown):
    """What DWARF does not tell."""

    def shown(self, cc, name, *flags):
        self.record("-A", "f_*", "-R", "f_*", self.build(cc, "-g", *flags, HERE / name))
        return [call for call in self.replayed() if call.startswith("f_")]

    def test_quads(self):
        self.need(CLANG)
        self.assertEqual(self.shown(CLANG, "unmarked.c", "-O0", "-mlong-double-128", "-DQUAD"),
                         ["f_quad(x={...}, n=3) = 5"])

    def test_ms_abi(self):
        self.assertEqual(self.shown("gcc", "unmarked.c", "-DMS_ABI"),
                         ["f_pair() = {a=11, b=22}", "f_ms_pair() = {...}",
                          "f_point(x=1.5) = {x=1.5, y=1.5}", "f_ms_point(x=1.5) = {...}"])

    def test_copied_parameters_and_dropped_results(self):
        self.need(CLANG)
        self.assertEqual(self.shown(CLANG, "unmarked.c", "-DCOPY"), ["f_copy()"])
        self.assertEqual(self.shown("gcc", "unmarked.c", "-DCOPY", "-flto"), ["f_copy()"])

    def test_a_parameter_that_clang_leaves_out(self):
        self.need(CLANG)
        self.assertEqual([call.replace("arg1={...}, ", "")
                          for call in self.shown(CLANG, "unused.cc", "-O0")],
                         ["f_mangled(a=11, b=22) = 33", "f_plain(a=11, b=22) = 33"])


class Languages(Shown):
    def test_fortran_passes_by_address(self):
        self.need("gfortran")
        for level in ("-O0", "-O2"):
            self.latent("cc", "gfortran", "-g", level, "-fno-inline", "-fno-ipa-cp", "-fno-ipa-sra",
                        HERE / "scales.f90", "-o", "prog")
            self.record("-A", "*weigh*", "-A", "*label*", "-R", "*weigh*", "./prog")
            self.assertEqual([call[call.index("("):] for call in self.replayed() if "=" in call],
                             ["(n=7, x=2.5, k=3) = 23", "(text={...}, row={...}, n=2, _text=5)"])


if __name__ == "__main__":
    main()
