"""Several traces from one host are read as one."""

import json
import re
from collections import defaultdict

from harness import Case, main
from scripted import Script

PROGRAM = """
#include <stdlib.h>
#include <unistd.h>
#include "check.h"
KEEP void nap(void) { usleep(20000); }
int main(int argc, char **argv) { for (int i = atoi(argv[1]); i--;) nap(); }
"""


class Joined(Case):
    def setUp(self):
        super().setUp()
        self.program = self.build("gcc", self.write("naps.c", PROGRAM))

    def naps(self, *files):
        """The start, end and process of each, from a timeline."""
        events = json.loads(self.latent("export", "--format", "chrome", *files).stdout)
        naps, stacks = [], defaultdict(list)
        for event in events["traceEvents"]:
            stack = stacks[event["pid"], event.get("tid")]
            if event["ph"] == "B":
                stack.append(event)
            elif event["ph"] == "E" and (begin := stack.pop())["name"] == "nap":
                naps.append((begin["ts"], event["ts"], event["pid"]))
        return sorted(naps)

    def test_two_runs_lie_one_after_the_other(self):
        for name, count in (("a", 2), ("b", 3)):
            self.latent("record", "-o", name, self.program, count)
        naps = self.naps("b", "a")
        first = naps[0][2]
        self.assertEqual([nap[2] == first for nap in naps], [True] * 2 + [False] * 3)
        self.assertTrue(all(one[1] <= next[0] for one, next in zip(naps, naps[1:])))
        self.assertRegex(self.latent("export", "--format", "folded", "--weight", "calls", "a",
                                     "b").stdout, r"(?m)^main;nap 5$")
        self.latent("view", "a", "b", "-o", "both.html")

        listing = self.latent("replay", "--handles", "a", "b").stdout
        handles = re.findall(r"nap.*--call (\S+)", listing)
        self.assertEqual(len(set(handles)), 5)
        for handle in handles:
            chosen = self.latent("replay", "--call", handle, "a", "b").stdout
            self.assertEqual(chosen.count("nap"), 1)
        later = self.latent("replay", "-r", f"{naps[2][0] * 1000 - 1000:.0f}~", "a", "b").stdout
        self.assertEqual(later.count("nap"), 3)

    def test_overlapping_snapshots_show_each_call_once(self):
        self.latent("record", "--snapshot-when", "nap>5ms", self.program, 4)
        files = sorted(self.dir.glob("trace*.latent"))
        self.assertGreater(sum(len(self.naps(file)) for file in files), 4)
        whole = [nap for nap in self.naps(*files) if nap[1] - nap[0] > 1]
        self.assertTrue(all(one[1] <= next[0] for one, next in zip(whole, whole[1:])))
        self.assertRegex(self.latent("export", "--format", "folded", "--weight", "calls",
                                     *files).stdout, r"(?m);nap 4$")

    def test_another_host_is_refused(self):
        self.latent("record", self.program, 1)
        script = Script()
        script.call("work", 1000, 2000)
        script.save(self.dir, "other.latent")
        for command in (["replay"], ["view"], ["export", "--format", "chrome"]):
            self.assertIn("share no timeline",
                          self.latent(*command, "trace.latent", "other.latent", status=1).stderr)


main()
