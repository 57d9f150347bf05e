"""Time and memory of every reader on a trace and on one ten times as long.

The traces have 50 M and 500 M calls, which takes minutes. LATENT_BENCH_CALLS sets the smaller size.
The readers that use one core run two at a time, so their times may be a little long.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from harness import ROOT, Bench, Result

GROWTH = 10
ON_ALL_CORES = {"report": ["report"], "diff": ["diff", "calls.latent"]}
# The slowest first, so that both cores are busy to the end.
ON_ONE_CORE = {
    "replay": ["replay"],
    "export chrome": ["export", "--format", "chrome"],
    "view": ["view"],
    "export perfetto": ["export", "--format", "perfetto"],
    "graph": ["graph"],
    "graph --inverted": ["graph", "--inverted"],
    "export folded": ["export", "--format", "folded"],
    "export pprof": ["export", "--format", "pprof"],
    "info": ["info"],
}


def read(bench: Bench, words: list[str]) -> Result:
    output = [] if words == ["info"] else ["-o", "page.html" if words == ["view"] else os.devnull]
    # A child of Python starts with Python's peak memory, so GNU time does the measuring.
    result = bench.call("time", "-f", "%M", bench.latent, *words, "calls.latent", *output)
    return replace(result, peak_bytes=1024 * int(result.stderr.split()[-1]))


def read_all(bench: Bench, calls: int) -> dict[str, Result]:
    try:
        bench.call("sh", "-c", f"./generate {calls} > calls.latent")
        results = {name: read(bench, words) for name, words in ON_ALL_CORES.items()}
        with ThreadPoolExecutor(min(2, len(os.sched_getaffinity(0)))) as pool:
            runs = {name: pool.submit(read, bench, words) for name, words in ON_ONE_CORE.items()}
        return results | {name: run.result() for name, run in runs.items()}
    finally:
        (bench.dir / "calls.latent").unlink(missing_ok=True)


def run(bench: Bench) -> None:
    bench.need("time")
    few = int(os.environ.get("LATENT_BENCH_CALLS", 50_000_000))
    many = GROWTH * few
    bench.cc("generate", f"-I{ROOT}", bench.source / "generate.c",
             bench.build / "liblatent_cli.a", "-lzstd")
    small, large = read_all(bench, few), read_all(bench, many)
    for name in small:
        for calls, result in (few, small[name]), (many, large[name]):
            bench.figure(f"{name}, {calls / 1e6:g} M calls: time", result.seconds, "s")
            bench.target(f"{name}, {calls / 1e6:g} M calls: memory", result.peak_bytes / 1e6, "MB",
                         at_most=100)
        bench.target(f"{name}: time for {GROWTH} times the calls",
                     large[name].seconds / small[name].seconds, at_most=1.25 * GROWTH)
    bench.target(f"view, {many / 1e6:g} M calls: page",
                 (bench.dir / "page.html").stat().st_size / 1e6, "MB", at_most=10)
