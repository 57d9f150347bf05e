"""Real projects, one for each build system: all functions get sites, and a second build is idle."""

import os
import shutil

from elf import ENDBR, BuildCase, Elf
from harness import COMPILERS, LATENT, ROOT, cxx, main

JOBS = f"-j{os.cpu_count()}"


class Projects(BuildCase):
    def builds(self, package):
        """Yields, for each compiler, a new folder that is the test's own, and CC and CXX."""
        fetched = self.call(ROOT / "scripts/debian-source", package, status=None)
        if fetched.returncode:
            self.skipTest(f"no source of {package}: {fetched.stderr}")
        self.source = shutil.copytree(fetched.stdout.strip(), self.dir / "source")
        for cc in COMPILERS:
            self.dir = self.source.with_name(cc)
            self.dir.mkdir()
            yield {"CC": f"{LATENT} cc {cc}", "CXX": f"{LATENT} cc {cxx(cc)}"}

    def times(self):
        return {path: path.stat().st_mtime_ns for path in self.dir.rglob("*")
                if path.is_file() and not path.name.startswith(".ninja")}

    def build_twice(self, *command):
        self.call(*command, JOBS, timeout=3600)
        built = self.times()
        self.call(*command, JOBS)
        self.assertEqual([path for path, time in self.times().items() if built.get(path) != time],
                         [])

    def assert_no_function_lacks_a_site(self, path, least):
        sites, functions = set(Elf(self.dir / path).sites()), self.functions(path)
        self.assertGreater(len(functions), least)
        self.assertEqual([name for address, name in functions.items()
                          if not sites & {address, address + len(ENDBR)}], [])

    def assert_recorded(self, function, count, *command, **options):
        plain = self.call(*command, **options).stdout
        traced = self.latent("record", "-o", self.dir / "trace.latent", *command, **options)
        self.assertEqual(traced.stdout, plain)
        self.assertEqual(self.calls()[function], count)

    def test_autotools_and_libtool(self):
        self.need("make", "autoreconf", "libtoolize")
        for env in self.builds("libconfig"):
            self.call("autoreconf", "-fi", self.source)
            self.call(self.source / "configure", "--disable-static", env=env)
            folders = "SUBDIRS=lib"  # its manual needs Texinfo
            self.build_twice("make", folders)
            self.build_twice("make", "-C", "examples/c++")
            self.assert_no_function_lacks_a_site("lib/.libs/libconfig++.so", 200)
            self.assert_recorded("libconfig::Config::readFile", 1,
                                 self.dir / "examples/c++/example1",
                                 cwd=self.source / "examples/c++")

    def test_meson(self):
        self.need("meson", "ninja")
        for env in self.builds("fribidi"):
            self.call("meson", "setup", "-Ddocs=false", ".", self.source, env=env)
            self.build_twice("ninja")
            self.assert_no_function_lacks_a_site("lib/libfribidi.so", 40)
            self.call("meson", "test")
            self.assert_recorded("fribidi_log2vis", 3, "bin/fribidi",
                                 self.write("lines", "one\ntwo\nthree\n"))

    def test_cmake_and_ninja(self):
        self.need("cmake", "ninja")
        for env in self.builds("yaml-cpp"):
            self.call("cmake", "-G", "Ninja", self.source, "-DCMAKE_BUILD_TYPE=Release",
                      "-DYAML_BUILD_SHARED_LIBS=ON", "-DYAML_CPP_BUILD_TESTS=OFF", env=env)
            self.build_twice("ninja")
            self.assert_no_function_lacks_a_site("libyaml-cpp.so", 300)
            self.assert_recorded("YAML::NodeBuilder::OnScalar", 4, "util/parse",
                                 self.write("list.yaml", "[a, b, c, d]\n"))


main()
