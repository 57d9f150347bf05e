"""latent replay."""

import re
from collections import Counter

import scripted
from harness import Case, main

EVERYTHING = r"""
# DURATION      TID  FUNCTION
           [    100] /* thread worker0 of process 100 prog */
           [    100] main() { /* began earlier */
    200 ns [    100]   open(path="a \"b\"", mode=-2, ratio=1.5, create=true) = 3;
           [    100]   work() {
           [    100]     /* db:query(id=7, text="select") */
           [    100]     /* mark: half way */
           [    100]     setjmp(); /* untimed */
           [    100]     wait() {
  5.000 us [    100]       /* off the CPU: waiting */
  7.000 us [    100]     } /* wait, 5.000 us off the CPU */
    100 ns [    100]     throws(); /* unwound */
           [    100]     first() {
    200 ns [    100]       second(); /* tail call */
    300 ns [    100]     } /* first */
  9.000 us [    100]   } = "ok"; /* work, 5.000 us off the CPU */
           [    100]   resume() {
           [    100] /* on coroutine stack 2 */
           [    100] task() {
    100 ns [    100]   step();
           [    100] /* on the thread's own stack */
  1.000 us [    100]   } /* resume */
           [    101] /* thread worker1 of process 100 prog */
           [    101] /* on coroutine stack 2 */
  1.900 us [    101] } /* task */
           [    101] /* on the thread's own stack */
    500 ns [    101] serve(); /* end lost */
           [    101] /* 42 events lost */
 20.000 us [    100] } /* main, unfinished, 5.000 us off the CPU */
"""


class Replay(Case):
    def test_everything_that_a_trace_can_hold(self):
        scripted.everything().save(self.dir)
        done = self.latent("replay")
        self.maxDiff = None
        self.assertEqual(done.stdout, EVERYTHING[1:])
        self.assertIn("42", done.stderr)

    def test_a_least_duration_hides_short_waits_too(self):
        scripted.everything().save(self.dir)
        self.assertIn("off the CPU: waiting", self.latent("replay", "-t", "5us").stdout)
        shown = self.latent("replay", "-t", "6us").stdout
        self.assertNotIn("off the CPU: waiting", shown)
        self.assertIn("wait(); /* 5.000 us off the CPU */", shown)

    def test_options(self):
        scripted.everything().save(self.dir)
        done = self.latent("replay", "-F", "open", "--source", "--timestamps", "--no-values")
        self.assertIn("200 ns    0.000000100s [    100] open(); "
                      "/* at prog.c:20, from caller.c:21 */\n", done.stdout)

    def test_one_call_alone(self):
        script = scripted.Script()
        script.enter("main", 0)
        for start, callee in (100, "quick"), (1000, "slow"), (2000, "quick"):
            script.enter("serve", start)
            script.call(callee, start, start + (500 if callee == "slow" else 5))
            script.leave(start + 600)
        script.leave(3000)
        script.save(self.dir)
        handles = re.findall(r"serve\(\).*--call (\S+)", self.latent("replay", "--handles").stdout)
        self.assertEqual(self.latent("replay", "--call", handles[1]).stdout.splitlines()[1:], [
            "           [    100] serve() {",
            "    500 ns [    100]   slow();",
            "    600 ns [    100] } /* serve */"])

    def test_a_range_changes_no_handle(self):
        scripted.recursion(3).save(self.dir)
        whole, clipped = (re.findall(r"--call (\S+)",
                                     self.latent("replay", "--handles", *options).stdout)
                          for options in ([], ["-r", "3~"]))
        self.assertEqual((len(whole), clipped), (3, whole))

    def test_random_trees_keep_their_shape(self):
        forest = scripted.Forest(seed=6)
        forest.script.save(self.dir)
        ends = re.findall(r"s \[ +(\d+)\] ( *)(?:\} /\* )?(f\d)", self.latent("replay").stdout)
        self.assertEqual([(int(tid), len(indent) // 2, name) for tid, indent, name in ends],
                         [(tid, depth, name) for tid, depth, _, _, name in forest.slices])
        alone = self.latent("replay", "--thread", "worker1").stdout
        self.assertEqual(list(Counter(re.findall(r"\[ +(\d+)\]", alone))), ["101"])

    def test_indentation_starts_over(self):
        scripted.recursion(130).save(self.dir)
        lines = self.latent("replay").stdout.splitlines()
        self.assertEqual(lines[130], "      2 ns [    100] +128   ping();")


if __name__ == "__main__":
    main()
