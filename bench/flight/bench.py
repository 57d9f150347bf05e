"""What a call costs in a ring and with the tick clock, and real programs under a budget."""

import json
from pathlib import Path

from harness import ROOT, Bench, Failure, Skip

CALLS = 10_000_000
PROGRAMS = ROOT / "tests" / "programs"
DUKTAPE = Path("/usr/share/duktape")


def rings(bench: Bench) -> None:
    source = ROOT / "bench" / "record" / "calls.c"
    floor = bench.cc("floor", source, "-DFLOOR")
    sites = bench.cc("sites", source, sites=True)

    def ring(*options: str) -> float:
        result = bench.call(bench.latent, "record", "--ring", "8M", *options, sites, CALLS, 1)
        report = json.loads(bench.call(bench.latent, "report", "--format", "json").stdout)
        if report["lost_events"] or max(row["calls"] for row in report["functions"]) < 250_000:
            raise Failure(f"the ring is not full: {report}")
        return float(result.stdout)

    ns = bench.compare({
        "two timestamps": bench.printed(floor, CALLS, 1),
        "--ring": ring,
        "--ring --clock tick": lambda: ring("--clock", "tick"),
        "a call that --snapshot-when times": lambda: ring("--snapshot-when", "step>1h", "-t", "0"),
    }, rounds=11, warm_up=False)
    for name, sample in ns.items():
        bench.figure(name, sample, "ns/call")
    bench.target("--ring / floor", ns["--ring"] / ns["two timestamps"], at_most=1.1)
    bench.target("tick / floor", ns["--ring --clock tick"] / ns["two timestamps"], at_most=1 / 3)


def budget(bench: Bench, name: str, program: Path, script: str, rounds: int) -> None:
    command = [program, PROGRAMS / script, Path(str(rounds))]
    seconds = bench.compare({
        "untraced": bench.seconds(*command),
        "traced": bench.seconds(bench.latent, "record", "--max-overhead", 5, *command),
    }, rounds=5, warm_up=False)
    report = json.loads(bench.call(bench.latent, "report", "--format", "json").stdout)
    dropped = bench.call(bench.latent, "info").stdout.count("was dropped")
    bench.target(f"{name}: --max-overhead 5 / untraced", seconds["traced"] / seconds["untraced"],
                 at_most=1.1)
    bench.figure(f"{name}: functions still traced", len(report["functions"]) - dropped, "")
    bench.figure(f"{name}: functions dropped", dropped, "")


def run(bench: Bench) -> None:
    rings(bench)
    if not DUKTAPE.exists():
        raise Skip("duktape-dev is not installed")
    lua = [path for path in sorted(bench.debian_source("lua5.4").glob("src/*.c"))
           if path.name != "luac.c"]
    budget(bench, "Lua", bench.cc("lua", *lua, "-DLUA_USE_POSIX", "-lm", sites=True),
           "work.lua", 3000)
    duktape = bench.cc("duk", DUKTAPE / "duktape.c", PROGRAMS / "duk.c", "-lm", sites=True)
    budget(bench, "Duktape", duktape, "work.js", 120)
