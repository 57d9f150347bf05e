"""A configure script and libtool, with `latent cc` as the compiler."""

import shutil

from elf import EXTRA, SMALL, BuildCase
from harness import COMPILERS, LATENT, cxx, main

CONFIGURE = """AC_INIT([sample], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_PROG_CXX
LT_INIT
AC_CHECK_FUNCS([mmap no_such_function])
AC_CHECK_SIZEOF([long])
AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""
MAKEFILE = """lib_LTLIBRARIES = libextra.la libother.la
libextra_la_SOURCES = extra.c
libother_la_SOURCES = other.cc
bin_PROGRAMS = prog
prog_SOURCES = small.c
prog_LDADD = libextra.la
"""


class Autotools(BuildCase):
    def test_same_answers_and_every_site(self):
        self.need("autoreconf", "automake", "libtoolize", "make")
        self.write("configure.ac", CONFIGURE)
        self.write("Makefile.am", MAKEFILE)
        for source in (SMALL, EXTRA):
            shutil.copy(source, self.dir)
        self.write("other.cc", "int *made() { return new int; }\n")
        self.call("autoreconf", "-i")
        for cc in COMPILERS:
            self.call("./configure", f"CC={cc}", f"CXX={cxx(cc)}")
            plain = (self.dir / "config.h").read_text()
            self.call("./configure", f"CC={LATENT} cc {cc}", f"CXX={LATENT} cc {cxx(cc)}",
                      f"--prefix={self.dir}/root")
            self.assertEqual((self.dir / "config.h").read_text(), plain)
            self.call("make", "clean", "install")
            self.assert_every_function_has_a_site("root/bin/prog", 2)
            self.assert_every_function_has_a_site("root/lib/libextra.so", 2)
            self.assert_every_function_has_a_site("root/lib/libother.so", 1)
            self.call("root/bin/prog")


main()
