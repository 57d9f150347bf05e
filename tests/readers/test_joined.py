"""Several traces from one host are read as one."""

import json
import re
from collections import defaultdict

from harness import ROOT, Case, main
from page_case import page_parts
from scripted import Script

PROGRAM = """
#include <stdlib.h>
#include <unistd.h>
#include "check.h"
KEEP void nap(void) { usleep(20000); }
int main(int argc, char **argv) { for (int i = atoi(argv[1]); i--;) nap(); }
"""

# hold() is unfinished in the snapshot, and ends in the last trace. Both have overwritten rings.
SPANNING = """
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>
#include "check.h"
static sem_t held, freed;
KEEP void churn(void) { __asm__ volatile(""); }
KEEP void slow(void) { usleep(1); }
KEEP void hold(void) { sem_post(&held); sem_wait(&freed); }
static void *holder(void *unused) { hold(); return unused; }
int main(void)
{
    pthread_t thread;

    for (int i = 0; i < 20000; i++)
        churn();
    sem_init(&held, 0, 0);
    sem_init(&freed, 0, 0);
    pthread_create(&thread, NULL, holder, NULL);
    sem_wait(&held);
    slow();
    while (access("trace.1.latent", F_OK))
        usleep(1000);
    sem_post(&freed);
    return pthread_join(thread, NULL);
}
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

    def test_a_call_in_two_snapshots_is_one_call_in_two_pieces(self):
        self.latent("record", "--snapshot-when", "slow>0", "-t", "0", "--ring", "128K",
                    self.build("gcc", self.write("spanning.c", SPANNING)))
        files = "trace.1.latent", "trace.latent"

        def lines(*command):
            return self.latent(*command, "-F", "hold", *files).stdout.splitlines()

        self.assertEqual(lines("export", "--format", "folded", "--weight", "calls"), ["hold 1"])
        self.assertEqual([json.loads(line)["complete"]
                          for line in lines("export", "--format", "jsonl")], [False, False])
        self.assertEqual("".join(lines("export", "--format", "chrome")).count("call start"), 1)
        second = lines("replay", "--handles")[-1]
        self.assertIn("began earlier", second)
        handle = re.search(r"--call ([\d.@]+)", second)[1]
        self.assertIn("hold", self.latent("replay", "--call", handle, *files).stdout)
        lines("view", "--call", handle, "-o", "page.html")
        lines("view", "-o", "page.html")
        summary = json.loads(page_parts((self.dir / "page.html").read_text())["summary"])
        self.assertEqual((summary["callCount"], summary["functions"][0]["marks"]), (1, ""))

    def test_a_note_that_several_have_counts_once(self):
        sample = ROOT / "tests/trace/v2.latent"
        said = self.latent("replay", sample, sample).stderr
        self.assertIn("lacks calls of 1 function,", said)
        self.assertEqual(said.count("process 77 was not traced"), 1)

    def test_another_host_is_refused(self):
        self.latent("record", self.program, 1)
        script = Script()
        script.call("work", 1000, 2000)
        script.save(self.dir, "other.latent")
        for command in (["replay"], ["view"], ["export", "--format", "chrome"]):
            self.assertIn("share no timeline",
                          self.latent(*command, "trace.latent", "other.latent", status=1).stderr)


main()
