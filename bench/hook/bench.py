"""A call's cost by the number of hooks on its function and on another, beside XRay's handler."""

import shutil

from harness import CLANG, Bench

COUNTS = (0, 1, 2, 10, 100)
BOUNDS = {("fast", 1): 2.5, ("safe", 1): 6, ("fast", 2): 8, ("safe", 2): 8,
          ("fast", 100): 200, ("safe", 100): 200}


def run(bench: Bench) -> None:
    times = bench.table(bench.cc("calls", bench.source / "calls.c", sites=True, library=True),
                        rounds=21)
    unhooked = times["safe 0 0"]
    for form in ("fast", "safe"):
        for on in COUNTS:
            for off in COUNTS:
                bench.figure(f"{form}, {on} relevant, {off} irrelevant",
                             times[f"{form} {on} {off}"], "ns")
    bench.figure("safe, one hook on entry and exit", times["exit 1 0"], "ns")
    bench.figure("full, one hook", times["full 1 0"], "ns")

    compiler = CLANG.replace("clang", "clang++")
    if shutil.which(compiler):
        xray = bench.cc("xray", "-fxray-instrument", "-fxray-instruction-threshold=1",
                        bench.source / "xray.cc", compiler=compiler)
        bench.figure("XRay, an empty handler on entry and exit",
                     bench.compare({"xray": bench.printed(xray)})["xray"], "ns")

    for (form, on), bound in BOUNDS.items():
        bench.target(f"{on} {form} against unhooked", times[f"{form} {on} 0"] / unhooked,
                     at_most=bound)
    for on in (0, 1):
        bench.target(f"{on} relevant: 100 irrelevant against none",
                     times[f"safe {on} 100"] / times[f"safe {on} 0"], at_most=1.05)
