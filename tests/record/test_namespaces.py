"""Libraries that dlmopen() loads are recorded, and unharmed."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from harness import BUILD, COMPILERS, LATENT, main

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "attach"))
from attaching import Attaching, changed_code  # noqa: E402

SHARED = ["-shared", "-fPIC"]
THROWER = """
    __attribute__((noipa)) static void thrower(int number) { throw number; }
    extern "C" int inner(int number) {
        try { thrower(number); } catch (int caught) { return caught + 1; }
        return 0;
    }"""


class Namespaces(Attaching):
    def build_all(self, cc, *plugin_flags):
        self.build(cc, *plugin_flags, *SHARED, HERE / "namespace_plugin.c", out="plugin.so")
        self.build(cc, *SHARED, self.write("inner.c", "int inner(int n) { return n + 1; }"),
                   out="inner.so")
        self.build(cc, HERE / "namespace_host.c")

    def record(self, rounds, *options, pause=0):
        child = self.start(LATENT, "record", "-U", "@prog", *options, "./prog",
                           stdin=subprocess.PIPE)
        time.sleep(pause)
        self.assertEqual((child.communicate("\n" * rounds)[1], child.returncode), ("", 0))
        return {row["name"]: (row["calls"], row["untimed"]) for row in self.report()["functions"]}

    def test_constructors_threads_and_reloading(self):
        for cc in COMPILERS:
            with self.subTest(cc):
                self.build_all(cc)
                self.assertEqual(self.record(3), {"set_up": (4, 0), "plug": (6, 0),
                                                  "worker": (6, 0), "inner": (6, 0)})

    def test_plain_sections_before_their_relocation(self):
        self.build_all("gcc")
        for linker in filter(shutil.which, ("ld.bfd", "ld.lld")):
            with self.subTest(linker):
                self.call("gcc", f"-fuse-ld={linker[3:]}", "-fpatchable-function-entry=5", *SHARED,
                          HERE / "namespace_plugin.c", "-o", "plugin.so")
                self.assertEqual(self.record(2), {"set_up": (3, 0), "plug": (4, 0),
                                                  "worker": (4, 0), "inner": (4, 0)})

    def test_libraries_without_sites(self):
        self.build_all("gcc")
        self.call("gcc", *SHARED, HERE / "namespace_plugin.c", "-o", "plugin.so")
        self.assertEqual(self.record(2, "-P", "set_up@plugin,plug@plugin,pthread_key_create@libc"),
                         {"set_up": (3, 0), "plug": (4, 0), "pthread_key_create": (3, 0)})

    def test_exceptions(self):
        self.build_all("gcc")
        self.build("gcc", *SHARED, self.write("inner.cc", THROWER), out="inner.so")
        self.assertEqual(self.record(1)["thrower"][0], 2)
        self.assertFalse(any(row["unfinished"] for row in self.report()["functions"]))

    def test_unwinder_that_sees_only_its_namespace(self):
        unwinder = next(Path("/usr/lib").glob("*/libunwind.so.8"), None)
        if not unwinder:
            self.skipTest("the nongnu unwinder is not installed")
        self.build_all("gcc", "-Wl,--no-as-needed", unwinder)
        self.build("gcc", *SHARED, self.write("inner.cc", THROWER), out="inner.so")
        self.assertEqual(self.record(1)["thrower"], (2, 2))

    def test_namespace_with_its_own_runtime(self):
        self.build_all("gcc", "-Wl,--no-as-needed", BUILD / "liblatent.so", f"-Wl,-rpath,{BUILD}")
        self.assertEqual(self.record(1)["plug"], (2, 0))
        # The second runtime is not taken for an exec, which would end the first one's threads.
        self.assertEqual(self.record(2, pause=0.3)["plug"], (4, 0))

    def test_attaching(self):
        self.build_all("gcc")
        service = self.serve("./prog")
        for _ in range(2):
            recorder = self.start(LATENT, "record", "-p", service.pid, "-P", "plug,set_up")
            self.until(lambda: any("plugin" in name for name in changed_code(service.pid)),
                       "the plugin was patched")
            self.until(lambda: self.ask(service) and (self.dir / "trace.latent").exists(),
                       "events arrived")
            # A load does not wait for a recorder that is short of CPU time.
            self.until(lambda: self.ask(service) and self.calls()["set_up"], "a load was in time")
            self.stop_recorder(recorder)
            calls = self.calls()
            self.assertGreater(calls["plug"], calls["set_up"])
            self.assertGreater(calls["set_up"], 0)
            self.assertEqual(changed_code(service.pid), set())
            (self.dir / "trace.latent").unlink()
        self.check_clean_end(service)


if __name__ == "__main__":
    main()
