"""Building a program as plain, with retpolines and promoted, and judging the three."""

from collections.abc import Mapping
from typing import Optional

from harness import Bench, Sample, Word


def build(bench: Bench, name: str, *arguments: Word, compiler: str = "gcc") -> dict[str, Word]:
    return {
        "plain": bench.cc(f"{name}-plain", *arguments, compiler=compiler),
        "retpoline": bench.cc(f"{name}-retpoline", "-mindirect-branch=thunk", *arguments,
                              compiler=compiler),
        "promoted": bench.cc(f"{name}-promoted", *arguments, compiler=compiler, promote=True),
    }


def judge(bench: Bench, name: str, costs: Mapping[str, Sample], unit: str,
          won_back: Optional[float] = None) -> None:
    plain, retpoline, promoted = costs["plain"], costs["retpoline"], costs["promoted"]
    share = ((retpoline - promoted) / (retpoline - plain)).scaled(100)
    bench.figure(f"{name}, plain", plain, unit)
    bench.figure(f"{name}, retpoline against plain", retpoline / plain, "x")
    bench.figure(f"{name}, promoted against plain", promoted / plain, "x")
    bench.target(f"{name}, promoted against retpoline", promoted / retpoline, at_most=1.1)
    if won_back:
        bench.target(f"{name}, cost won back", share, "%", at_least=won_back)
