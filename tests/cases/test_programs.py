"""Ordinary programs of the kinds that tracers break: each must run as it does untraced.

A case is a folder: main.c or main.cc, other sources linked in, and lib.c built as ./libcase.so.
Lines of its `expect`:

    exit N                  the shell-style exit status
    flags FLAG...           more compiler flags
    options OPTION...       for `latent record`
    only gcc|clang|x86_64   where the case applies
    only sites|plain        whether it is built by `latent cc` or, in test_plain.py, without
    needs HEADER            it is skipped without this
    calls NAME N            the number of calls, over all threads and processes
    maybe NAME N            the same, or none at all: the function may be left alone
    callers NAME OTHER...   NAME is called, and directly under none but these; `-` is no call
    ends NAME HOW N         so many end by return, unwind, jump or tail, or are unfinished
    deepest N               no stack is deeper
    unfinished N            at most so many calls have no end

What gcc builds is recorded once more with short calls folded, where all but `ends` must hold.
"""

import os
import platform
from collections import Counter
from pathlib import Path

import harness
from trees import read_calls

HERE = Path(__file__).resolve().parent
LINK_ONLY = ("-Wl,", "-rdynamic", "-l", "-no-pie", "-static")


class Checks(harness.Case):
    flags = os.environ.get("CASE_FLAGS", "").split()
    mode = "sites"
    folds = True
    runner = []  # what precedes the program when it runs untraced
    recorder = ["--"]  # and after the options of `latent record`

    def is_also_folded(self, name):
        return name != "step_and_unwind"  # which takes long

    def build_case(self, cc, folder, flags):
        common = [f"-I{harness.ROOT}", *(flag for flag in flags if not flag.startswith(LINK_ONLY))]
        objects = []
        for source in sorted(folder.glob("*.c*")):
            if source.name == "lib.c":
                self.build(cc, *common, "-fPIC", "-shared", source, out="libcase.so")
            else:
                objects.append(self.build(cc, *common, "-c", source, out=source.name + ".o"))
        self.build(harness.cxx(cc) if (folder / "main.cc").exists() else cc, *objects, *flags)

    def check_totals(self, expect):
        report = self.report()
        self.assertEqual(report["lost_events"], 0)
        calls = Counter()
        for function in report["functions"]:
            calls[function["name"]] += function["calls"]
        for name, count in expect("calls"):
            self.assertEqual(calls[name], int(count), f"calls of {name}")
        for name, count in expect("maybe"):
            self.assertIn(calls[name], (0, int(count)), f"calls of {name}")
        for limit, in expect("deepest"):
            self.assertLessEqual(report["max_depth"], int(limit))
        for limit, in expect("unfinished"):
            left = {row["name"]: row["unfinished"] for row in report["functions"]}
            self.assertLessEqual(
                sum(row["unfinished"] for row in report["functions"]), int(limit), left)

    def check_tree(self, expect):
        kinds = Counter((call.name, call.caller, call.end) for call in read_calls(self))
        for name, *allowed in expect("callers"):
            callers = {caller for function, caller, _ in kinds if function == name}
            self.assertTrue(callers and callers <= set(allowed), f"{name} is under {callers}")
        for name, how, count in expect("ends"):
            ends = Counter()
            for (function, _, end), number in kinds.items():
                ends[end] += number * (function == name)
            self.assertEqual(ends[how], int(count), f"{name} by {how}, of {+ends}")

    def check(self, cc, folder, expect):
        for header, in expect("needs"):
            probe = self.write("probe.cc", f"#if !__has_include(<{header}>)\n#error\n#endif\n")
            if self.call(harness.cxx(cc), "-E", probe, status=None).returncode:
                self.skipTest(f"{header} is not installed")
        self.build_case(cc, folder, sum(expect("flags"), self.flags))
        untraced = self.call(*self.runner, "./prog", status=None)
        if untraced.returncode == 77:
            self.skipTest(untraced.stderr)
        status = int(expect("exit")[0][0])
        self.assertEqual(untraced.returncode, status, f"untraced: {untraced.stderr}")
        options = sum(expect("options"), os.environ.get("CASE_OPTIONS", "").split())
        self.check_recording(options, untraced, expect)
        if self.folds and family(cc) == "gcc" and self.is_also_folded(folder.name):
            with self.subTest("folded"):
                self.check_recording(["-t", "1s", *options], untraced,
                                     lambda key: [] if key == "ends" else expect(key))

    def check_recording(self, options, untraced, expect):
        traced = self.latent("record", *options, *self.recorder, "./prog",
                             status=untraced.returncode, timeout=100)
        self.assertEqual(traced.stdout, untraced.stdout)
        self.check_totals(expect)
        if expect("callers") or expect("ends"):
            self.check_tree(expect)


class Programs(Checks):
    pass


def read_expect(folder):
    lines = [line.split() for line in (folder / "expect").read_text().splitlines() if line]
    return lambda wanted: [rest for key, *rest in lines if key == wanted]


def family(cc):
    return "clang" if "clang" in cc else "gcc"


def applies(expect, cc, cpu, mode):
    if expect("needs") and cpu != platform.machine():
        return False  # the header's library is installed for this CPU alone
    return all(where in (family(cc), cpu, mode) for where, in expect("only"))


def add_case(tests, cc, cpu, folder):
    expect = read_expect(folder)
    if applies(expect, cc, cpu, tests.mode):
        setattr(tests, f"test_{folder.name}_{family(cc)}",
                lambda self: self.check(cc, folder, expect))


for path in HERE.glob("*/expect"):
    for compiler in harness.COMPILERS:
        add_case(Programs, compiler, platform.machine(), path.parent)

if __name__ == "__main__":
    harness.main()
