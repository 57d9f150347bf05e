"""Programs from rustc, as they are."""

import platform
import re
from pathlib import Path

from harness import Case, main

SOURCE = Path(__file__).with_name("words.rs")
QUIET = {"RUST_BACKTRACE": "0"}
CALLS = [
    'greet(name="hello", times=3)',
    "total(first=1, numbers={length=3, 0=10, 1=20, 2=30}, last=-4)",
    'digest(bytes="wor")',
    "total(first=2, numbers={length=0}, last=0)",
    "total(first=3, numbers={length=5, 0=1, 1=2, 2=3, 3=4}, last=0)",
    'join(words={length=3, 0="a", 1="", 2="bc"})',
    "swap(left=1, right=-2, scale=0.5, twice=true)",
    'tail(text="hell")',
    "count(letter=321, letters={length=2, 0=97, 1=8364})",
    'width(text="ab", quoted=true)',
    "replace(old=4, new=9)",
    "shift(first=7, second=8)",
    "fail(depth=2)", "fail(depth=1)", "fail(depth=0)",
    'greet(name="", times=1)',
]
NAMES = ",".join(sorted({"words::" + call.split("(")[0] for call in CALLS}))


def parts(call):
    return set(re.findall(r'\w+=(?:"[^"]*"|[-.\w]+)', call))


class Rust(Case):
    def compile(self, *flags):
        self.need("rustc")
        self.call("rustc", *flags, SOURCE, "-o", "words")

    def values(self):
        self.latent("record", "-P", NAMES, "-A", NAMES, "./words", env=QUIET)
        return re.findall(r"\] +words::(\w+\(.*\))", self.latent("replay").stdout)

    def test_no_flags(self):
        self.compile()
        run = self.latent("record", "-P", "*", "./words", env=QUIET)
        self.assertEqual(run.stdout, self.call("./words", env=QUIET).stdout)
        calls = self.calls()
        self.assertEqual(calls["words::fail"], 3)
        self.assertEqual(calls["<words::Guard as core::ops::drop::Drop>::drop"], 3)
        self.assertEqual([name for name in calls if re.search(r"::h[0-9a-f]{16}|^_[RZ]", name)], [])
        self.assertEqual(self.latent("replay").stdout.count("words::fail, unwound"), 3)
        advice = self.latent("check", "./words").stdout
        self.assertIn("rustc -g", advice)
        self.assertNotIn("latent cc", advice + self.latent("record", "./words").stderr)

    def test_unoptimised_values(self):
        if platform.machine() != "x86_64":
            self.skipTest("only x86-64's stores are followed")
        self.compile("-g")
        self.assertEqual(self.values(), CALLS)
        self.assertNotIn("rustc -g", self.latent("check", "./words").stdout)

    def test_optimised_values_are_true_or_absent(self):
        self.compile("-g", "-O", "-C", "symbol-mangling-version=v0")
        found = self.values()
        self.assertEqual(len(found), len(CALLS))
        self.assertIn("numbers={length=3, 0=10, 1=20, 2=30}", found[1])
        self.assertIn('width(text="ab", quoted=true)', found)
        for call, whole in zip(found, CALLS):
            self.assertLessEqual(parts(call), parts(whole))

    def test_static_programs_are_refused(self):
        self.compile("-C", "target-feature=+crt-static")
        advice = self.latent("check", "./words", status=1).stdout
        self.assertIn("crt-static", advice)
        self.assertNotIn("latent cc", advice)


if __name__ == "__main__":
    main()
