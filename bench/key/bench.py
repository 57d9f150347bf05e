"""A static key against a flag test, with the flags in the cache and flushed from it."""

from harness import Bench


def run(bench: Bench) -> None:
    ns = bench.table(bench.cc("tests", bench.source / "tests.c", library=True))
    for name, sample in ns.items():
        bench.figure(name, sample, "ns/test")
    for state in ("hot", "cold"):
        bench.target(f"key / flag, {state}", ns[f"key, {state}"] / ns[f"flag, {state}"], at_most=1)
