"""Time and memory of every reader on a trace and on one ten times as long.

The traces have 50 M and 500 M calls, which takes minutes. LATENT_BENCH_CALLS sets the smaller size.
"""

import os
from dataclasses import replace

from harness import ROOT, Bench, Result

GROWTH = 10
READERS = {
    "report": ["report"],
    "info": ["info"],
    "replay": ["replay"],
    "graph": ["graph"],
    "graph --inverted": ["graph", "--inverted"],
    "diff": ["diff", "calls.latent"],
    "view": ["view"],
    **{f"export {name}": ["export", "--format", name]
       for name in ("perfetto", "chrome", "folded", "pprof")},
}


def read_all(bench: Bench, calls: int) -> dict[str, Result]:
    trace = bench.dir / "calls.latent"
    results = {}
    try:
        bench.call("sh", "-c", f"./generate {calls} > {trace.name}")
        for name, words in READERS.items():
            output = [] if name == "info" else ["-o", "page.html" if name == "view" else os.devnull]
            # A child of Python starts with Python's peak memory, so GNU time does the measuring.
            result = bench.call("time", "-f", "%M", bench.latent, *words, trace.name, *output)
            results[name] = replace(result, peak_bytes=1024 * int(result.stderr.split()[-1]))
    finally:
        trace.unlink(missing_ok=True)
    return results


def run(bench: Bench) -> None:
    bench.need("time")
    few = int(os.environ.get("LATENT_BENCH_CALLS", 50_000_000))
    many = GROWTH * few
    bench.cc("generate", f"-I{ROOT}", bench.source / "generate.c",
             bench.build / "liblatent_cli.a", "-lzstd")
    small, large = read_all(bench, few), read_all(bench, many)
    for name in READERS:
        for calls, result in (few, small[name]), (many, large[name]):
            bench.figure(f"{name}, {calls / 1e6:g} M calls: time", result.seconds, "s")
            bench.target(f"{name}, {calls / 1e6:g} M calls: memory", result.peak_bytes / 1e6, "MB",
                         at_most=100)
        bench.target(f"{name}: time for {GROWTH} times the calls",
                     large[name].seconds / small[name].seconds, at_most=1.25 * GROWTH)
    bench.target(f"view, {many / 1e6:g} M calls: page",
                 (bench.dir / "page.html").stat().st_size / 1e6, "MB", at_most=10)
