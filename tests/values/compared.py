"""Compares the values in a trace with those that the functions of signatures.py really had."""

import json
import re

from harness import Case, cxx
from signatures import Program


class Compared(Case):
    def compare(self, cc, flags, seed, in_cxx, functions=40, recorder=()):
        """Fails on any wrong value. Returns the share that was shown of the scalars in use."""
        program = Program(seed, in_cxx, functions)
        source = self.write("prog.cc" if in_cxx else "prog.c", program.text)
        self.latent("cc", cxx(cc[0]) if in_cxx else cc[0], *cc[1:], "-w", "-Wno-psabi", "-g",
                    *["-std=gnu++20"] * in_cxx, *flags, source, "-latomic", "-o", "prog")
        printed = self.latent("record", "-A", "f*", "-R", "f*", *recorder, "./prog").stdout
        true = {(function, key): float(number)
                for function, key, number in re.findall(r"(?m)^(\w+) (\S+)=(\S+)$", printed)}
        shown, wrong = set(), []
        for line in self.latent("export", "--format", "jsonl").stdout.splitlines():
            call = json.loads(line)
            for key, value in call["values"].items():
                expected = true.get((call["name"], key.replace("return", "r")))
                if expected is not None:
                    shown.add((call["name"], key))
                    if value != expected:
                        wrong.append(f"{call['name']}: {key}={value}, truly {expected}")
        self.assertEqual(wrong, [], f"{' '.join(cc)} {' '.join(flags)}, seed {seed}")
        scalars = {each for each in true if re.fullmatch(r"p\d+", each[1])} - program.unused
        if "clang" in cc[0] and "-O0" not in flags:  # it drops some, and then none is certain
            scalars = {each for each in scalars if each[0] not in program.static}
        return len(shown & scalars) / len(scalars)
