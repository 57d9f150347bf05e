"""test_signatures.py with many more seeds. Give LATENT_TEST_CC to try another compiler."""

import os

from compared import Compared
from harness import COMPILERS, main
from test_signatures import CLANG_OPTIONS, GCC_OPTIONS


class ManySignatures(Compared):
    def test_seeds(self):
        for cc in os.environ.get("LATENT_TEST_CC", " ".join(COMPILERS)).split():
            for seed in range(100, 110):
                others = CLANG_OPTIONS if "clang" in cc else GCC_OPTIONS
                for flags in (["-O0"], ["-O2"], others[seed % len(others)]):
                    for in_cxx in (False, True):
                        with self.subTest(cc=cc, seed=seed, flags=flags, in_cxx=in_cxx):
                            self.compare([cc], flags, seed, in_cxx, functions=60)


main()
