"""The least that a hook or a recorded call can cost: its branches, with no work between them."""

import platform

from harness import Bench, Skip


def run(bench: Bench) -> None:
    if platform.machine() != "x86_64":
        raise Skip("these are x86-64 instructions")
    library = bench.cc("libpaths.so", "-shared", bench.source / "library.S")
    sources = [bench.source / "paths.c", bench.source / "hooked.S"]
    times = bench.table(bench.cc("paths", *sources, library), rounds=31)
    for name, sample in times.items():
        bench.figure(name, sample, "ns")
    for name, base in (("a hook's branches", "a plain call"),
                       ("a hook's branches and arguments", "a plain call"),
                       ("a hook's branches, arguments and guard", "a plain call"),
                       ("a recorded call's branches", "two timestamps")):
        bench.figure(f"{name} / {base}", times[name] / times[base], "x")
