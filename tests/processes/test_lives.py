"""However a process or thread is made or ends, its calls are in the trace, under their callers."""

from pathlib import Path

from harness import LATENT, main
from scenes import Scenes

HERE = Path(__file__).parent


class Lives(Scenes):
    def setUp(self):
        super().setUp()
        self.prog = self.once("lives", HERE / "lives.c")

    def test_every_way(self):
        for scene in ["by_fork", "by_fork_without_handlers", "by_system_call", "by_vfork",
                      "by_clone", "by_clone_that_borrows", "into_namespaces", "by_spawn",
                      "by_exec_from_thread", "by_daemon", "by_leaving_first"]:
            with self.subTest(scene):
                self.play(self.prog, scene)
                self.assertEqual(self.leaves(), {f"{scene};work": 3, "child;work": 7})
                self.assertEqual(self.calls()[scene], 1)

    def test_clone_that_shares_thread_local_data_is_counted_as_lost(self):
        result = self.play(self.prog, "by_clone_that_shares", quiet=False)
        self.assertIn("200,004 events were lost by tasks that clone()", result.stderr)
        self.assertEqual(self.calls(), {"main": 1, "by_clone_that_shares": 1, "work": 1,
                                        "leaf": 100000})
        self.assertEqual((self.report()["lost_events"], self.report()["max_depth"]), (200004, 4))

    def test_slots_are_used_again(self):
        self.play(self.prog, "short_threads", options=["--buffer", "4M"])
        self.assertEqual(self.calls(), {"main": 1, "short_threads": 1, "work": 3000, "leaf": 6000})
        self.play(self.prog, "short_processes", options=["--buffer", "1M"])
        self.assertEqual(self.leaves(), {"short_processes;work": 900, "child;work": 2100})

    def test_ended_threads_that_are_yet_to_be_found_are_no_crowd(self):
        self.call("gcc", "-shared", "-fPIC", HERE / "slow_look.c", "-o", "slow_look.so", "-ldl")
        self.play(self.prog, "burst_during_a_look", options=["--buffer", "4M"],
                  env={"LD_PRELOAD": "./slow_look.so", "ASAN_OPTIONS": "verify_asan_link_order=0"})
        self.assertEqual(self.calls()["work"], 300)

    def test_more_threads_than_slots(self):
        result = self.play(self.prog, "crowd", options=["--buffer", "1M"], quiet=False)
        self.assertIn("A larger --buffer holds more threads", result.stderr)
        rows = self.report()["functions"]
        recorded = sum(2 * row["calls"] - row["unfinished"] for row in rows)
        lost = self.report()["lost_events"]
        # A thread that gets a slot late has exits whose entries were lost.
        self.assertTrue(0 < lost and abs(4 + 100 * 14 - recorded - lost) <= 100, (recorded, lost))

    def test_exec_in_new_namespaces(self):
        self.need("unshare")
        for flags, sure in [(["-Urpf", "--mount-proc"], True), (["-i"], False), (["-Uri"], False)]:
            with self.subTest(flags=flags):
                if self.call("unshare", *flags, "true", status=None).returncode:
                    self.skipTest("no new namespaces are allowed")
                result = self.play("unshare", *flags, self.prog, "by_spawn", quiet=sure)
                if result.stderr:
                    self.assertIn("out of the recorder's reach", self.notes())
                else:
                    self.assertEqual(self.leaves(), {"by_spawn;work": 3, "child;work": 7})

    def test_nested_recording(self):
        script = f"{LATENT} record -o inner.latent {self.prog} by_spawn && {self.prog} child"
        self.play("sh", "-c", script, quiet=False)
        self.assertEqual(self.leaves(), {"child;work": 7})
        self.assertIn("lives belongs to another recording", self.notes())
        self.assertEqual(self.calls("inner.latent")["leaf"], 10)


main()
