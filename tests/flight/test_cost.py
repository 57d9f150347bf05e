"""The two ways to record for less: the tick clock and the overhead budget."""

import re
import signal

from acting import Acting
from harness import ROOT, Case, main


class Tick(Acting):
    def check(self):
        self.do("steps 100000", "request 50", "move 1", "fork", "others 9")
        self.finish()
        rows, report = self.rows(), self.report()
        self.assertEqual([rows[name]["calls"] for name in ("step", "request", "other")],
                         [100000, 2, 9])
        self.assertEqual((rows["request"]["unfinished"], rows["request"]["partial"]), (0, 0))
        self.assertEqual(rows["step"]["min_ns"], 0)
        self.assertGreater(rows["request"]["max_ns"], 10e6)
        self.assertGreaterEqual(report["resolution_ns"], 5000)
        self.assertIn("tick, resolution", self.latent("info").stdout)
        self.assertIn("resolution", self.latent("report").stderr)

    def test_launched(self):
        self.launch("--clock", "tick")
        self.check()

    def test_attached_with_a_ring(self):
        self.attach("--clock", "tick", "--ring", "8M")
        self.check()

    def test_order_across_threads_while_the_clock_stands_still(self):
        self.launch("--clock", "tick")
        self.recorder.send_signal(signal.SIGSTOP)
        self.do("move 1")
        self.recorder.send_signal(signal.SIGCONT)
        self.finish()
        row = self.rows()["request"]
        self.assertEqual((row["calls"], row["unfinished"], row["partial"]), (1, 0, 0))

    def test_coroutines_that_change_threads_within_a_tick(self):
        pool = self.build("gcc", f"-I{ROOT}", ROOT / "tests/cases/coroutine_pool/main.c")
        self.latent("record", "--clock", "tick", pool)
        rows = self.rows().values()
        self.assertEqual(sum(row["unfinished"] + row["partial"] for row in rows), 0)
        self.assertEqual(self.calls("-F", "body")["park"], 8000)


class Budget(Acting):
    def step_until(self, state):
        self.until(lambda: self.do("steps 1000000", "code") == state)

    def check_only_step_was_dropped(self):
        self.do("others 50")
        self.finish()
        self.assertEqual(self.calls()["other"], 50)
        self.assertIn("step was dropped at", self.latent("info").stdout)
        self.assertIn("dropped to save overhead", self.latent("report").stderr)

    def test_launched(self):
        self.launch("--max-overhead", "5")
        self.step_until("changed")
        self.check_only_step_was_dropped()

    def test_in_a_fork_with_a_ring(self):
        self.launch("--max-overhead", "5", "--ring", "1M")
        self.do("fork")
        self.step_until("changed")
        self.check_only_step_was_dropped()

    def test_attached_it_is_the_default(self):
        self.attach(budget=())
        self.step_until("same")
        self.check_only_step_was_dropped()

    def test_off_lifts_it(self):
        self.attach("--max-overhead", "off", "-t", "1ms", budget=())
        self.do("steps 10000000")
        self.finish()
        self.assertEqual(self.calls()["step"], 10000000)

    def test_a_later_process_starts_without_it(self):
        self.write("first", "steps 100000000\n")
        self.write("second", "long 100\n")
        self.latent("record", "--max-overhead", "5", "sh", "-c", "./prog <first; ./prog <second")
        timed = {name: row["calls"] - row["untimed"]
                 for name, row in self.rows("-F", "request").items()}
        # It is counted if a trial happens to be on.
        self.assertEqual({"step": 0, **timed}, {"request": 1, "steps": 1, "step": 0})

    def test_a_light_load_loses_nothing(self):
        self.launch("--max-overhead", "5")
        self.do("steps 3000", "request 50", "steps 3000")
        self.assertEqual(self.finish(), "")
        self.assertEqual(self.calls()["step"], 6000)

    def test_an_open_call_of_a_dropped_function_takes_no_callees(self):
        self.launch("--max-overhead", "5")
        self.do("nested 100000000")
        self.finish()
        self.assertIn("recurse was dropped", self.latent("info").stdout)
        self.assertEqual(self.calls("-F", "between")["other"], 1)


class Ranking(Case):
    def record(self, *options, seconds=0):
        prog = self.build("gcc", ROOT / "tests/flight/ranks.c")
        said = self.latent("record", "--max-overhead", "5", *options, prog, seconds).stderr
        self.notes = self.latent("info").stdout
        return said

    def test_the_longest_calls_stay_timed(self):
        self.record("-t", "1ms")
        rows = {row["name"]: row for row in self.report()["functions"]}
        self.assertEqual((rows["batch"]["calls"], rows["batch"]["untimed"]), (2000, 0))
        self.assertIn("tiny was dropped", self.notes)

    def test_a_tail_call_counts_for_its_caller(self):
        self.record("-t", "1ms", "-P", "forward,outer,item,inner,batch")
        rows = {row["name"]: row["calls"] for row in self.report()["functions"]}
        self.assertGreaterEqual(rows["forward"], 0.9 * max(rows["item"], rows["inner"]))

    def test_counting_comes_before_dropping(self):
        """Which budget has room to count it, but not to time it, depends on the machine."""
        for percent in 5, 4, 6, 3, 8, 2, 11, 1.4, 1, 15:
            self.record("-t", "1ms", "-P", "item,batch", "--max-overhead", percent,
                        "--clock", "monotonic")  # a dearer clock widens the range
            if "item is untimed" in self.notes:
                break
        self.assertIn("item is untimed", self.notes)

    def test_what_was_named_comes_first(self):
        self.record("-t", "1ms", "--count", "item")
        self.assertRegex(self.notes, "(inner|outer) (is untimed|was dropped)")

    def test_a_function_that_cools_is_timed_again(self):
        self.record(seconds=6)
        self.assertIn("tiny was dropped", self.notes)
        self.assertNotIn("about 0 calls", self.notes)
        tiny = [row for row in self.report("-F", "cool")["functions"] if row["name"] == "tiny"]
        self.assertGreater(tiny[0]["calls"], tiny[0]["untimed"])

    def test_a_trigger_that_costs_too_much_is_told_of(self):
        said = self.record("--snapshot-when", "tiny>1h")
        self.assertIn("beyond --max-overhead", said)
        self.assertNotIn("tiny was dropped", self.notes)

    def test_verbose_says_what_it_cost(self):
        def percent(*options):
            said = self.record("-v", "-t", "1ms", "--max-overhead", "100000", *options)
            return float(re.search(r"added about ([\d.]+)%", said)[1])

        self.assertGreater(percent("-P", "item"), 10 * percent("-P", "batch") + 0.1)


class BudgetWithPlainNops(Acting):
    def test_under_running_threads(self):
        self.call("gcc", "-O2", "-pthread", "-D_GNU_SOURCE", "-fpatchable-function-entry=5",
                  ROOT / "tests/flight/actor.c", "-o", self.prog)
        self.launch("--max-overhead", "5")
        self.do("busy 2")
        self.until(lambda: self.do("code") == "changed")
        self.do("others 50")
        self.finish()
        self.assertEqual(self.calls()["other"], 50)


main()
