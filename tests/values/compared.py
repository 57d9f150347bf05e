"""Compares the values in a trace with those that the functions of signatures.py really had."""

import json
import re
from collections import Counter

from harness import Case, cxx
from signatures import Program


class Compared(Case):
    def compare(self, cc, flags, seed, in_cxx, functions=40, recorder=()):
        """Fails on any wrong value. Returns the share of the scalar arguments that were shown."""
        program = Program(seed, in_cxx, functions)
        source = self.write("prog.cc" if in_cxx else "prog.c", program.text)
        self.latent("cc", cxx(cc[0]) if in_cxx else cc[0], *cc[1:], "-w", "-Wno-psabi", "-g",
                    *["-std=gnu++20"] * in_cxx, *flags, source, "-latomic", "-o", "prog")
        printed = self.latent("record", "-A", "f*", "-R", "f*", *recorder, "./prog").stdout
        true = {(function, key): float(number)
                for function, key, number in re.findall(r"(?m)^(\w+) (\S+)=(\S+)$", printed)}
        shown, wrong = Counter(), []
        for line in self.latent("export", "--format", "jsonl").stdout.splitlines():
            call = json.loads(line)
            for key, value in call["values"].items():
                expected = true.get((call["name"], key.replace("return", "r")))
                if expected is not None:
                    shown[bool(re.fullmatch(r"p\d+", key))] += 1
                    if value != expected:
                        wrong.append(f"{call['name']}: {key}={value}, truly {expected}")
        self.assertEqual(wrong, [], f"{' '.join(cc)} {' '.join(flags)}, seed {seed}")
        return shown[True] / sum(bool(re.fullmatch(r"p\d+", key)) for _, key in true)
