"""Lists what the latest run of CTest skipped, and why.

usage: skips.py BUILD [--strict]

A test says what it leaves out by printing a line `skipped: REASON`. With --strict, a skip that
tests/expected-skips does not name is a failure.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

EXPECTED = Path(__file__).resolve().parents[1] / "tests" / "expected-skips"


def skips(log: str) -> Iterator[tuple[str, str]]:
    test = ""
    for name, reason in re.findall(r"(?m)^(?:\d+/\d+ Test: (.*)|skipped: (.*))$", log):
        test = name or test
        if not name:
            yield test, reason


def is_expected(test: str, reason: str) -> bool:
    rules = re.findall(r"(?m)^([^#\s]+) +(.+)$", EXPECTED.read_text())
    return any(fnmatchcase(test, tests) and fnmatchcase(reason, reasons)
               for tests, reasons in rules)


def main(build: str, *options: str) -> int:
    log = Path(build, "Testing/Temporary/LastTest.log").read_text(errors="replace")
    groups: dict[tuple[bool, str], set[str]] = defaultdict(set)
    for test, reason in skips(log):
        groups["--strict" in options and not is_expected(test, reason), reason].add(test)
    for (fails, reason), tests in sorted(groups.items()):
        print("UNEXPECTED skip" if fails else "Skipped", f"in {', '.join(sorted(tests))}: {reason}")
    if any(fails for fails, _ in groups):
        print("Install what is missing, or add the skip to tests/expected-skips.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
