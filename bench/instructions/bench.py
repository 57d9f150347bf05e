"""What a site costs in each of its spellings, and what the lock prefix costs."""

import platform

from harness import Bench, Skip


def run(bench: Bench) -> None:
    if platform.machine() != "x86_64":
        raise Skip("these are x86-64 instructions")
    times = bench.table(bench.cc("forms", bench.source / "forms.c", library=True), rounds=11)
    for name, sample in times.items():
        bench.figure(name, sample, "ns")
    bench.figure("lock against ds", times["add with lock"] / times["add with ds"], "x")
