"""On a hardened or failing host a program is traced in another way, or runs on with a warning."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

from harness import LATENT, ROOT, SUPPORT, main
from scenes import Scenes

HERE = Path(__file__).parent
SYSTEM_V = ["shmget", "shmat", "shmctl"]


class Hosts(Scenes):
    def setUp(self):
        super().setUp()
        self.prog = self.once("habits", HERE / "habits.c")
        self.plugin = self.once("plugin.so", "-fPIC", "-shared", ROOT / "tests/record/plugin.c")

    def without(self, *things):
        return [self.prog, "without", *things, "--"]

    def check(self, *things, status):
        return self.call(*self.without(*things), LATENT, "check", self.prog, status=status).stdout

    def test_falls_back_by_itself(self):
        for things, memory in [
            (["write-execute"], "System V"),
            (["membarrier", "memfd_create", "rseq"], "System V"),
            (["write-execute", "memfd_create", "membarrier"], "System V"),
            (["madvise"], "System V"),
            (SYSTEM_V, "a memfd"),
            (["write-execute", "memfd_create", "membarrier", "rseq", *SYSTEM_V], "an unnamed file"),
        ]:
            with self.subTest(things=things):
                self.play("env", "-i", self.prog, "as_it_is", self.plugin,
                          before=self.without(*things), options=["--buffer", "4M"])
                self.assertEqual(self.leaves(), {"go_on;work": 101, "work": 10})
                self.assertEqual(self.calls()["plugin_first"], 1)
                self.assertIn(memory, self.check(*things, status=0))

    def test_no_code_can_be_written(self):
        result = self.play(self.prog, "as_it_is", self.plugin, before=self.without("mremap"),
                           quiet=False)
        self.assertIn("this system lets no code be written", result.stderr)
        self.assertIn("lets no code be written", self.check("mremap", status=1))

    def test_no_shared_memory(self):
        things = ["memfd_create", "fallocate", *SYSTEM_V]
        result = self.play(self.prog, "flood", before=self.without(*things), quiet=False)
        self.assertEqual(result.stdout, "before\nafter\n")
        self.assertIn("runs untraced", result.stderr)
        self.assertIn("no shared memory", self.check(*things, status=1))

    def test_full_disk(self):
        for before, output, message in [([], "/dev/full", "No space left"),
                                        (["prlimit", "--fsize=4000"], "trace.latent", "too large")]:
            with self.subTest(message):
                self.need(*before[:1])
                result = self.play(self.prog, "flood", options=["-o", output], before=before,
                                   status=1, quiet=False)
                self.assertEqual(result.stdout, "before\nafter\n")
                self.assertIn(message, result.stderr)
                self.assertNotIn("warning", result.stderr)
        self.assertIn("trace.latent", self.latent("report", status=None).stderr)

    def flooding(self):
        child = self.start(LATENT, "record", "--buffer", "1M", self.prog, "flood",
                           stdin=subprocess.PIPE)
        self.assertEqual(child.stdout.readline(), "before\n")
        return child

    def test_killed_recorder(self):
        child = self.flooding()
        child.send_signal(signal.SIGKILL)
        child.wait()
        self.assertEqual(child.communicate("\n", timeout=60), ("after\n", ""))

    def test_only_the_owner_can_read_the_rings(self):
        child = self.flooding()
        segments = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()]
        self.assertEqual([row[2][-3:] for row in segments if row[4] == str(child.pid)], ["600"])
        for link in Path(f"/proc/{child.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # the recorder opens files in passing
                if link.is_file() and os.readlink(link).startswith(("/SYSV", str(self.dir))):
                    self.assertEqual(link.stat().st_mode & 0o077, 0)
        child.communicate("\n")

    def test_privileged_program_ignores_the_variables(self):
        """Set-group-ID leaves the arena in reach, so only the runtime's rule keeps it out."""
        self.need_root()
        self.latent("cc", "--link-runtime", "gcc", "-O2", "-D_GNU_SOURCE", f"-I{SUPPORT}",
                    HERE / "habits.c", "-o", "plain")
        shutil.copy(self.dir / "plain", self.dir / "setgid")
        os.chown(self.dir / "setgid", 0, 65534)
        (self.dir / "setgid").chmod(0o2755)
        if self.call("./setgid", "privileged").stdout != "1\n":
            self.skipTest("the set-group-ID bit has no effect here")
        self.play("sh", "-c", "./plain plain; ./setgid privileged", quiet=False)
        self.assertEqual(self.leaves(), {"plain;work": 1})
        self.assertIn("./setgid runs with raised privileges", self.notes())

    def test_scribbling_on_the_arena(self):
        prog = self.build("gcc", f"-I{ROOT}", HERE / "scribble.c")
        for scene in [["fill", 0], ["fill", 0x41], ["fill", 0xff], ["take_all_blocks"],
                      ["sprinkle", 1], ["sprinkle", 2], ["sprinkle", 3]]:
            with self.subTest(scene=scene):
                result = self.play(prog, *scene, options=["--buffer", "1M"], quiet=False,
                                   timeout=60)
                self.assertEqual(result.stdout, "done\n")
                self.latent("report")
                if scene[0] != "sprinkle":
                    self.assertIn("wrote over the memory", self.notes())


main()
