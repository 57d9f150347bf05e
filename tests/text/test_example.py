"""The example of docs/text.md, with either protocol."""

import platform
import unittest

from harness import ROOT, Case, main
from linking import link


@unittest.skipUnless(platform.machine() in ("x86_64", "aarch64"), "the example holds assembly")
class Example(Case):
    def test_example(self):
        program = link(self, ["gcc", "-O2"], [ROOT / "examples" / "text.c"])
        for protocol in ("auto", "breakpoint"):
            result = self.call(program, env={"LATENT_PROTOCOL": protocol})
            self.assertEqual(result.stdout, "patched: 42\nrestored: 1\n")


if __name__ == "__main__":
    main()
