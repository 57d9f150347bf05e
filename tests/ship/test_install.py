"""Installs from a git URL and from the package, and uses the result after the sources are gone."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from harness import LATENT, ROOT, Case, main
from shipping import DEMO_WORDS, ORDINARY, publish, run

KEY_OUTPUT = "working on job 2\n"
# Compiling is most of the time that these tests take.
QUICK = "-DCMAKE_BUILD_TYPE=None"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
# What an outer make passes down would change the inner one's BUILD.
for name in ("MAKEFLAGS", "MFLAGS", "BUILD", "CMAKE_FLAGS", "DESTDIR"):
    os.environ.pop(name, None)
os.umask(0o022)


class User(Case):
    """Works as an ordinary user, in a folder that holds a small project."""

    prefix = Path("/nonexistent")

    def setUp(self):
        super().setUp()
        self.dir.chmod(0o777)
        for source in ("examples/demo.c", "examples/key.c", "tests/ship/consumer/CMakeLists.txt"):
            shutil.copy(ROOT / source, self.dir)

    def shell(self, script, **options):
        env = {"PATH": f"{self.prefix}/bin:{SYSTEM_PATH}", "HOME": str(self.dir),
               "TMPDIR": str(self.dir), "CMAKE_C_COMPILER_LAUNCHER": "",
               "PKG_CONFIG_PATH": ":".join(map(str, self.prefix.glob("lib*/**/pkgconfig")))}
        return self.call("sh", "-ec", script, env=env, **ORDINARY, **options).stdout

    def assert_demo(self, report):
        self.assertEqual(report["lost_events"], 0)
        self.assertIn(("next_word", DEMO_WORDS),
                      [(row["name"], row["calls"]) for row in report["functions"]])

    def assert_keys(self):
        for name, shared in (("key_shared", True), ("key_static", False)):
            self.assertEqual(self.shell(f"./{name}"), KEY_OUTPUT)
            self.assertEqual("[liblatent.so.0]" in self.shell(f"readelf -d {name}"), shared)


class Installed(User):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(tempfile.mkdtemp(prefix="latent-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.home)
        cls.home.chmod(0o755)
        clone = cls.home / "clone"
        run("git", "clone", "-q", publish(cls.home / "origin"), clone)
        run("make", "-C", clone, "install", f"CMAKE_FLAGS={QUICK}", f"DESTDIR={cls.home}/stage",
            "PREFIX=/opt/first")
        cls.prefix = (cls.home / "stage/opt/first").rename(cls.home / "moved")
        if shutil.which("dpkg-deb"):
            run("make", "-C", clone, "package")
            (package,) = clone.glob("build/latent*.deb")
            package.rename(cls.home / "latent.deb")
        for folder in ("clone", "origin"):
            shutil.rmtree(cls.home / folder)

    def trace(self, command):
        self.shell(f"latent record -- {command}")
        self.assert_demo(json.loads(self.shell("latent report --format json")))

    def main_job(self):
        self.assertEqual(self.shell("command -v latent"), f"{self.prefix}/bin/latent\n")
        self.shell("latent cc gcc -O2 demo.c -o demo")
        self.trace("./demo")
        # Only preload.so follows a program through a cleared environment.
        self.trace("env -i ./demo")
        self.assertEqual(self.shell("latent cc gcc -O2 key.c -o key && ./key"), KEY_OUTPUT)

    def test_moved_tree(self):
        self.main_job()

    def test_package(self):
        self.need("dpkg-deb")
        package = self.home / "latent.deb"
        run("dpkg", "-x", package, self.home / "root")
        self.prefix = self.home / "root/usr"
        self.main_job()
        self.assertEqual(set(re.findall(r"(?m)^\S+ (\S+)", run("dpkg", "-c", package))),
                         {"root/root"})
        depends = re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg", "-f", package, "Depends"))
        for library in re.findall(r"NEEDED.*\[(lib.*)\]", run("readelf", "-d", LATENT)):
            owners = re.findall(r"(?m)^([^:]+):", run("dpkg", "-S", f"*/{library}"))
            self.assertTrue(set(owners) & set(depends), f"{library} is not in {depends}")
        self.assertIn("libiberty (=", run("dpkg", "-f", package, "Built-Using"))
        notice = (self.prefix / "share/doc/latent/copyright").read_text()
        self.assertIn((ROOT / "LICENSE").read_text(), notice)
        for name in depends:
            if name != "libc6":
                self.assertIn(re.sub("t64$", "", name), notice)

    def test_pkg_config(self):
        self.need("pkg-config")
        self.shell("gcc key.c $(pkg-config --cflags --libs latent) -o key_shared\n"
                   "gcc key.c $(pkg-config --cflags --libs latent-static) -o key_static\n"
                   "gcc -static key.c $(pkg-config --static --cflags --libs latent) -o key")
        self.assert_keys()
        self.assertEqual(self.shell("./key"), KEY_OUTPUT)
        self.assertEqual("latent " + self.shell("pkg-config --modversion latent"),
                         self.shell("latent --version"))

    def test_find_package(self):
        self.shell("cmake . && cmake --build .")
        self.assert_keys()
        for program in ("demo", "demo_static"):
            self.trace(f"./{program}")
            self.assertNotIn("__patchable", self.shell(f"readelf -SW {program}"))
        self.assertNotIn("liblatent", self.shell("readelf -d demo"))


class LibraryAlone(User):
    """No library but libc can be found here, so none of the command's can be needed."""

    BARE = (QUICK, "-DCMAKE_FIND_ROOT_PATH=/nonexistent", "-DLATENT_COMMAND=OFF",
            "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY")

    def test_fetch_content(self):
        url = publish(self.dir / "origin")
        self.call("cmake", ".", f"-DGIT_URL={url}", *self.BARE,
                  "-DCMAKE_C_FLAGS=-flto")
        self.call("cmake", "--build", ".")
        for folder in ("origin", "_deps/latent-src"):
            shutil.rmtree(self.dir / folder)
        self.assert_keys()
        for program in ("./demo", "./demo_static"):
            self.assertIn("__patchable", self.shell(f"readelf -SW {program}"))
            self.latent("record", "--", program)
            self.assert_demo(self.report())

    def test_subdirectory_and_its_install_in_plain_c(self):
        self.need("pkg-config")
        self.call("cmake", ".", f"-DFOLDER={ROOT}", "-DLATENT_ARCH=generic", "-DLATENT_INSTALL=ON",
                  *self.BARE)
        self.call("cmake", "--build", ".", "--target", "key_shared", "key_static", "latent_manual")
        self.assert_keys()
        self.prefix = self.dir / "prefix"
        self.call("cmake", "--install", ".", "--prefix", self.prefix)
        self.shell("gcc key.c $(pkg-config --cflags --libs latent) -o key\n"
                   "mkdir again && cp *.c CMakeLists.txt again\n"
                   f"cmake -S again -B again -DCMAKE_PREFIX_PATH={self.prefix}\n"
                   "cmake --build again --target key_shared")
        for program in ("key_shared", "key", "again/key_shared"):
            self.assertEqual(self.shell(f"./{program}"), KEY_OUTPUT)
            self.assertNotIn("latent_key_sites", self.shell(f"readelf -SW {program}"))


if __name__ == "__main__":
    main()
