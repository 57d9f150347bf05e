"""The timeline exports, as Perfetto's trace processor understands them."""

from collections import Counter
from pathlib import Path

import perfetto
import scripted
from harness import ROOT, Case, main

SLICES = """select json_array(tid, depth, ts, dur, slice.name) from slice
            left join thread_track on track_id = thread_track.id left join thread using (utid)"""
ARGUMENTS = """select json_array(name, substr(key, instr(key, '.') + 1), display_value)
               from slice join args using (arg_set_id)
               where key like 'debug.%' or key like 'args.%'"""
TRACKS = "select json_array(name, track_id, category) from slice"
THREADS = """select json_array(tid, thread.name, pid, process.name)
             from thread join process using (upid) where tid in (100, 101)"""


class Perfetto(Case):
    format = "perfetto"

    def query(self, *queries, options=()):
        return perfetto.query(self, *queries, format=self.format, options=options)

    def test_every_call_keeps_its_thread_depth_and_times(self):
        forest = scripted.Forest(seed=1)
        forest.script.save(self.dir)
        slices, = self.query(SLICES)
        self.assertEqual(Counter(slices), Counter(forest.slices))

    def test_values_events_and_stacks(self):
        scripted.everything().save(self.dir)
        slices, arguments, tracks, threads = self.query(SLICES, ARGUMENTS, TRACKS, THREADS)
        self.assertCountEqual([each[1:] for each in slices], [
            (0, 0, 20000, "main"), (1, 100, 200, "open"), (1, 1000, 9000, "work"),
            (2, 1100, 0, "db:query"), (2, 1200, 0, "half way"), (2, 1300, 0, "setjmp"),
            (2, 2000, 7000, "wait"), (0, 3000, 5000, "waiting"), (2, 9100, 100, "throws"),
            (2, 9300, 300, "first"), (3, 9400, 200, "second"), (1, 11000, 1000, "resume"),
            (0, 11100, 1900, "task"), (1, 11200, 100, "step"), (0, 14000, 500, "serve"),
            (0, 14500, 0, "lost events")])
        self.assertLessEqual({
            ("open", "path", 'a "b"'), ("open", "mode", "-2"), ("open", "ratio", "1.5"),
            ("open", "create", "true"), ("open", "return", "3"), ("work", "return", "ok"),
            ("db:query", "id", "7"), ("db:query", "text", "select"),
            ("lost events", "count", "42"), ("throws", "call end", "unwound"),
            ("main", "call start", "began earlier"), ("main", "call end", "unfinished"),
        }, set(arguments))
        track = {name: number for name, number, _ in tracks}
        self.assertEqual(len({track[name] for name in ("main", "task", "serve", "waiting")}), 4)
        self.assertIn(("setjmp", track["main"], "untimed"), tracks)
        self.assertCountEqual(threads,
                              [(100, "worker0", 100, "prog"), (101, "worker1", 100, "prog")])

    def test_a_real_program_agrees_with_its_report(self):
        self.latent("record", self.build("gcc", Path(__file__).with_name("family.c")))
        sums, = self.query("""select json_array(name, count(*), max(dur)) from slice
                              where name in ('fibonacci', 'worker') group by name""")
        report = {each["name"]: each for each in self.report()["functions"]}
        self.assertEqual(sums, [(name, calls, report[name]["max_ns"])
                                for name, calls in [("fibonacci", 5 * 177), ("worker", 5)]])

    def test_a_real_program_s_tracepoints(self):
        self.latent("record", "-T", "db:*", self.build("gcc", ROOT / "examples" / "tracepoint.c"))
        arguments, = self.query(ARGUMENTS)
        self.assertCountEqual([each[1:] for each in arguments if each[0] == "db:query"], [
            ("id", "1"), ("text", "begin"), ("id", "2"), ("text", "select 1"),
            ("id", "3"), ("text", "commit")])

    def test_names_stay_text(self):
        names = scripted.AWKWARD + ["long" * 3000]
        scripted.named(names + [scripted.HOSTILE]).save(self.dir)
        slices, = self.query(SLICES)
        self.assertEqual([each[4] for each in slices[1:-1]], names)
        self.assertTrue(slices[-1][4].startswith("bell"))

    def test_the_advice_for_a_deep_trace_works(self):
        scripted.recursion(300).save(self.dir)
        self.assertIn("-D 250", self.latent("export", "--format", self.format, "-o", "x").stderr)
        slices, = self.query(SLICES, options=["-D", "250"])
        self.assertEqual([each[1] for each in slices], list(range(250)))


class Chrome(Perfetto):
    format = "chrome"


if __name__ == "__main__":
    main()
