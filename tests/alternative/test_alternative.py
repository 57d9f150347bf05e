"""Alternatives follow the CPU's features, and the override, however the program is built."""

import platform
import unittest
from pathlib import Path

from harness import COMPILERS, LATENT, ROOT, Case, main
from linking import link, variants

SOURCES = [Path(__file__).with_name(name) for name in ("choices.c", "other.c")]
CHOICES = {
    "-all": "1 1 0 0 1\n",
    "-all,+erms": "2 2 80 1 1\n",
    "+erms,+adx,+fsrm": "3 3 80 1 0\n",
    "-erms,+adx,-fsrm": "3 3 0 0 1\n",
}


@unittest.skipUnless(platform.machine() == "x86_64", "the programs hold x86-64 assembly")
class Alternatives(Case):
    def choices(self, features, *command, **env):
        return self.call(*command, env={"LATENT_CPU_FEATURES": features, **env})

    def test_every_build(self):
        for command, libraries in variants():
            with self.subTest(command):
                program = link(self, command, SOURCES, libraries)
                for features, expected in CHOICES.items():
                    self.assertEqual(self.choices(features, program).stdout, expected)

    def test_plugin_is_patched_before_its_constructor_each_time(self):
        program = link(self, ["gcc", "-O2"], SOURCES)
        plugin = link(self, ["gcc", "-O2", "-DPLUGIN", "-shared", "-fPIC"], SOURCES, out="p.so")
        for features, expected in CHOICES.items():
            self.assertEqual(self.choices(features, program, plugin).stdout, expected * 3)

        result = self.choices("-all,erms,+erm", program, LATENT_DEBUG="1")
        self.assertEqual(result.stdout, CHOICES["-all"])
        self.assertEqual(result.stderr.count("LATENT_CPU_FEATURES: ignoring"), 2)

    def test_while_traced(self):
        result = self.choices("-all,+erms", LATENT, "record", "--", self.build("gcc", *SOURCES))
        self.assertEqual(result.stdout, CHOICES["-all,+erms"])

    def test_a_site_that_is_too_long_keeps_its_default(self):
        source = SOURCES[0].with_name("long.c")
        for cc in COMPILERS:
            result = self.choices("+erms", link(self, [cc], [source]), LATENT_DEBUG="1")
            self.assertEqual(result.stdout, "512 0\n")
            self.assertIn("over 1024 bytes long", result.stderr)

    def test_a_site_with_a_breakpoint_keeps_its_default(self):
        self.need("gdb")
        program = link(self, ["gcc", "-O2", "-g", "-fcf-protection=none"], SOURCES)
        result = self.choices("-all,+erms", "gdb", "-batch", "-nx", "-ex", "break *other_file",
                              "-ex", "run", "-ex", "stepi", "-ex", "print $eax", program)
        self.assertIn("$1 = 1\n", result.stdout)

    def test_plain_form_keeps_the_default_instructions(self):
        program = link(self, ["gcc", "-O2", "-DLATENT_FALLBACK"], SOURCES)
        self.assertEqual(self.choices("+erms,+adx", program).stdout, "1 3 0 0 0\n")

    def test_example(self):
        program = link(self, ["gcc", "-O2"], [ROOT / "examples" / "alternative.c"])
        self.assertEqual(self.choices("-all", program).stdout, "32 bits, counted by a loop\n")
        if " popcnt" in Path("/proc/cpuinfo").read_text():
            self.assertEqual(self.call(program).stdout, "32 bits, counted by popcnt\n")


if __name__ == "__main__":
    main()
