"""Runs clang-tidy on every C and C++ file, once each.

usage: tidy.py BUILD JOBS [FILE...]

A file that CMake builds is checked with its own flags. The rest are programs that tests and
benchmarks build as they run, and sources for other CPUs.
"""

import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The flags that decide what a file means. Others may be gcc's own.
MEANINGFUL = re.compile(r"-(I|idirafter|D|U|std=|m(avx|sse|general)|fexceptions|fno-builtin)")
# Exploring further finds next to nothing, and takes most of the time.
BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=30000"]


def known_flags(build: Path) -> dict[Path, list[str]]:
    flags: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        path = Path(entry["file"]).resolve()  # CMake keeps the symbolic links that ROOT is rid of
        flags.setdefault(path, [word for word in words if MEANINGFUL.match(word)])
    return flags


def guessed_flags(path: Path) -> list[str]:
    arch = re.search(r"/arch/(\w+)/", str(path))
    cpu = arch[1] if arch else "x86_64"
    flags = ["-D_GNU_SOURCE", "-std=gnu++17" if path.suffix == ".cc" else "-std=gnu11"]
    flags += [f"-I{ROOT / folder}"
              for folder in (".", "include", "tests/support", "src", f"src/arch/{cpu}",
                             "src/arch/generic", f"cli/attach/arch/{cpu}")]
    return flags + (["--target=aarch64-linux-gnu"] if cpu == "aarch64" else [])


def main() -> int:
    flags = known_flags(Path(sys.argv[1]))
    names = sys.argv[3:] or subprocess.check_output(
        ["git", "ls-files", "*.c", "*.cc"], cwd=ROOT, text=True).splitlines()

    def check(name: str) -> bool:
        path = ROOT / name
        # clang cannot parse a GNU C nested function, so a file that has one says so.
        if "clang-tidy: skip" in path.read_text():
            return True
        result = subprocess.run(
            ["clang-tidy", "--quiet", str(path), "--", *BUDGET,
             *(flags.get(path) or guessed_flags(path))],
            capture_output=True, text=True, check=False)
        if result.returncode:
            print(result.stdout or result.stderr, flush=True)
        return not result.returncode

    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        return 0 if all(list(pool.map(check, names))) else 1


if __name__ == "__main__":
    sys.exit(main())
