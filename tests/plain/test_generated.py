"""However a function begins, it is traced exactly or left alone, and its results do not change."""

import json
import os
from collections import Counter
from pathlib import Path

import emulated
import entries
import harness
from cross import AARCH64

HERE = Path(__file__).resolve().parent
SEEDS = range(int(os.environ.get("SEEDS", "2")))
COUNT = 1500


class Generated(harness.Case):
    def check(self, cpu, seed, compiler, runner=(), recorder=("--",)):
        program = entries.generate(cpu, seed, COUNT)
        self.call(*compiler, "-O2", HERE / "driver.c", self.write("entries.s", program.text),
                  "-o", "prog")
        untraced = self.call(*runner, "./prog").stdout
        traced = self.latent("record", "-P", "*@prog", *recorder, "./prog")
        self.assertEqual(traced.stdout, untraced, f"seed {seed}")
        self.assertNotIn("sites were left alone", traced.stderr)
        listed = json.loads(self.latent("list", "--format", "json", "prog").stdout)["items"]
        reasons = {row["name"]: row["remark"] for row in listed if row["state"] == "never"}
        calls = self.calls()
        for name in program.functions:
            self.assertEqual(calls[name], 0 if name in reasons else 6, f"seed {seed}, {name}")
        self.assertEqual({name: reasons[name] for name in program.simple & set(reasons)}, {})
        self.assertLess(len(reasons), COUNT / 3)
        return Counter(reasons.values())

    def test_x86_64(self):
        if os.uname().machine != "x86_64":
            self.skipTest("this is not x86-64")
        for seed in SEEDS:
            reasons = self.check(entries.X86, seed, ["gcc", *["-no-pie"] * (seed % 2)])
            self.assertGreaterEqual(len(reasons), 6, reasons)

    def test_aarch64(self):
        AARCH64.build(self)
        for seed in SEEDS:
            reasons = self.check(entries.Aarch64, seed, AARCH64.gcc, emulated.emulator(),
                                 emulated.recorder())
            self.assertGreaterEqual(len(reasons), 3, reasons)


if __name__ == "__main__":
    harness.main()
