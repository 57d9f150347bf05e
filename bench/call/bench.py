"""A static call against a direct call and a function pointer, with and without retpolines."""

from harness import Bench


def run(bench: Bench) -> None:
    source = bench.source / "calls.c"
    common = ["-fcf-protection=none", "-falign-loops=32"]
    builds: dict[str, list[str]] = {"plain": [], "retpolines": ["-mindirect-branch=thunk"]}
    for build, flags in builds.items():
        ns = bench.table(bench.cc(build, source, *common, *flags, sites=True, library=True))
        for name, sample in ns.items():
            bench.figure(f"{name.replace('_', ' ')}, {build}", sample, "ns/call")
        bench.target(f"static / direct, {build}", ns["static_call"] / ns["direct"], at_most=1.05)

    ns = bench.table(bench.cc("trampoline", source, *common, library=True))
    bench.figure("static / direct, without latent cc", ns["static_call"] / ns["direct"], "x")
