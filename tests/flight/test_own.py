"""latent/record.h, and the examples."""

import json
import re
import shlex

from acting import HERE
from harness import CLANG, ROOT, Case, main


class Own(Case):
    def play(self, scene, cc="gcc"):
        self.need(cc)
        return self.call(self.build(cc, HERE / "own.c", "-ldl"), scene).stdout

    def lifetime(self, cc):
        printed = self.play("lifetime", cc)
        self.assertEqual(self.calls("running.latent"),
                         {"steps": 1, "step": 10, "who_called": 1, "doze": 1})
        self.assertEqual(self.calls("stopped.latent")["step"], 15)
        self.assertEqual(self.calls("again.latent"), {"step": 3})
        self.assertEqual(self.calls("child.latent"), {"step": 7})
        replay = self.latent("replay", "stopped.latent")
        self.assertIn("first mark", replay.stdout)
        self.assertNotIn("too early", replay.stdout)
        self.assertEqual(replay.stderr, "")
        rows = self.report("stopped.latent")["functions"]
        doze = next(row for row in rows if row["name"] == "doze")
        self.assertTrue(0.99 * 20e6 < doze["total_ns"] < 1.01 * int(printed))
        self.assertEqual(list(self.dir.glob("*.tmp")), [])

    def test_the_clock_is_as_coarse_as_the_command_finds_it(self):
        self.play("lifetime")
        self.latent("record", self.build("gcc", ROOT / "examples" / "demo.c"))
        self.assertEqual(self.report("stopped.latent")["resolution_ns"],
                         self.report()["resolution_ns"])

    def test_lifetime_gcc(self):
        self.lifetime("gcc")

    def test_lifetime_clang(self):
        self.lifetime(CLANG)

    def test_under_running_threads(self):
        self.play("busy")
        report = self.report("busy.latent")
        self.assertEqual((report["lost_events"], report["max_depth"]), (0, 2))
        self.assertTrue(3000 < self.calls("busy.latent")["step"] <= 2 * 8 * 1022)

    def test_a_thread_that_is_held_across_a_restart(self):
        prog, rounds = self.build("gcc", HERE / "restart.c", "-ldl"), 100
        for rseq in (0, 1):
            overlaps = self.call(prog, rounds, env={"GLIBC_TUNABLES": f"glibc.pthread.rseq={rseq}"})
            self.assertGreater(int(overlaps.stdout), rounds / 10)
            for trace in self.dir.glob("*.latent"):
                report = self.latent("report", "--format", "json", trace)
                rows = {row["name"]: (row["calls"], row["unfinished"])
                        for row in json.loads(report.stdout)["functions"]}
                self.assertEqual((rows["steps"], rows["step"], report.stderr),
                                 ((1, 0), (1500, 0), ""), f"rseq={rseq}")

    def test_ended_threads_make_room(self):
        self.play("churn")
        for last in range(188, 200):
            calls = self.calls(f"churn.{last}.latent")
            self.assertIn(calls["worker"], range(5, 22))
            self.assertEqual(calls["step"], 3000 * calls["worker"])
        self.assertEqual(self.latent("report", "churn.199.latent").stderr, "")

    def test_names_outlast_their_file(self):
        self.build("gcc", "-fPIC", "-shared", HERE.parent / "record" / "plugin.c", out="plugin.so")
        self.play("replaced")
        self.assertEqual(self.calls("replaced.latent"),
                         {"plugin_first": 1, "plugin_note": 2, "plugin_last": 1})

    def test_choosing_tracepoints(self):
        self.play("tracepoints")
        self.assertEqual([re.findall(r"db:\w+", self.latent("replay", name).stdout)
                          for name in "012"], [["db:read", "db:write"], ["db:write"], []])

    def test_a_restart_without_room(self):
        self.play("cramped")
        self.assertEqual(self.calls("cramped.latent"), {"steps": 1, "step": 3})

    def test_one_recorder_at_a_time(self):
        prog = self.build("gcc", HERE / "own.c", "-ldl")
        self.latent("record", prog, "recorded")
        self.assertIn("for the command", self.latent("replay").stdout)
        waiting = self.start(prog, "waiting")
        waiting.stdout.readline()
        refusal = self.latent("record", "-p", waiting.pid, status=1)
        self.assertIn("latent_record_start", refusal.stderr)


class Examples(Case):
    def test_record(self):
        self.call(self.build("gcc", ROOT / "examples" / "record.c"))
        self.assertIn("the job failed", self.latent("replay", "failure.latent").stdout[-500:])

    def test_the_tutorial(self):
        """On a loaded machine any request may be slow, so it may take several tries."""
        text = (ROOT / "docs" / "slow-request.md").read_text()
        lines = re.findall(r"^    \$ latent (.*)", text, re.MULTILINE)
        build, top, record, *readers = map(shlex.split, lines)
        self.latent(*[word.replace("examples/", f"{ROOT}/examples/") for word in build])
        server = self.start("./server")
        server.stdout.readline()

        def run(words):
            return self.latent(*[server.pid if word == "$pid" else word for word in words]).stdout

        self.assertIn("handle_request", run(top + ["--duration", "500ms"]))
        for _ in range(30):
            run(record + ["--snapshots", "1"])  # in place of Ctrl-C
            shown = "".join(map(run, readers))
            rows = {row["name"]: row for row in self.report("trace.1.latent")["functions"]}
            self.assertGreater(rows["handle_request"]["max_ns"], 5e6)
            if "save_cache" in shown:
                break
        self.assertIn("save_cache", shown)
        self.assertIsNone(server.poll())


main()
