"""Self time ranks functions as a sampling profiler does. It needs a machine with an idle core."""

from collections import Counter
from pathlib import Path
from statistics import median

from harness import ROOT, Case, main

WORK = ROOT / "tests" / "programs" / "work.lua"
RUNS = 5
LOOP = """#include <time.h>
volatile int v;
__attribute__((noipa)) void tiny(void) { v++; }
__attribute__((noipa)) void loop(void) { for (int i = 0; i < 2000000; i++) tiny(); v++; }
__attribute__((noipa)) void hotspot(void) { for (long end = clock() + 30000; clock() < end;); }
int main(void) { loop(); hotspot(); }
"""


def shares(weights):
    """l_alloc() ends in a jump to libc, so a sampled stack has its caller in its place."""
    total, result = sum(weights.values()), Counter()
    for name, weight in weights.items():
        result["l_alloc" if name.startswith("luaM_") else name.split(".")[0]] += weight / total
    return result


def overlap(one, other):
    """How much of the time two profiles give to the same functions."""
    return sum((one & other).values())


class Ranking(Case):
    def recorded(self, *command):
        """Each function's median share of self time, with the overhead taken out and left in."""
        runs = []
        for _ in range(RUNS):
            self.latent("record", *command)
            runs.append({row["name"]: row for row in self.report()["functions"]})

        def typical(name, keys):
            return median(sum(run.get(name, {}).get(key, 0) for key in keys) for run in runs)

        return [shares({name: typical(name, keys) for name in runs[0]})
                for keys in (["self_ns"], ["self_ns", "overhead_ns"])]

    def sampled(self, *command):
        """Time in libc goes to the function that called it, as it does in a trace."""
        if self.call("perf", "record", "-o", "perf.data", "-e", "cpu-clock:u", "-F", 2000,
                     "--call-graph", "dwarf,2048", *command, status=None).returncode:
            self.skipTest("perf may not sample here")
        samples = Counter()
        script = self.call("perf", "script", "-i", "perf.data", "--no-inline", "-F", "ip,sym,dso")
        for stack in script.stdout.split("\n\n"):
            frames = [line.split()[1] for line in stack.splitlines() if line.endswith("/prog)")]
            samples.update(name for name in frames[:1] if "@plt" not in name)
        return shares(samples)

    def test_a_loop_of_tiny_calls(self):
        corrected, _ = self.recorded(self.build("gcc", self.write("loop.c", LOOP)))
        self.assertEqual(corrected.most_common(1)[0][0], "hotspot", corrected)

    def test_lua(self):
        self.need("perf")
        source = self.call(ROOT / "scripts" / "debian-source", "lua5.4", status=None)
        if source.returncode:
            self.skipTest(f"no source of Lua: {source.stderr}")
        files = [path for path in Path(source.stdout.strip()).glob("src/*.c")
                 if path.name != "luac.c"]
        prog = self.build("gcc", "-DLUA_USE_POSIX", *files, "-lm")
        truth = self.sampled(prog, WORK, 10000)
        corrected, raw = self.recorded(prog, WORK, 300)
        first, found = ([name for name, _ in profile.most_common(10)]
                        for profile in (truth, corrected))
        print(f"perf: {first}\nlatent: {found}")
        print(f"overlap with perf: {overlap(truth, corrected):.0%}, "
              f"with the overhead left in {overlap(truth, raw):.0%}")
        self.assertEqual(found[0], first[0])
        self.assertGreaterEqual(len(set(first) & set(found)), 5)
        self.assertGreater(overlap(truth, corrected), overlap(truth, raw))


main()
