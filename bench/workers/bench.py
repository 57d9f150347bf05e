"""How fast one worker and two drain an arena that eight threads have filled."""

import json
import os

from harness import ROOT, Bench, Failure, Skip

CALLS = 7 * 8 * 500_000  # as in fill.c


def run(bench: Bench) -> None:
    if len(os.sched_getaffinity(0)) < 2:
        raise Skip("it takes two CPUs")
    fill = bench.cc("fill", f"-I{ROOT}", bench.source / "fill.c", sites=True)

    def drain(workers: int) -> float:
        result = bench.call(bench.latent, "record", "--workers", workers, "-P", "step", fill)
        report = json.loads(bench.call(bench.latent, "report", "--format", "json").stdout)
        if report["lost_events"] or report["functions"][0]["calls"] != CALLS:
            raise Failure(f"the trace of {workers} workers is not whole")
        return float(result.stdout)

    ns = bench.compare({"one worker": lambda: drain(1), "two workers": lambda: drain(2)},
                       rounds=5, warm_up=False)
    for name, sample in ns.items():
        bench.figure(name, sample, "ns/call")
    bench.target("speed of two workers / one", ns["one worker"] / ns["two workers"], at_least=1.7)
    info = f"{bench.latent} info >/dev/null"
    seconds = bench.compare({"in turn": bench.seconds("sh", "-c", f"{info}; {info}"),
                             "at once": bench.seconds("sh", "-c", f"{info} & {info}; wait")},
                            rounds=5, warm_up=False)
    bench.figure("the same for two processes that share nothing",
                 seconds["in turn"] / seconds["at once"], "x")
    bench.figure("size of the trace", (bench.dir / "trace.latent").stat().st_size / CALLS,
                 "bytes/call")
    (bench.dir / "trace.latent").unlink()
