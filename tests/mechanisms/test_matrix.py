"""Keys, calls and tracepoints across modules. Each compiler meets each option at least once."""

from harness import CLANG, main
from matrix import GC, Matrix


class Gcc(Matrix):
    def test_c_unoptimised(self):
        self.check("gcc", "c", "bfd", "-O0", "no-pie")

    def test_c_folded(self):
        self.check("gcc", "c", "lld", f"-O3 {GC} -Wl,--icf=all", "archive")

    def test_c_static_lto(self):
        self.check("gcc", "c", "bfd", f"-O2 -flto -flto-partition=max {GC}", "static")

    def test_cxx_lto(self):
        self.check("gcc", "c++", "mold", f"-O2 -flto {GC}")

    def test_cxx_static_unoptimised(self):
        self.check("gcc", "c++", "bfd", f"-O0 {GC}", "static")

    def test_cxx_wrapped(self):
        self.check("gcc", "c++", "bfd", "-O0 -fvisibility=hidden", "no-pie", wrapped=True)


class Clang(Matrix):
    def test_c_unoptimised(self):
        self.check(CLANG, "c", "mold", f"-O0 {GC} -Wl,--icf=all")

    def test_c_thin_lto(self):
        self.check(CLANG, "c", "lld", f"-O2 -flto=thin {GC}", "static")

    def test_c_fallback(self):
        self.check(CLANG, "c", "bfd", "-O1 -DLATENT_FALLBACK")

    def test_cxx_lto_wrapped(self):
        self.check(CLANG, "c++", "lld", f"-O3 -flto {GC}", "no-pie", wrapped=True)

    def test_cxx_static(self):
        self.check(CLANG, "c++", "bfd", "-O1", "static")


if __name__ == "__main__":
    main()
