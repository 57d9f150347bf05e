"""1 to 100,000 sites in one batch, against one at a time, beside a spinning thread."""

import platform

from harness import Bench, Skip

COUNTS = (1, 100, 10_000, 100_000)


def run(bench: Bench) -> None:
    if platform.machine() != "x86_64":
        raise Skip("the sites are x86-64 code")
    program = bench.cc("batches", bench.source / "batches.c", library=True)
    for count in COUNTS:
        ways = {"one batch": bench.table(program, count, "together")}
        if count > 1:
            rounds = 1 if count == COUNTS[-1] else 3
            ways["one at a time"] = bench.table(program, count, "singly", rounds=rounds)
        for way, figures in ways.items():
            name = f"{count:,} site{'s' * (count > 1)}, {way}"
            bench.figure(f"{name}: time", figures["total"].scaled(1e-3), "us")
            if way == "one batch":
                bench.figure(f"{name}: commit alone", figures["commit"].scaled(1e-3), "us")
                bench.target(f"{name}: syncs", max(figures["syncs"].values), "", at_most=3)
            else:
                bench.figure(f"{name}: syncs", figures["syncs"].median, "")
            bench.figure(f"{name}: longest pause", figures["pause"].scaled(1e-3), "us")
