"""What a hot call costs at each level, against the least that a compiled-in tracer can do."""

import json
import platform
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from harness import ROOT, Bench, Failure, Skip, Word

# As in fib.c.
RUN_CALLS = 13529
SHORT_CALLS = 109
RUNS = 500

BARE = "bare ring"
INSTRUMENT = ["-fno-pie", "-fno-ipa-ra", "-pg", "-mfentry", "-minstrument-return=call"]
RING = ["--ring", "256K"]
LUA_WORK = ("arg = {200}; local start = os.clock(); "
            f"dofile('{ROOT}/tests/programs/work.lua'); print(os.clock() - start)")


@dataclass(frozen=True)
class Mode:
    options: list[str]
    most: Optional[float] = None  # that it may cost, in bare rings
    threads: int = 1
    env: dict[str, str] = field(default_factory=dict)


MODES = {
    "--ring": Mode(RING, 1.1),
    "streamed": Mode([], 1.25),
    "folded": Mode(["-t", "1ms"], 1.2),
    "folded, two threads": Mode(["-t", "1ms"], 1.2, threads=2),
    "watched": Mode([*RING, "--snapshot-when", "fib>1h", "-t", "0"]),
    "--clock tick": Mode([*RING, "--clock", "tick"], 0.5),
    "--count": Mode(["--count", "*"], 0.25),
    "without rseq": Mode(RING, env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}),
}
IN_LUA = ["--ring", "streamed", "folded", "--count", "without rseq"]
# Stepping takes so long that the recorder would take each block, and no call would be short.
STEPPED = {name: MODES[name] for name in ("--ring", "watched", "--clock tick", "without rseq")} | {
    "folded": Mode(["--ring", "8M", "-t", "1h"]),
    "--count": Mode(["--ring", "8M", "--count", "*"]),
}


def with_bare_ring(bench: Bench, name: str, *arguments: Word) -> Path:
    instrumented = bench.cc(f"{name}.o", *arguments, *INSTRUMENT, "-r")
    return bench.cc(name, instrumented, bench.source / "bare_ring.S", "-no-pie", "-lm")


def recorded_calls(bench: Bench) -> dict[str, int]:
    report = json.loads(bench.call(bench.latent, "report", "--format", "json").stdout)
    if report["lost_events"]:
        raise Failure("the trace has lost events")
    return {row["name"]: row["calls"] for row in report["functions"]}


def time_fib(bench: Bench, sites: Path, bare: Path) -> None:
    def recorded(mode: Mode) -> Callable[[], float]:
        def measure() -> float:
            ns = bench.call(bench.latent, "record", "-P", "fib", *mode.options, sites,
                            mode.threads, env=mode.env).stdout
            calls = recorded_calls(bench)["fib"]
            if "--ring" not in mode.options and calls != RUN_CALLS * RUNS * mode.threads:
                raise Failure(f"{mode.options}: the trace has {calls} calls")
            return float(ns)
        return measure

    rivals = {name: recorded(mode) for name, mode in MODES.items()}
    ns = bench.compare({BARE: bench.printed(bare, 1), **rivals}, rounds=5, warm_up=False)
    for name, sample in ns.items():
        bench.figure(name, sample, "ns/call")
    for name, mode in MODES.items():
        if mode.most:
            bench.target(f"{name} / {BARE}", ns[name] / ns[BARE], at_most=mode.most)
        else:
            bench.figure(f"{name} / {BARE}", ns[name] / ns[BARE], "x")


def count_fib(bench: Bench, sites: Path, bare: Path) -> None:
    steps = bench.cc("steps", bench.source / "steps.c")

    def count(*command: Word, env: Optional[dict[str, str]] = None) -> list[float]:
        """For each call. The least of the short stretches is one in which no block was full."""
        *short, long = ([int(word) for word in line.split()]
                        for line in bench.call(*command, 0, env=env).stdout.splitlines())
        return [path / SHORT_CALLS + room / RUN_CALLS for path, room in zip(min(short), long)]

    own = count(steps, sites)
    counts = {BARE: count(steps, bare)} | {
        name: count(bench.latent, "record", "-P", "fib", *mode.options, steps, sites, env=mode.env)
        for name, mode in STEPPED.items()}
    for name, (instructions, branches) in counts.items():
        bench.figure(f"{name}: instructions", instructions - own[0], "")
        bench.figure(f"{name}: taken branches", branches - own[1], "")


def time_lua(bench: Bench) -> None:
    sources: list[Word] = [path for path in sorted(bench.debian_source("lua5.4").glob("src/*.c"))
                           if path.name != "luac.c"]
    sites = bench.cc("lua", *sources, "-DLUA_USE_POSIX", "-lm", sites=True)
    bare = with_bare_ring(bench, "lua-bare", *sources, "-DLUA_USE_POSIX")
    bench.call(bench.latent, "record", sites, "-e", LUA_WORK)
    calls = sum(recorded_calls(bench).values())
    seconds = bench.compare({
        "off": bench.printed(sites, "-e", LUA_WORK),
        BARE: bench.printed(bare, "-e", LUA_WORK),
        **{name: bench.printed(bench.latent, "record", *MODES[name].options, sites, "-e", LUA_WORK,
                               env=MODES[name].env) for name in IN_LUA},
    }, rounds=5, warm_up=False)
    for name in BARE, *IN_LUA:
        bench.figure(f"Lua: {name}", (seconds[name] - seconds["off"]).scaled(1e9 / calls),
                     "ns/call")


def run(bench: Bench) -> None:
    if platform.machine() != "x86_64":
        raise Skip("the bare ring is written for x86-64")
    sites = bench.cc("sites", bench.source / "fib.c", sites=True)
    bare = with_bare_ring(bench, "bare", bench.source / "fib.c")
    time_fib(bench, sites, bare)
    count_fib(bench, sites, bare)
    time_lua(bench)
