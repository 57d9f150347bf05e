"""What a recorded call costs, beside the floor, uftrace and XRay; and what starting costs."""

import json
import shutil

from harness import CLANG, Bench, Failure

CALLS = 10_000_000
PEER_CALLS = 2_000_000


def run(bench: Bench) -> None:
    bench.need("uftrace")
    source = bench.source / "calls.c"
    floor = bench.cc("floor", source, "-DFLOOR")
    monotonic = bench.cc("monotonic", source, "-DMONOTONIC_FLOOR")
    sites = bench.cc("sites", source, sites=True)
    nops = bench.cc("nops", source, "-fpatchable-function-entry=5")
    xray = bench.cc(
        "xray",
        source,
        "-DXRAY",
        "-fxray-instrument",
        "-fxray-instruction-threshold=1",
        compiler=CLANG,
    )

    def cpu(*options: str) -> float:
        result = bench.call(bench.latent, "record", *options, sites, CALLS, 1)
        return result.cpu_seconds * 1e9 / CALLS

    def lossless(threads: int, *options: str) -> float:
        result = bench.call(bench.latent, "record", *options, sites, CALLS, threads)
        report = json.loads(bench.call(bench.latent, "report", "--format", "json").stdout)
        calls = {row["name"]: row["calls"] for row in report["functions"]}
        if report["lost_events"] or calls["step"] != CALLS * threads:
            raise Failure(f"the trace is not whole: {calls}")
        return float(result.stdout)

    def uftrace() -> float:
        result = bench.call("uftrace", "record", "-P", ".", "--no-libcall", nops, PEER_CALLS, 1)
        shutil.rmtree(bench.dir / "uftrace.data")
        return float(result.stdout)

    ns = bench.compare(
        {
            "two timestamps": bench.printed(floor, CALLS, 1),
            "latent": lambda: lossless(1),
            "two timestamps, two threads": bench.printed(floor, CALLS, 2),
            "latent, two threads": lambda: lossless(2),
            "latent --ring, two threads": bench.printed(
                bench.latent, "record", "--ring", "8M", sites, CALLS, 2),
            "two clock_gettime": bench.printed(monotonic, CALLS, 1),
            "latent --clock monotonic": lambda: lossless(1, "--clock", "monotonic"),
            "uftrace": uftrace,
            "XRay flight recorder": bench.printed(xray, PEER_CALLS, 1),
        },
        rounds=11,
        warm_up=False,
    )
    for name, sample in ns.items():
        bench.figure(name, sample, "ns/call")
    bench.target("latent / floor", ns["latent"] / ns["two timestamps"], at_most=1.1)
    bench.target(
        "latent / floor, two threads",
        ns["latent, two threads"] / ns["two timestamps, two threads"],
        at_most=1.1,
    )
    bench.figure("latent --ring / floor, two threads",
                 ns["latent --ring, two threads"] / ns["two timestamps, two threads"], "x")
    used = bench.compare({"drained": cpu, "not drained": lambda: cpu("--ring", "256K")}, rounds=11)
    bench.figure("CPU time of draining a call", used["drained"] - used["not drained"], "ns")
    bench.target("uftrace / latent", ns["uftrace"] / ns["latent"], at_least=3)

    start = bench.compare(
        {
            "plain": bench.seconds(sites, 1, 1),
            "recorded": bench.seconds(bench.latent, "record", sites, 1, 1),
        },
        rounds=15,
    )
    bench.target(
        "added to a trivial program",
        (start["recorded"] - start["plain"]).scaled(1e3),
        "ms",
        at_most=20,
    )
