"""Random trees of calls, throws, jumps, signals and coroutines decode to the tree that ran."""

import os
from collections import Counter, defaultdict
from pathlib import Path

import harness
from trees import Call, read_calls

HERE = Path(__file__).resolve().parent
SEEDS = range(int(os.environ.get("SEEDS", "12")))
FILTERS = [
    ["-F", "node_large"],
    ["-N", "node_twin"],
    ["-D", "4"],
    ["-F", "node_tail"],
    ["-F", "node_landing", "-F", "node_handler", "-N", "node_tail", "-D", "3"],
]


def by_stack(calls):
    """The calls of each stack, the stacks in an order that does not depend on their numbers."""
    stacks = defaultdict(list)
    for call in calls:
        stacks[call.stack].append(call[1:])
    return sorted(stacks.values())


class RandomTrees(harness.Case):
    def build_tree(self, cc):
        self.build(cc, "-w", "-U_FORTIFY_SOURCE", f"-I{harness.ROOT}", HERE / "random_tree.cc")

    def record(self, seed, *options):
        out = self.latent("record", "-P", "node_*", *options, "--", "./prog", seed).stdout
        return [Call(*line.split("\t")) for line in out.splitlines()]

    def check_seeds(self, cc):
        self.need(cc)
        self.build_tree(cc)
        for seed in SEEDS:
            ran, decoded = self.record(seed), read_calls(self)
            self.assertEqual({call.end for call in ran}, {"return", "unwind", "jump"})
            self.assertIn("node_tail", {call.caller for call in ran})
            self.assertGreater(len(by_stack(ran)), 5)
            for line, (want, got) in enumerate(zip(sum(by_stack(ran), []),
                                                   sum(by_stack(decoded), []))):
                self.assertEqual(got, want, f"seed {seed}, call {line}")
            self.assertEqual(len(decoded), len(ran), f"seed {seed}")
            self.check_folded(seed, "1s" if seed % 2 else "2us")

    def check_folded(self, seed, limit):
        ran, decoded = self.record(seed, "-t", limit), read_calls(self)
        self.assertIn("folded", {call.end for call in decoded})
        want, got = (Counter(call[1:4] for call in calls) for calls in (ran, decoded))
        self.assertEqual((got - want, want - got), (Counter(), Counter()), f"seed {seed}")

    def test_gcc(self):
        self.check_seeds("gcc")

    def test_clang(self):
        self.check_seeds(harness.CLANG)

    def test_filters_keep_the_same_when_recording_as_when_reading(self):
        def shape(*arguments):
            report = self.report(*arguments)
            return report["max_depth"], {row["name"]: row["calls"] for row in report["functions"]}

        self.build_tree("gcc")
        self.record(1, "-o", "whole.latent")
        self.record(1, "-t", "1s", "-o", "folded.latent")
        for options in FILTERS:
            self.record(1, *options)
            self.assertEqual(shape(), shape(*options, "whole.latent"), options)
            self.assertNotEqual(shape(), shape("whole.latent"), options)
            kept = shape()
            self.assertEqual(shape(*options, "folded.latent"), kept, options)
            self.record(1, "-t", "1s", *options)
            self.assertEqual(shape(), kept, options)


if __name__ == "__main__":
    harness.main()
