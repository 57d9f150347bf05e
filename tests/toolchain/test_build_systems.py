"""What build systems count on: `latent cc` adds nothing to a source, and no file that goes away."""

import os
import re
from pathlib import Path

from elf import EXTRA, PROGRAMS, SMALL, BuildCase
from harness import CLANG, COMPILERS, LATENT, cxx, main

NINJA = """rule compile
  command = $cc -c $in -o $out
rule link
  command = $cc $in -o $out -Wl,--dependency-file=$out.d
  depfile = $out.d
  deps = gcc
build small.o: compile %s
build one: link small.o
build two: link small.o
"""


class Sources(BuildCase):
    def test_the_compiler_sees_the_same_text(self):
        for cc in COMPILERS:
            self.latent("cc", cc, "-O2", "-save-temps", "-c", PROGRAMS / "spellings.c")
            self.assertEqual((self.dir / "spellings.i").read_text(),
                             self.call(cc, "-O2", "-E", PROGRAMS / "spellings.c").stdout)

    def test_gcc_uses_a_precompiled_header(self):
        self.latent("cc", "gcc", self.write("all.h", "enum { ANSWER = 0 };\n"))
        (self.dir / "all.h").unlink()
        self.write("main.c", '#include "all.h"\nint main(void) { return ANSWER; }\n')
        self.latent("cc", "gcc", "-Winvalid-pch", "-Werror", "main.c")
        self.assert_every_function_has_a_site("a.out", 1)

    def write_module(self, name):
        self.write("use.cc", "import geo;\nint main() { return area(2, 3) != 6; }\n")
        return self.write(name, "export module geo;\n"
                                "export int area(int w, int h) { return w * h; }\n")

    def assert_module_has_sites(self, cc):
        self.latent("record", self.build(cc, "geo.o", "use.o"))
        self.assertEqual([count for name, count in self.calls().items() if "area" in name], [1])

    def test_gcc_modules(self):
        self.need_flags("g++", "-fmodules-ts")
        for source in (self.write_module("geo.cc"), "use.cc"):
            self.latent("cc", "g++", "-std=c++20", "-fmodules-ts", "-c", source)
        self.assert_module_has_sites("g++")

    def test_clang_modules(self):
        self.need_flags(CLANG, "-fmodule-output")
        cc = ["cc", cxx(CLANG), "-std=c++20", "-Werror"]
        self.latent(*cc, "--precompile", self.write_module("geo.cppm"))
        self.latent(*cc, "-fprebuilt-module-path=.", "-c", "use.cc")
        for source in ("geo.pcm", *(self.write_module(f"geo.{suffix}")
                                    for suffix in ("cppm", "ccm", "cxxm", "c++m"))):
            with self.subTest(source):
                self.latent(*cc, "-c", source, "-o", "geo.o")
                self.assert_module_has_sites(cxx(CLANG))


class Links(BuildCase):
    def added(self, cc, **env):
        """The files on the linker's command line that the bare compiler does not put there."""
        def files(*command):
            said = self.call(*command, "-v", "small.o", env=env).stderr
            return set(re.findall(r"/[^\s\"':=]+", re.search(r"(?m)^.* small.o .*$", said)[0]))

        self.call(cc, "-c", SMALL)
        return [Path(name) for name in files(LATENT, "cc", cc) - files(cc)
                if not name.endswith((".res", "/latent", "/latent/"))]

    def test_what_is_added_stays_and_is_no_start_file_to_libtool(self):
        for cc in COMPILERS:
            (support,) = self.added(cc, XDG_CACHE_HOME=str(self.dir / "cache"))
            self.assertEqual(support.parent, self.dir / "cache/latent/link")
            self.assertEqual((support.exists(), support.suffix), (True, ""))

    def test_without_a_home(self):
        (support,) = self.added("gcc", HOME="/nonexistent", XDG_CACHE_HOME="")
        self.assertEqual(support.parent, Path(f"/tmp/latent-{os.geteuid()}/link"))

    def test_the_cache_does_not_grow_with_each_edit(self):
        env = {"XDG_CACHE_HOME": str(self.dir)}
        counts = []
        for calls in (1, 2, 3):
            self.write("main.c", "int (*volatile call)(void);\nint main(int argc, char **argv) "
                                 f"{{ return argc > 1 && {' + '.join(['call()'] * calls)}; }}")
            self.latent("cc", "--promote", "gcc", "main.c", env=env)
            counts.append(len(list((self.dir / "latent/link").iterdir())))
        self.assertEqual(counts, [counts[0]] * 3)

    def test_a_second_ninja_has_no_work(self):
        self.need("ninja")
        env = {"XDG_CACHE_HOME": str(self.dir / "cache")}
        for cc in COMPILERS:
            self.write("build.ninja", f"cc = {LATENT} cc {cc}\n{NINJA % SMALL}")
            self.assertIn("[3/3]", self.call("ninja", env=env).stdout)
            self.assertIn("no work to do", self.call("ninja", env=env).stdout)


class BuildSystems(BuildCase):
    def test_ccache(self):
        self.need("ccache")
        env = {"CCACHE_DIR": str(self.dir / "cache")}
        for cc in COMPILERS:
            for _ in range(2):
                self.latent("cc", "ccache", cc, "-c", SMALL, env=env)
                self.latent("cc", "ccache", cc, "small.o", env=env)
                self.assert_every_function_has_a_site("a.out", 2)
        statistics = self.call("ccache", "--print-stats", env=env).stdout
        hits = sum(map(int, re.findall(r"_cache_hit\t(\d+)", statistics)))
        self.assertEqual(hits, len(COMPILERS))

    def test_cmake(self):
        self.need("cmake", "make")
        self.write("CMakeLists.txt", f"""cmake_minimum_required(VERSION 3.16)
            project(sample C)
            add_library(extra SHARED {EXTRA})
            add_executable(prog {SMALL})
            target_precompile_headers(prog PRIVATE <stddef.h>)
            target_compile_options(prog PRIVATE -Werror)
            target_link_libraries(prog extra)
            install(TARGETS prog)""")
        for cc in COMPILERS:
            self.call("cmake", "-B", cc, "-G", "Unix Makefiles", "--install-prefix", self.dir,
                      env={"CC": f"{LATENT} cc {cc}"})
            self.call("make", "-C", cc, "install")
            self.assert_every_function_has_a_site("bin/prog", 2)
            self.assert_every_function_has_a_site(f"{cc}/libextra.so", 2)
            self.call(f"{cc}/prog")


main()
