"""The calls of a trace one by one, as tree.c prints them."""

from collections import namedtuple

import harness

Call = namedtuple("Call", "stack depth name caller end")


def read_calls(case, trace="trace.latent"):
    out = case.call(harness.BUILD / "tests" / "cases" / "cases-tree", trace).stdout
    return [Call(*line.split("\t")) for line in out.splitlines()]
