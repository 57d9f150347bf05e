"""The merged call tree: graph, folded stacks in flamegraph.pl, and profiles in pprof."""

import re
import shutil
import xml.etree.ElementTree as ElementTree
from collections import Counter
from pathlib import Path

import scripted
from harness import Case, main

FLAMEGRAPH = shutil.which("flamegraph.pl") or "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


class Graph(Case):
    def paths(self, *options):
        """The calls and the first time of each line, by its path from the margin."""
        path, found = [], {}
        for line in self.latent("graph", *options).stdout.splitlines()[1:]:
            time, calls, branches, name = re.fullmatch(
                r" *(\S+ \w+) .* ([\d,]+)  ([ |`-]*)(.*)", line).groups()
            path[len(branches) // 2:] = [name]
            self.assertNotIn(tuple(path), found)
            found[tuple(path)] = (int(calls.replace(",", "")), time)
        return found

    def small(self):
        script = scripted.Script()
        script.enter("main", 0)
        for caller, start, length in ("a", 0, 100), ("b", 200, 500), ("a", 850, 50):
            script.enter(caller, start)
            script.call("leaf", start, start + length)
            script.leave(start + length + 10)
        script.enter("setjmp", 950, how="untimed")
        script.leave(1000)
        script.save(self.dir)

    def test_layout(self):
        self.small()
        self.assertEqual(self.latent("graph").stdout, """\
      TOTAL      %        SELF         CALLS  FUNCTION
   1.000 us 100.0%      320 ns             1  main
     510 ns  51.0%       10 ns             1  |-b
     500 ns  50.0%      500 ns             1  | `-leaf
     170 ns  17.0%       20 ns             2  |-a
     150 ns  15.0%      150 ns             2  | `-leaf
          -   0.0%           -             1  `-setjmp (1 untimed)
""")
        self.assertEqual(list(self.paths("--min-percent", "20")),
                         [("main",), ("main", "b"), ("main", "b", "leaf")])

    def test_inverted_splits_self_time_among_callers(self):
        self.small()
        self.assertEqual(list(self.paths("-i", "--callers", "1", "--min-percent", "5").items()), [
            (("leaf",), (3, "650 ns")), (("leaf", "b"), (1, "500 ns")),
            (("leaf", "a"), (2, "150 ns")), (("main",), (1, "320 ns"))])

    def test_a_parked_coroutine_does_not_outweigh_the_work(self):
        script = scripted.Script()
        script.call("work", 0, 900)
        script.switch(0, script.new_stack(scripted.COROUTINE))
        script.enter("parked", 900)
        script.add("suspended", scripted.ORIGIN + 950, scripted.ORIGIN + 9000)
        script.leave(9050)
        script.save(self.dir)
        self.assertEqual(list(self.paths().items()),
                         [(("work",), (1, "900 ns")), (("parked",), (1, "100 ns"))])

    def test_random_trees_both_ways(self):
        forest = scripted.Forest(seed=2)
        forest.script.save(self.dir)
        self.assertEqual({path: line[0] for path, line in self.paths().items()}, forest.calls)
        inverted = Counter()
        for path, calls in forest.calls.items():
            for length in range(1, len(path) + 1):
                inverted[path[::-1][:length]] += calls
        self.assertEqual({path: line[0] for path, line in self.paths("-i").items()}, inverted)


class Folded(Case):
    def folded(self, *options):
        done = self.latent("export", "--format", "folded", *options)
        self.said = done.stderr
        lines = [line.rsplit(" ", 1) for line in done.stdout.splitlines()]
        return {tuple(path.split(";")): int(weight) for path, weight in lines}

    def test_weights(self):
        forest = scripted.Forest(seed=3)
        forest.script.save(self.dir)
        self.assertEqual(self.folded(), +forest.own)
        self.assertEqual(self.folded("--weight", "calls"), forest.calls)
        self.assertIn("no record of time off the CPU", self.latent(
            "export", "--format", "folded", "--weight", "off-cpu", status=1).stderr)
        scripted.everything().save(self.dir)
        self.assertEqual(self.folded("--weight", "off-cpu"), {("main", "work", "wait"): 5000})
        self.assertNotIn(("main",), self.folded("--weight", "calls"))

    def test_too_many_paths_lose_no_time_and_keep_a_late_heavy_one(self):
        forest = scripted.Forest(seed=4, calls=9000)
        forest.script.call("late", forest.now, forest.now + 10**10)
        forest.script.call("f0", forest.now + 10**10, forest.now + 10**10)
        forest.script.save(self.dir)
        self.assertGreater(len(forest.calls), 2000)
        times = self.folded("--max-paths", "200")
        self.assertIn("--max-paths", self.said)
        self.assertLessEqual(len(times), 201)
        self.assertEqual(times.pop(("late",)), 10**10)
        self.assertEqual(sum(times.values()), sum(forest.own.values()))
        calls = self.folded("--max-paths", "200", "--weight", "calls")
        self.assertEqual(sum(calls.values()), 9002)
        for path, time in times.items():
            self.assertTrue(path[-1] == "[rare callees]" or time <= forest.own[path])

    def test_deep_paths_keep_each_functions_time(self):
        scripted.recursion(3000).save(self.dir)
        times = self.folded()
        self.assertIn("[deeper]", self.said)
        self.assertEqual(max(map(len, times)), 1002)
        self.assertEqual(scripted.by_function(times), {"ping": 3000, "pong": 3000})

    def test_flamegraph_draws_every_name_with_its_time(self):
        self.need("perl")
        if not Path(FLAMEGRAPH).exists():
            self.skipTest("flamegraph.pl is not installed; Debian has it in libdevel-nytprof-perl")
        scripted.named(scripted.AWKWARD + [scripted.HOSTILE]).save(self.dir)
        self.latent("export", "-o", "prog.folded")
        drawn = self.call("perl", FLAMEGRAPH, "--countname", "ns", "prog.folded")
        self.assertEqual(drawn.stderr, "")
        titles = ElementTree.fromstring(drawn.stdout).iter("{http://www.w3.org/2000/svg}title")
        frames = dict(re.fullmatch(r"(.*) \(([\d,]+) ns, .*", title.text).groups()
                      for title in titles)
        # Some versions of flamegraph.pl turn angle brackets into round ones.
        plain = str.maketrans("<>;", "():")
        frames = {name.translate(plain): time for name, time in frames.items()}
        names = [name.translate(plain).replace(" 2", "_2") for name in scripted.AWKWARD]
        names.append(r"bell\x07\x1b[2Jnew\x0aline\xff")
        self.assertEqual(frames, {"all": "66,100", "main": "66,100",
                                  **{name: f"{n},000" for n, name in enumerate(names, 1)}})


class Pprof(Case):
    def setUp(self):
        super().setUp()
        self.need("go")

    def pprof(self, *options):
        self.latent("export", "--format", "pprof", "-o", "prog.pb.gz")
        self.assertEqual((self.dir / "prog.pb.gz").read_bytes()[:2], b"\x1f\x8b")
        done = self.call("go", "tool", "pprof", *options, "prog.pb.gz", env={"HOME": str(self.dir)})
        self.assertEqual(done.stderr, "")
        return done.stdout

    def top(self, *options):
        """Flat and cumulative values by name."""
        text = self.pprof("-top", "-nodefraction=0", *options)
        rows = re.findall(r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+%  (.*)$", text, re.M)
        return ({name: int(flat) for flat, _, name in rows},
                {name: int(cumulative) for _, cumulative, name in rows})

    def test_times_and_counts(self):
        forest = scripted.Forest(seed=5, calls=30000)
        forest.script.save(self.dir)
        flat, cumulative = self.top("-unit=ns")
        self.assertEqual(flat, scripted.by_function(forest.own))
        self.assertEqual(cumulative, scripted.by_function(
            {path: ns for path, ns in forest.total.items() if path[-1] not in path[:-1]}))
        self.assertEqual(self.top("-sample_index=calls")[0], scripted.by_function(forest.calls))

    def test_names_lines_and_waiting(self):
        scripted.named(scripted.AWKWARD).save(self.dir)
        self.assertCountEqual(self.top("-unit=ns")[0], ["main", *scripted.AWKWARD])
        scripted.everything().save(self.dir)
        self.assertEqual(self.top("-unit=ns", "-sample_index=off_cpu")[1],
                         {"main": 5000, "work": 5000, "wait": 5000})
        raw = self.pprof("-raw")
        for wanted in "open prog.c:20", "/bin/prog abcd", "42 events were lost":
            self.assertIn(wanted, raw)

    def test_deep_stacks(self):
        scripted.recursion(3000).save(self.dir)
        self.assertEqual(self.top("-unit=ns")[0], {"ping": 3000, "pong": 3000, "[deeper]": 0})


if __name__ == "__main__":
    main()
