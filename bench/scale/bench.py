"""Whether recording and reporting grow linearly, at ten times the usual size."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from harness import CLANG, Bench, Failure, Word

FUNCTIONS = 50_000
PLUGIN_FUNCTIONS = 250
THREAD_CALLS = 5000
# Ten times the size, and a little more for caches that no longer hold it.
LINEAR = 13


def functions(bench: Bench, count: int) -> Path:
    """An object whose constructor calls each of its functions. Copies of it link together."""
    source = bench.dir / f"functions{count}.c"
    if not source.exists():
        source.write_text(
            "".join(f"static long f{i}(long x) {{ return x + {i}; }}\n" for i in range(count))
            + "static long (*const all[])(long) = {"
            + ",".join(f"f{i}" for i in range(count))
            + "};\n"
            + "__attribute__((constructor)) static void call_all(void)\n"
            + f"{{ for (int i = 0; i < {count}; i++) all[i](i); }}\n"
        )
    return bench.cc(f"functions{count}.o", "-O0", "-fPIC", "-c", source, compiler=CLANG, sites=True)


def grow(bench: Bench, what: str, calls: int, small: Sequence[Word], large: Sequence[Word]) -> None:
    """`calls` is the least that the smaller run must record."""
    sizes = {"small": small, "large": large}
    record = bench.compare(
        {
            size: bench.seconds(bench.latent, "record", "-o", size, *command)
            for size, command in sizes.items()
        },
        rounds=3,
    )
    report = bench.compare(
        {size: bench.seconds(bench.latent, "report", size) for size in sizes}, rounds=3
    )
    info = json.loads(bench.call(bench.latent, "info", "--format", "json", "large").stdout)
    if info["calls"] < 10 * calls or info["lost_events"] or info["untimed"]:
        raise Failure(f"the trace of {what} is not whole: {info['calls']} calls, {info['notes']}")
    for name, seconds in (("record", record), ("report", report)):
        bench.figure(f"{name} {what}", seconds["large"].scaled(1e3), "ms")
        bench.target(
            f"{name} {what} / a tenth", seconds["large"] / seconds["small"], at_most=LINEAR
        )


def run(bench: Bench) -> None:
    main = bench.source / "spread.c"
    # Ten copies in both, since a report does more for a function that has namesakes.
    small, large = (
        bench.cc(f"many{count}", main, *[functions(bench, count)] * 10, compiler=CLANG, sites=True)
        for count in (FUNCTIONS // 10, FUNCTIONS)
    )
    grow(bench, "500,000 functions", FUNCTIONS, [small], [large])

    spread = bench.cc("spread", main, sites=True)
    grow(bench, "1,000 threads", 100 * THREAD_CALLS, [spread, 100], [spread, 1000])

    plugin = bench.cc(
        "plugin.so", "-shared", functions(bench, PLUGIN_FUNCTIONS), compiler=CLANG, sites=True
    )
    plugins = [shutil.copy(plugin, bench.dir / f"plugin{i}.so") for i in range(200)]
    grow(
        bench,
        "200 modules",
        20 * PLUGIN_FUNCTIONS,
        [spread, 0, *plugins[:20]],
        [spread, 0, *plugins],
    )
