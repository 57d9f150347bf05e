"""The real programs again, each with its other compiler."""

import test_real
from harness import CLANG, main


class RealPrograms(test_real.Checks):
    def test_duktape_gcc(self):
        self.duktape("gcc", "-O2")

    def test_lua_clang(self):
        self.lua(CLANG)

    def test_googletest_gcc(self):
        self.googletest("gcc")


main()
