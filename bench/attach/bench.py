"""Turning on 50,000 functions: at start-up beside XRay, and in a running process."""

import json
import re
import subprocess
import time
from pathlib import Path

from harness import CLANG, Bench, Failure, Sample

FUNCTIONS = 50_000
UNITS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}


def generate(bench: Bench, count: int) -> Path:
    path = bench.dir / f"functions{count}.c"
    if not path.exists():
        path.write_text(
            "".join(f"long f{i}(long x) {{ return x * {i} + 1; }}\n" for i in range(count))
        )
    return path


def turn_on_ms(bench: Bench, program: Path) -> float:
    """From the runtime's first look at the site table to the end of the batch."""
    said = bench.call(bench.latent, "record", "-v", program).stderr
    found = re.search(r"sites in ([\d.]+) (\w+) with (\d+) core", said)
    if not found or int(found[3]) > 3:
        raise Failure(f"not one batch: {said}")
    return float(found[1]) * UNITS[found[2]]


def attach(bench: Bench, program: Path, record: bool) -> tuple[float, float]:
    """Milliseconds from the command's start to the first event, and the longest pause."""
    done = bench.dir / "done"
    done.unlink(missing_ok=True)
    with subprocess.Popen([program, "spin", done], stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout
        child.stdout.readline()
        start = time.monotonic_ns()
        try:
            if record:
                bench.call(bench.latent, "record", "-p", child.pid, "--duration", "10ms")
            else:
                time.sleep(0.06)
        finally:
            done.touch()
        pause = float(child.stdout.readline()) * 1e3
    if not record:
        return 0, pause
    first = json.loads(bench.call(bench.latent, "info", "--format", "json", "-F", "now").stdout)[
        "first_ns"
    ]
    return (first - start) / 1e6, pause


def run(bench: Bench) -> None:
    sources = [bench.source / "many.c", generate(bench, FUNCTIONS)]
    sites = bench.cc("sites", "-O0", *sources, compiler=CLANG, sites=True)
    linked = bench.cc(
        "linked", "-O0", "-Wl,--no-as-needed", *sources, compiler=CLANG, sites=True, library=True
    )
    xray = bench.cc(
        "xray",
        "-O0",
        *sources,
        "-DXRAY",
        "-fxray-instrument",
        "-fxray-instruction-threshold=1",
        compiler=CLANG,
    )

    ms = bench.compare(
        {"latent": lambda: turn_on_ms(bench, sites), "XRay": lambda: bench.printed(xray)() * 1e3},
        rounds=15,
    )
    for name, sample in ms.items():
        bench.figure(f"turn on 50,000 functions: {name}", sample, "ms")
    bench.target("turn on: latent / XRay", ms["latent"] / ms["XRay"], at_most=1.5)

    delays, pauses = zip(*(attach(bench, linked, True) for _ in range(11)))
    bench.target("attach to first event, runtime linked", Sample(delays), "ms", at_most=50)
    bench.target("longest pause, runtime linked", Sample(pauses), "ms", at_most=1)
    bench.figure(
        "longest pause, left alone",
        Sample([attach(bench, linked, False)[1] for _ in range(11)]),
        "ms",
    )
    delays, pauses = zip(*(attach(bench, sites, True) for _ in range(11)))
    bench.target("attach to first event, runtime loaded", Sample(delays), "ms", at_most=50)
    bench.figure("longest pause, runtime loaded", Sample(pauses), "ms")
