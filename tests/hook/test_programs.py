"""Hooks in programs built with `latent cc`: plugins, preloading, the recorder, the examples."""

import platform
import subprocess
import unittest

from harness import BUILD, CLANG, COMPILERS, ROOT, Case, main
from linking import link

HERE = ROOT / "tests" / "hook"
EXAMPLES = ROOT / "examples"
SHARED = ("-shared", "-fPIC")
PLAIN = ("-O2", "-fpatchable-function-entry=5", f"-I{ROOT / 'tests' / 'support'}")


@unittest.skipUnless(platform.machine() in ("x86_64", "aarch64"), "no hooks on this CPU")
class Programs(Case):
    def test_leaving_callbacks(self):
        self.call(self.build("gcc", HERE / "leave.cc"))

    def test_frames_with_the_last_compiler_and_landing_pads(self):
        pads = "-fcf-protection" if platform.machine() == "x86_64" else "-mbranch-protection=bti"
        self.call(self.build(COMPILERS[-1], pads, HERE / "frame.c"))

    def test_readers_of_the_return_address_in_a_plain_build(self):
        for cc in COMPILERS:
            for flags in ([], ["-fno-omit-frame-pointer"], ["-fno-asynchronous-unwind-tables"]):
                with self.subTest(cc=cc, flags=flags):
                    self.call(link(self, [cc, *PLAIN, *flags], [HERE / "readers.c"]))

    def test_frames_under_link_time_optimisation(self):
        self.need(CLANG, "ld.lld")
        self.call(self.build(CLANG, "-flto", "-fuse-ld=lld", HERE / "frame.c"))

    @unittest.skipUnless(platform.machine() == "x86_64", "these are x86 processors")
    def test_registers_on_older_processors(self):
        self.need("qemu-x86_64")
        program = BUILD / "tests" / "hook" / "test-hook-registers"
        for cpu in ("Nehalem", "Haswell"):
            self.call("qemu-x86_64", "-cpu", cpu, program)

    @unittest.skipUnless(platform.machine() == "x86_64", "only there do sites get their own code")
    def test_code_of_a_site(self):
        source = HERE / "arch" / "x86_64" / "own_code.c"
        program = self.build("gcc", source)
        self.call(program, self.build("gcc", *SHARED, source, out="libown.so"))
        self.call(program, "mdwe")
        child = self.start(program, "wait", stdin=subprocess.PIPE)
        self.assertEqual(child.stdout.readline(), "waiting\n")
        self.latent("record", "-p", child.pid, "--duration", "10ms")
        self.assertIn("wait_in_callback", self.latent("replay").stdout)
        registers = self.build("gcc", source.with_name("registers.c"), out="registers")
        self.call(registers)
        self.need("qemu-x86_64")
        self.call("qemu-x86_64", "-cpu", "Nehalem", registers)

    def test_modules(self):
        host = self.build("gcc", HERE / "modules.c")
        for plain in (False, True):
            with self.subTest(plain=plain):
                if plain:
                    self.call("gcc", *PLAIN, *SHARED, HERE / "plugin.c", "-o", "libplugin.so")
                else:
                    self.build("gcc", *SHARED, HERE / "plugin.c", out="libplugin.so")
                self.call("strip", "libplugin.so", "-o", "libstripped.so")
                done = self.call(host, "./libplugin.so", "./libstripped.so",
                                 env={"LATENT_DEBUG": "1"})
                self.assertIn("libstripped.so is stripped", done.stderr)

    def test_with_the_recorder(self):
        program = self.build("gcc", HERE / "recorded.c")
        self.call(program)
        self.latent("record", "--", program)
        functions = {function["name"]: function for function in self.report()["functions"]}
        for name, calls in dict(run=5, leaf=500, ping=5005, pong=5000, who_calls=5).items():
            self.assertEqual((functions[name]["calls"], functions[name]["unfinished"]), (calls, 0))

    def test_latency_example(self):
        rows = self.call(self.build("gcc", EXAMPLES / "hook_latency.c")).stdout.splitlines()
        self.assertEqual(sum(int(row.split()[-1]) for row in rows), 1000)

    def test_injector_example(self):
        library = self.build("gcc", *SHARED, EXAMPLES / "hook_inject.c", out="inject.so")
        self.call("gcc", *PLAIN, HERE / "victim.c", "-o", "plain")
        program = self.build("gcc", HERE / "victim.c")
        env = {"FAIL_PATTERN": "save_*", "FAIL_EVERY": "3", "LATENT_DEBUG": "1"}
        for done in (self.call(program, env={**env, "LD_PRELOAD": library}),
                     self.call("./plain", env={**env, "LD_PRELOAD": library}),
                     self.call(program, library, env=env)):
            self.assertEqual(done.stdout, "1 2 -1:EIO 4 5 -1:EIO ")

        if platform.machine() == "x86_64":
            done = self.call("./plain", library, env=env)
            self.assertEqual(done.stdout, "1 2 3 4 5 6 ")
            self.assertIn("five one-byte NOPs", done.stderr)

    def test_fix_example(self):
        fix = self.build("gcc", *SHARED, "-Wl,-z,nodelete", EXAMPLES / "hook_fix.c", out="fix.so")
        program = self.build("gcc", EXAMPLES / "hook_fix_calendar.c")
        self.assertEqual(self.call(program, fix).stdout.splitlines(), [
            "February 2096: 29 days, February 2100: 29 days",
            "February 2096: 29 days, February 2100: 28 days"])


if __name__ == "__main__":
    main()
