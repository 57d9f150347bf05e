"""Functions go between unpatched, counted, timed and timed with values while they are called."""

import re

import harness

STEPS = 400000
PROGRAM = f"""
#include <pthread.h>
#include "check.h"
KEEP void tick(void) {{ BARRIER(); }}
KEEP int step(int i) {{ tick(); BARRIER(); return i & 1; }}
KEEP int by_tail(int i) {{ return step(i); }}
KEEP void *run(void *unused)
{{
    for (int i = 0; i < {STEPS // 2}; i++)
        CHECK(by_tail(i) == (i & 1));
    return unused;
}}
int main(void)
{{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, run, NULL));
    run(NULL);
    return pthread_join(thread, NULL);
}}
"""
OFF, COUNTED = 0, 1


class Levels(harness.Case):
    def record(self, lowest):
        """The row of step(), and the order in which its calls had results or had none."""
        self.call(harness.BUILD / "record-levels", lowest, "./prog")
        rows = {row["name"]: row for row in self.report()["functions"]}
        self.assertEqual(rows["tick"]["calls"], STEPS)
        ends = re.findall(r"(?m)^.*\}( = \d+)?.*step", self.latent("replay").stdout)
        return rows["step"], "".join("v" if result else "t" for result in ends)

    def test_counts_stay_exact(self):
        self.build("gcc", self.write("prog.c", PROGRAM))
        step, order = self.record(COUNTED)
        self.assertEqual(step["calls"], STEPS)
        self.assertEqual(step["untimed"] + len(order), STEPS)
        self.assertGreater(step["untimed"], 0)
        self.assertRegex(order, "vt+vv*t")

    def check_comes_back(self):
        step, order = self.record(OFF)
        self.assertLess(step["calls"], STEPS)
        self.assertGreater(step["untimed"], 0)
        self.assertRegex(order, "vt+vv*t")

    def test_an_unpatched_function_comes_back(self):
        self.build("gcc", self.write("prog.c", PROGRAM))
        self.check_comes_back()

    def test_so_does_one_whose_site_is_several_nops(self):
        self.call("gcc", "-O2", "-pthread", "-D_GNU_SOURCE", "-fpatchable-function-entry=5",
                  f"-I{harness.SUPPORT}", self.write("prog.c", PROGRAM), "-o", "prog")
        self.check_comes_back()


if __name__ == "__main__":
    harness.main()
