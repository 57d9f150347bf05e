"""What the test scripts share: the built files, the compilers and a scratch folder per test."""

import functools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SUPPORT = ROOT / "tests" / "support"
BUILD = Path(os.environ.get("LATENT_BUILD", ROOT / "build")).resolve()
LATENT = str(BUILD / "latent")
CLANG = next((name for name in ("clang-19", "clang") if shutil.which(name)), None)
# `make test-toolchains` puts other compilers first on PATH, and says which of them to try.
COMPILERS = os.environ.get("LATENT_COMPILERS", f"gcc {CLANG or ''}").split()
CLANG = next((name for name in COMPILERS if "clang" in name), CLANG)
SPLIT_LIBC = ["-ldl", "-lrt"]  # before glibc 2.34; since then they are empty


def note_skip(reason):
    """Says that something is left out, for scripts/skips.py. The test goes on."""
    first_line = reason.strip().removeprefix("skipped: ").partition("\n")[0]
    print(f"\nskipped: {first_line or 'no reason was given'}", file=sys.stderr, flush=True)


def have(program):
    """Whether a program that only widens a test is installed. If not, that counts as a skip."""
    if not shutil.which(program):
        note_skip(f"{program} is not installed")
        return False
    return True


@functools.cache
def links_with(cc, linker):
    """As have(), for the linker that -fuse-ld names."""
    asked = subprocess.run([cc, f"-fuse-ld={linker}", "-Wl,--version"], capture_output=True)
    if asked.returncode:
        note_skip(f"{cc} cannot use ld.{linker}")
    return not asked.returncode


def system_library(pattern):
    """A file under /usr/lib, or None. A package that is half installed leaves dangling links."""
    return next((path for path in sorted(Path("/usr/lib").glob(pattern)) if path.exists()), None)


def cxx(cc):
    """The C++ driver that goes with a C compiler."""
    return cc.replace("gcc", "g++").replace("clang", "clang++")


class Case(unittest.TestCase):
    """A test that works in a folder of its own, self.dir."""

    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(prefix="latent-test-"))
        self.addCleanup(shutil.rmtree, self.dir, ignore_errors=True)

    def need(self, *programs):
        for program in programs:
            if not program or not shutil.which(program):
                self.skipTest(f"{program or 'clang'} is not installed")

    def need_flags(self, *command):
        """Skips unless the compiler that begins the command takes the rest of it."""
        self.need(command[0])
        if self.call(*command, "-fsyntax-only", "-xc", os.devnull, status=None).returncode:
            self.skipTest(f"the compiler is too old for: {' '.join(command)}")

    def write(self, name, text):
        (self.dir / name).write_text(text)
        return name

    def start(self, *command, env=None, **options):
        """Starts a command in its own process group, which ends with the test."""
        for stream in ("stdout", "stderr"):
            options.setdefault(stream, subprocess.PIPE)
        options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("cwd", self.dir)
        child = subprocess.Popen(
            [str(word) for word in command], env={**os.environ, **(env or {})},
            text=True, errors="replace", start_new_session=True, **options)
        self.addCleanup(end, child)
        return child

    def call(self, *command, status=0, timeout=300, **options):
        """Runs a command and checks its shell-style exit status, unless that is None."""
        child = self.start(*command, **options)
        out, err = child.communicate(timeout=timeout)
        code = 128 - child.returncode if child.returncode < 0 else child.returncode
        for reason in re.findall(r"(?m)^skipped: .*", err or ""):
            note_skip(reason)
        if status is not None:
            self.assertEqual(code, status, f"{' '.join(child.args)}\n{(out or '')[-2000:]}{err}")
        return subprocess.CompletedProcess(child.args, code, out, err)

    def until(self, condition, what="the condition held"):
        deadline = time.monotonic() + 120
        while not condition():
            self.assertLess(time.monotonic(), deadline, f"waited in vain until {what}")
            time.sleep(0.005)

    def latent(self, *arguments, **options):
        return self.call(LATENT, *arguments, **options)

    def build(self, cc, *arguments, out="prog"):
        """Builds with `latent cc`; the sources can include check.h."""
        if any(str(word).endswith(".cc") for word in arguments) and "++" not in cc:
            cc = cxx(cc)
        self.latent("cc", cc, "-O2", "-pthread", "-D_GNU_SOURCE", f"-I{SUPPORT}", *arguments,
                    *([] if {"-c", "-S"} & set(arguments) else SPLIT_LIBC), "-o", out)
        return f"./{out}"

    def report(self, *arguments):
        return json.loads(self.latent("report", "--format", "json", *arguments).stdout)

    def calls(self, *arguments):
        """The number of calls by function name."""
        counts = Counter()
        for function in self.report(*arguments)["functions"]:
            counts[function["name"]] += function["calls"]
        return counts


def end(child):
    if child.poll() is None:
        os.killpg(child.pid, signal.SIGKILL)
    with child:
        pass


def main():
    """Runs the script's tests. Exits 77, which CTest shows as a skip, if all were skipped."""
    result = unittest.main(exit=False, verbosity=2).result
    for _, reason in result.skipped:
        note_skip(reason)
    if not CLANG:
        note_skip("clang is not installed, so gcc alone was used")
    if not result.wasSuccessful() or not (result.testsRun or result.skipped):
        sys.exit(1)
    sys.exit(77 if len(result.skipped) >= result.testsRun else 0)
