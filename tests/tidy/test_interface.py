"""The libraries export what the headers declare, need libc alone, and each header stands alone."""

import re
from pathlib import Path

from described import HEADERS, INCLUDE, declared
from harness import BUILD, COMPILERS, Case, cxx, main

# Every module's _init calls it: see docs/library.md.
UNDECLARED = {"__gmon_start__"}
# For the linker's -u: see docs/memory.md.
ON_REQUEST = "latent_large_space"


class Interface(Case):
    def exports(self, library):
        """A hidden name in an archive can still clash with a program's."""
        table, ignored = "-s", {"UND"}
        if library.endswith(".so"):
            table, ignored = "--dyn-syms", {"UND", "ABS", "HIDDEN"}
        listing = self.call("readelf", "-W", table, BUILD / library).stdout
        rows = [line.split() for line in listing.splitlines()]
        return {row[-1].split("@")[0] for row in rows
                if len(row) >= 8 and row[4] in ("GLOBAL", "WEAK") and not ignored & set(row[5:])}

    def test_exports(self):
        functions, variables = declared(self.dir)
        self.assertIn("latent_key_enable", functions)
        for library in ("liblatent.so", "liblatent.a"):
            with self.subTest(library):
                self.assertEqual(self.exports(library) - {ON_REQUEST},
                                 functions | variables | UNDECLARED)

    def test_the_command_starts_without_a_web_server(self):
        libraries = self.call("ldd", BUILD / "latent").stdout
        self.assertIn("libzstd", libraries)
        self.assertNotRegex(libraries, "microhttpd|tls|ssl")

    def test_libc_alone(self):
        for library in ("liblatent.so", "libexec/latent/preload.so"):
            dynamic = self.call("readelf", "-d", BUILD / library).stdout
            self.assertEqual([name for name in re.findall(r"NEEDED.*\[(.*)\]", dynamic)
                              if not name.startswith("ld-linux")], ["libc.so.6"])
            self.assertRegex(dynamic, r"SONAME.*\[liblatent\.so\.\d+\]")
        self.call("gcc", "-shared", "-nodefaultlibs", "-Wl,-z,defs,--whole-archive",
                  BUILD / "liblatent.a", "-Wl,--no-whole-archive", "-lc", "-lgcc")

    def test_each_header_alone(self):
        sources = [self.write(f"{header.stem}.c", f"#include <latent/{header.name}>\n" * 2 +
                              "extern int not_empty;\n") for header in HEADERS]
        for cc in COMPILERS:
            for language in (("-xc", "-std=c11"), ("-xc++", "-std=c++17")):
                for mode in ("-ULATENT_FALLBACK", "-DLATENT_FALLBACK"):
                    with self.subTest(cc=cc, language=language, mode=mode):
                        self.call(cc, *language, mode, f"-I{INCLUDE}", "-Wall", "-Wextra",
                                  "-Wconversion", "-Wpedantic", "-Werror", "-fsyntax-only",
                                  *sources)

    def test_macros_in_strict_cxx(self):
        for cc in COMPILERS:
            for mode in ("-ULATENT_FALLBACK", "-DLATENT_FALLBACK"):
                with self.subTest(cc=cc, mode=mode):
                    self.call(cxx(cc), mode, f"-I{INCLUDE}", "-Wall", "-Wextra", "-Werror",
                              "-Wold-style-cast", "-Wzero-as-null-pointer-constant", "-c",
                              Path(__file__).with_name("strict.cc"))

    def test_options_can_be_left_out_in_cxx(self):
        source = self.write("opts.cc", "#include <latent/latent.h>\n" + "".join(
            f"{name} a_{name} = {{ sizeof({name}) }};\n" for header in HEADERS
            for name in re.findall(r"^struct (\w+_opts) {", header.read_text(), re.MULTILINE)))
        self.call("g++", "-std=c++17", f"-I{INCLUDE}", "-Wextra", "-Werror", "-fsyntax-only",
                  source)


if __name__ == "__main__":
    main()
