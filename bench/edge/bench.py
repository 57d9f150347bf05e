"""What a hot call costs at each level, against the least that a compiled-in tracer can do."""

import json
import platform
from collections.abc import Callable
from pathlib import Path

from harness import Bench, Failure, Skip

CALLS = 13529 * 500
BARE = "bare ring"
# The options, the threads, and the most that it may cost in bare rings.
MODES: dict[str, tuple[list[str], int, float]] = {
    "--ring": (["--ring", "256K"], 1, 1.1),
    "streamed": ([], 1, 1.25),
    "folded": (["-t", "1ms"], 1, 1.2),
    "folded, two threads": (["-t", "1ms"], 2, 1.2),
    "--clock tick": (["--ring", "256K", "--clock", "tick"], 1, 0.5),
    "--count": (["--count", "fib"], 1, 0.25),
}


def straight_path(bench: Bench, file: Path, symbol: str, last: str) -> list[str]:
    """The instructions from a symbol to the first `last`, with no conditional branch taken."""
    address = bench.call("nm", file).stdout.partition(f" {symbol}\n")[0].split()[-2]
    listing = bench.call("objdump", "-d", "--no-show-raw-insn", f"--start-address=0x{address}",
                         f"--stop-address={int(address, 16) + 512}", file).stdout
    path = []
    for line in listing.splitlines():
        if "\t" in line:
            path.append(line.split("\t")[1].split()[0])
            if path[-1] == last:
                return path
    raise Failure(f"{symbol} in {file} has no {last}")


def count_instructions(bench: Bench, bare: Path) -> None:
    """They are counted in the code, since a virtual machine has no counters to ask."""
    library = bench.build / "liblatent.so"
    way_in = ["jmp", "mov", "lea", "jmp"]  # the site and its stub
    paths = {
        BARE: 2 * ["call", *straight_path(bench, bare, "__fentry__", "ret")],
        "timed": way_in + straight_path(bench, library, "edge_code_counter_entry", "ret"),
        "--clock tick": way_in + straight_path(bench, library, "edge_code_tick_entry", "ret"),
        "counted, before folding": way_in + straight_path(bench, library, "record_count", "jmp"),
    }
    for name, path in paths.items():
        bench.figure(f"{name}: instructions", len(path), "a call")
        taken = sum(word in ("jmp", "call", "ret") for word in path)
        bench.figure(f"{name}: taken branches", taken, "a call")


def run(bench: Bench) -> None:
    if platform.machine() != "x86_64":
        raise Skip("the bare ring is written for x86-64")
    bench.need("nm", "objdump")
    source = bench.source / "fib.c"
    sites = bench.cc("sites", source, sites=True)
    instrumented = bench.cc("bare.o", source, "-c", "-fno-pie", "-pg", "-mfentry",
                            "-minstrument-return=call")
    bare = bench.cc("bare", instrumented, bench.source / "bare_ring.S", "-no-pie")

    def recorded(options: list[str], threads: int) -> Callable[[], float]:
        def measure() -> float:
            ns = bench.call(bench.latent, "record", "-P", "fib", *options, sites, threads).stdout
            report = json.loads(bench.call(bench.latent, "report", "--format", "json").stdout)
            calls = report["functions"][0]["calls"]
            if report["lost_events"] or ("--ring" not in options and calls != CALLS * threads):
                raise Failure(f"{options}: the trace has {calls} calls")
            return float(ns)
        return measure

    rivals = {name: recorded(options, threads) for name, (options, threads, _) in MODES.items()}
    ns = bench.compare({BARE: bench.printed(bare, 1), **rivals}, rounds=5, warm_up=False)
    for name, sample in ns.items():
        bench.figure(name, sample, "ns/call")
    for name, (_, _, most) in MODES.items():
        bench.target(f"{name} / {BARE}", ns[name] / ns[BARE], at_most=most)
    count_instructions(bench, bare)
