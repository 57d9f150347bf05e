"""The lock prefixes follow the mode, and no update is lost, however the program is built."""

import platform
import unittest
from pathlib import Path

from harness import ROOT, Case, main
from linking import STATIC, link, variants

HERE = Path(__file__).parent
MODES = [HERE / "modes.c"]


@unittest.skipUnless(platform.machine() == "x86_64", "only x86-64 has lock prefixes")
class Locks(Case):
    def test_every_build(self):
        for command, libraries in variants():
            with self.subTest(command):
                self.call(link(self, command, MODES, libraries))

    def test_static_executable(self):
        self.call(link(self, ["gcc", "-O2", "-static"], MODES, STATIC))

    def test_address_sanitizer_wraps_pthread_create(self):
        self.call(link(self, ["gcc", "-O1", "-fsanitize=address"], MODES))

    def test_plugins(self):
        link(self, ["gcc", "-O2", "-shared", "-fPIC"], [HERE / "plugin.c"], out="plugin.so")
        self.call(link(self, ["gcc", "-O2", "-DWITH_PLUGIN"], MODES))

    def test_while_traced(self):
        self.latent("record", "--", self.build("gcc", *MODES))

    def test_plain_form(self):
        self.call(link(self, ["gcc", "-O2", "-DLATENT_FALLBACK"], MODES))

    def test_example(self):
        program = link(self, ["gcc", "-O2"], [ROOT / "examples" / "smp.c"])
        self.assertEqual(self.call(program).stdout,
                         "1000000, with the locks off\n3000000, with the locks on\n")


if __name__ == "__main__":
    main()
