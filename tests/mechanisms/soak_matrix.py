"""Every combination of compiler, language, linker and optimisation."""

from itertools import cycle, product

from harness import COMPILERS, main
from matrix import GC, Matrix


class Everything(Matrix):
    def test_all(self):
        rest = cycle(product(("shared", "no-pie", "archive", "static"), (False, True)))
        for cc, language, linker, level in product(
                COMPILERS, ("c", "c++"), ("bfd", "lld", "mold"),
                ("-O0", f"-O1 {GC}", "-O2", f"-O3 {GC}", f"-O2 -flto {GC}")):
            if "-flto" in level and (cc, linker) == ("gcc", "lld"):
                continue  # lld cannot run gcc's plugin
            layout, wrapped = next(rest)
            with self.subTest(f"{cc} {language} {linker} {level} {layout} wrapped={wrapped}"):
                self.check(cc, language, linker, level, layout, wrapped)


if __name__ == "__main__":
    main()
