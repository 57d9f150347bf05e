"""A static call against a direct call and a function pointer, with and without retpolines."""

from harness import Bench


def run(bench: Bench) -> None:
    for build, flags in (("plain", []), ("retpolines", ["-mindirect-branch=thunk"])):
        program = bench.cc(build, bench.source / "calls.c", "-fcf-protection=none",
                           "-falign-loops=32", *flags, library=True)
        ns = bench.table(program)
        for name, sample in ns.items():
            bench.figure(f"{name.replace('_', ' ')}, {build}", sample, "ns/call")
        bench.target(f"static / direct, {build}", ns["static_call"] / ns["direct"], at_most=1.05)
