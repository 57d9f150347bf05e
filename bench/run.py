"""Runs the benchmarks, prints one table and writes BUILD/bench.json."""

import argparse
import json
import os
import platform
import re
import runpy
import subprocess
import sys
import time
import traceback
from collections.abc import Container
from dataclasses import asdict
from pathlib import Path

from harness import ROOT, Bench, Failure, Figure, Skip


# By vendor and family: each kind of CPU, and its models.
KINDS: dict[tuple[str, int], dict[str, Container[int]]] = {
    ("AuthenticAMD", 0x17): {"Zen": range(0x30), "Zen 2": range(0x30, 0x100)},
    ("AuthenticAMD", 0x19): {"Zen 3": [*range(0x10), *range(0x20, 0x60)], "Zen 4": range(0x100)},
    ("AuthenticAMD", 0x1a): {"Zen 5": range(0x50)},
    ("GenuineIntel", 6): {"Skylake": [0x55], "Ice Lake": [0x6a, 0x6c], "Sapphire Rapids": [0x8f],
                          "Emerald Rapids": [0xcf]},
}


def machine() -> dict[str, object]:
    """A virtual machine's CPU has a vague name, so its kind is told by its numbers."""
    info = dict(re.findall(r"(?m)^(\w[\w ]*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text()))
    name = info.get("model name", platform.machine())
    kinds = KINDS.get((info.get("vendor_id", ""), int(info.get("cpu family", 0))), {})
    kind = next((kind for kind, models in kinds.items() if int(info["model"]) in models), name)
    return {"cpu": name, "kind": kind, "cores": len(os.sched_getaffinity(0)),
            "kernel": platform.release()}


def commit() -> str:
    try:
        return subprocess.run(["git", "rev-parse", "--short", "HEAD"], cwd=ROOT, check=True,
                              capture_output=True, text=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def row(figure: Figure) -> list[str]:
    bounds = [f"{sign} {number(bound)}" for sign, bound
              in ((">=", figure.at_least), ("<=", figure.at_most)) if bound is not None]
    return [figure.benchmark, figure.name, number(figure.value), figure.unit,
            "" if figure.spread is None else f"{figure.spread:.1%}", ", ".join(bounds),
            {None: "", True: "met", False: "MISSED"}[figure.met]]


def print_table(figures: list[Figure]) -> None:
    rows = [["benchmark", "figure", "median", "", "spread", "target", ""], *map(row, figures)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for cells in rows:
        print("  ".join(f"{cell:{side}{width}}"
                        for cell, side, width in zip(cells, "<<><><<", widths)).rstrip())


def parse_arguments() -> argparse.Namespace:
    known = sorted(path.parent.name for path in (ROOT / "bench").glob("*/bench.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--strict", action="store_true", help="fail if a target is missed")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(known)}")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in known:
            parser.error(f"there is no benchmark '{name}'; choose from {', '.join(known)}")
    if not (arguments.build / "liblatent.so").exists():
        parser.error(f"latent is not built in {arguments.build}; run `make` first")
    arguments.names = arguments.names or known
    return arguments


def main() -> int:
    arguments = parse_arguments()
    figures: list[Figure] = []
    skipped: dict[str, str] = {}
    failed: dict[str, str] = {}
    for name in arguments.names:
        print(f"running {name}", end="", file=sys.stderr, flush=True)
        start = time.monotonic()
        bench = Bench(name, arguments.build)
        try:
            runpy.run_path(str(bench.source / "bench.py"))["run"](bench)
        except Skip as reason:
            skipped[name] = str(reason)
        except Failure as reason:
            failed[name] = str(reason)
        except Exception:  # One broken benchmark must not cost the others' figures.
            failed[name] = traceback.format_exc()
        figures += bench.figures
        print(f": {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)

    print_table(figures)
    for verdict, reasons in (("skipped", skipped), ("FAILED", failed)):
        for name, why in reasons.items():
            print(f"{name} {verdict}: {why}")
    report = {"machine": machine(), "commit": commit(),
              "date": time.strftime("%Y-%m-%d %H:%M", time.gmtime()),
              "skipped": skipped, "failed": failed,
              "figures": [{**asdict(figure), "met": figure.met} for figure in figures]}
    (arguments.build / "bench.json").write_text(json.dumps(report, indent=1) + "\n")
    missed = any(figure.met is False for figure in figures)
    return 1 if failed or (missed and arguments.strict) else 0


if __name__ == "__main__":
    sys.exit(main())
