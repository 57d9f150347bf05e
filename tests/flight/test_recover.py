"""latent recover: a trace out of a core dump."""

import os
import re
import shutil

from acting import HERE
from cores import Cores
from harness import main

CALLS_IN_RING = 32 * 1022


class Recovering(Cores):
    def setUp(self):
        super().setUp()
        self.prog = self.build("gcc", "-g", HERE / "crash.c")

    def rows(self):
        return {row["name"]: row for row in self.report()["functions"]}


class Dumps:
    """What holds for the dumps of both makers."""

    def check_crash(self, *command):
        core, printed = self.dump(*command)
        self.assertRegex(self.latent("recover", core).stderr,
                         r"\Alatent: wrote trace.latent: Segmentation fault in thread \d+\n\Z")
        rows = self.rows()
        self.assertEqual({name: (row["calls"], row["unfinished"]) for name, row in rows.items()},
                         {"serve": (1, 1), "fall": (1, 1), "doze": (1, 0), "steps": (2, 0),
                          "step": (5007, 0), "bystander": (1, 1), "park": (1, 1)})
        dozed = int(re.search(r"dozed (\d+)", printed)[1])
        self.assertTrue(0.99 * 50e6 < rows["doze"]["total_ns"] < 1.01 * dozed)
        self.assertGreater(rows["park"]["total_ns"], 0.99 * 50e6)

    def test_each_threads_last_calls(self):
        self.check_crash(self.prog)
        self.assertRegex(self.latent("replay").stdout, r'shop:order\W+id=42, item="tea"')
        self.assertTrue(self.rows()["fall"]["file"].endswith("crash.c"))
        self.assertEqual(self.calls("--thread", "bystander")["step"], 5000)
        self.assertIn("signal 11", self.latent("info").stdout)

    def test_only_the_latest_recording(self):
        self.check_crash(self.prog, "restart")

    def test_a_forked_child(self):
        self.check_crash(self.prog, "fork")

    def test_a_static_program(self):
        self.check_crash(self.build("gcc", "-static", HERE / "crash.c"))

    def test_it_grows_only_by_the_rings_in_use(self):
        def size(scene):
            return (self.dir / self.dump(self.prog, scene)[0]).stat().st_size

        unrecorded, short, long = size("unrecorded"), size("short"), size("long")
        self.assertLess(short - unrecorded, 4 << 20)
        self.assertAlmostEqual(long - short, 1 << 20, delta=256 << 10)
        self.latent("recover", next(self.dir.glob("*.core")))
        self.assertAlmostEqual(self.calls()["step"] - 5000, CALLS_IN_RING, delta=1100)
        self.assertEqual(self.rows()["fall"]["unfinished"], 1)

    def test_no_recording(self):
        result = self.latent("recover", self.dump(self.prog, "unrecorded")[0], status=1)
        self.assertIn("holds no recording", result.stderr)
        self.assertEqual(list(self.dir.glob("*.latent")), [])

    def test_cut_anywhere(self):
        """Whatever is recovered is the whole recording."""
        core = self.dir / self.dump(self.prog)[0]
        size, statuses = core.stat().st_size, set()
        for length in [size - 20000, *range(size * 15 // 16, 0, -size // 16), 5000, 100]:
            os.truncate(core, length)
            result = self.latent("recover", core, status=None)
            self.assertIn("is cut short", result.stderr)
            statuses.add(result.returncode)
            self.assertEqual(self.calls()["step"], 5007)
        self.assertEqual(statuses, {0, 1})


class Kernel(Dumps, Recovering):
    dump = Cores.kernel_core


class Gdb(Dumps, Recovering):
    dump = Cores.gdb_core


class Files(Recovering):
    def check_addresses(self, core):
        self.assertIn("prog is missing, or is not the build that ran",
                      self.latent("recover", core).stderr)
        calls = self.calls()
        self.assertEqual([name for name in calls if not name.startswith("0x")], [])
        self.assertEqual(sorted(calls.values()), [1, 1, 1, 1, 1, 2, 5007])

    def test_binaries_are_matched_by_build_id(self):
        core, _ = self.gdb_core(self.prog)
        (self.dir / "away").mkdir()
        shutil.move(self.dir / "prog", self.dir / "away")
        self.check_addresses(core)
        self.build("gcc", "-O0", HERE / "crash.c")
        self.check_addresses(core)
        shutil.move(self.dir / core, self.dir / "away")
        self.assertNotIn("warning", self.latent("recover", f"away/{core}").stderr)
        self.assertEqual(self.calls()["step"], 5007)

    def test_without_a_build_id_the_file_must_be_unchanged(self):
        core, _ = self.gdb_core(self.build("gcc", "-Wl,--build-id=none", HERE / "crash.c"))
        self.latent("recover", core)
        self.assertEqual(self.calls()["step"], 5007)
        self.build("gcc", "-O0", "-Wl,--build-id=none", HERE / "crash.c")
        self.check_addresses(core)

    def test_mistakes(self):
        core, _ = self.gdb_core(self.prog)
        self.latent("recover", status=2)
        for operand, message in [("absent", "No such file"), (".", "Is a directory"),
                                 (self.prog, "not a core dump"),
                                 (self.write("empty", ""), "not a core dump")]:
            self.assertIn(message, self.latent("recover", operand, status=1).stderr)
        self.assertIn("overwrite", self.latent("recover", "-o", core, core, status=1).stderr)
        self.assertIn("`latent recover`", self.latent("report", core, status=1).stderr)


main()
