"""Lua and Duktape: the cost of sites while off, of recording, of the trace, and of reading it."""

import json
import shutil
from pathlib import Path

from harness import ROOT, Bench, Failure, Skip

PROGRAMS = ROOT / "tests" / "programs"
DUKTAPE = Path("/usr/share/duktape")


def recorded_calls(bench: Bench) -> int:
    report = json.loads(bench.call(bench.latent, "report", "--format", "json").stdout)
    return sum(int(row["calls"]) for row in report["functions"])


def record(bench: Bench, name: str, plain: Path, sites: Path, script: str, rounds: int) -> None:
    arguments = [PROGRAMS / script, Path(str(rounds))]
    seconds = bench.compare(
        {"plain": bench.seconds(plain, *arguments), "off": bench.seconds(sites, *arguments)},
        rounds=61,
    )
    on = bench.compare({"on": bench.seconds(bench.latent, "record", sites, *arguments)}, rounds=3)[
        "on"
    ]
    calls = recorded_calls(bench)
    bench.target(f"{name}: off / plain", seconds["off"] / seconds["plain"], at_most=1.02)
    bench.figure(f"{name}: recorded / plain", on.scaled(1 / seconds["plain"].median), "x")
    bench.figure(
        f"{name}: added by recording",
        (on.median - seconds["plain"].median) * 1e9 / calls,
        "ns/call",
    )
    bench.target(
        f"{name}: on disk", (bench.dir / "trace.latent").stat().st_size / calls, "B/call", at_most=2
    )


def read(bench: Bench, nops: Path) -> None:
    """Both tracers record one program on one script, and read their own trace."""
    command = [nops, bench.source / "calm.js", Path("60")]
    bench.call(bench.latent, "record", *command)
    warnings = bench.call("uftrace", "record", "-P", ".", "--no-libcall", *command).stderr
    if warnings:
        raise Failure(f"uftrace's trace is not sound: {warnings[:200]}")
    size = sum(path.stat().st_size for path in (bench.dir / "uftrace.data").glob("[0-9]*.dat"))
    peer_calls = size / 32  # two records of 16 bytes
    seconds = bench.compare(
        {
            "latent": bench.seconds(bench.latent, "report"),
            "uftrace": bench.seconds("uftrace", "report"),
        },
        rounds=3,
        warm_up=False,
    )
    shutil.rmtree(bench.dir / "uftrace.data")
    ours = seconds["latent"].scaled(1e9 / recorded_calls(bench))
    theirs = seconds["uftrace"].scaled(1e9 / peer_calls)
    bench.figure("latent report", ours, "ns/call")
    bench.figure("uftrace report", theirs, "ns/call")
    bench.target("report: uftrace / latent", theirs / ours, at_least=20)


def run(bench: Bench) -> None:
    bench.need("uftrace")
    if not DUKTAPE.exists():
        raise Skip("duktape-dev is not installed")
    lua = [
        path
        for path in sorted(bench.debian_source("lua5.4").glob("src/*.c"))
        if path.name != "luac.c"
    ] + [Path("-DLUA_USE_POSIX"), Path("-lm")]
    duktape = [DUKTAPE / "duktape.c", PROGRAMS / "duk.c", Path("-lm")]
    record(
        bench,
        "Lua",
        bench.cc("lua", *lua),
        bench.cc("lua-sites", *lua, sites=True),
        "work.lua",
        1000,
    )
    record(
        bench,
        "Duktape",
        bench.cc("duk", *duktape),
        bench.cc("duk-sites", *duktape, sites=True),
        "work.js",
        40,
    )
    read(bench, bench.cc("duk-nops", *duktape, "-fpatchable-function-entry=5"))
