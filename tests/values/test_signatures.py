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
]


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
        self.compare([CLANG], ["-O0", "-gdwarf-4"], 5, False, functions=24)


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
