"""What retpolines cost a message-passing workload's tracepoints, and what direct calls win back."""

from harness import Bench


def run(bench: Bench) -> None:
    source = bench.source / "messages.c"
    plain = bench.cc("plain", source, "-fcf-protection=none", library=True)
    guarded = bench.cc("retpolines", source, "-fcf-protection=none", "-mindirect-branch=thunk",
                       library=True)
    ns = bench.compare({
        "tracepoints off": bench.printed(plain, "off"),
        "no retpolines, iterator": bench.printed(plain, "iterator"),
        "retpolines, iterator": bench.printed(guarded, "iterator"),
        "retpolines, direct calls": bench.printed(guarded, "direct"),
    })
    for name, sample in ns.items():
        bench.figure(name, sample, "ns/message")
    worst = ns["retpolines, iterator"]
    won = (worst - ns["retpolines, direct calls"]) / (worst - ns["no retpolines, iterator"])
    bench.target("of the retpolines' cost, won back", won.scaled(100), "%", at_least=90)
