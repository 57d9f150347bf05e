"""The runtime makes no call that a filter of the program's would punish."""

import platform
import re
from pathlib import Path

from harness import BUILD, ROOT, SPLIT_LIBC, SUPPORT, main
from scenes import Scenes

SOURCE = Path(__file__).with_name("seccomp.c")
# What an attach never runs: launching, a program's own use of the library, and breakpoints.
NOT_IN_AN_ATTACH = re.compile(r"/(interpose|grace|hook|promote|smp|alternative)/|"
                              r"/record/(invitation|own|snapshot|writers)|/text/trap|/base/log")


class Seccomp(Scenes):
    def setUp(self):
        super().setUp()
        self.prog = self.once("seccomp", "-g", SOURCE)
        self.plugin = self.once("plugin.so", "-fPIC", "-shared", ROOT / "tests/record/plugin.c")

    def check_whole(self, prog, scene):
        self.call(prog, scene, self.plugin, status=None)
        self.play(prog, scene, self.plugin, options=["-A", "measure"], quiet=False)
        calls = self.calls()
        self.assertEqual([calls[name] for name in ("leaf", "plugin_first", "after_exec")],
                         [100000 + 10 + 100 + 2 * 1000, 1, 2])
        self.assertIn("exit 0 was run by system() or popen() under a seccomp", self.notes())

    def test_through_threads_forks_plugins_and_execs(self):
        for scene in ("deny_list", "no_writable_code"):
            with self.subTest(scene):
                self.check_whole(self.prog, scene)

    def test_when_another_copy_acts(self):
        self.check_whole(self.build("gcc", "-g", SOURCE, "-Wl,-u,latent_module_init",
                                    BUILD / "liblatent.a"), "deny_list")

    def test_allow_list(self):
        self.play(self.prog, "allow_list")
        self.assertEqual(self.leaves(), {"allow_list;work": 100100, "work": 10})

    def test_what_ends_the_recording_of_a_process(self):
        for scene in ("strict", "no_counter", "own_thread_pointer"):
            with self.subTest(scene):
                self.play(self.prog, scene, quiet=False)
                self.assertEqual(self.calls()["leaf"], 10)
                self.assertIn("ran untraced from then on", self.notes())

    def test_a_static_executable(self):
        if platform.machine() != "x86_64":
            self.skipTest("libc's wrappers get sites on x86-64 alone")
        prog = "./static"
        self.latent("cc", "--link-runtime", "gcc", "-static", "-O2", "-pthread", "-D_GNU_SOURCE",
                    f"-I{SUPPORT}", SOURCE, *SPLIT_LIBC, "-o", prog)
        self.play(prog, "allow_list")
        self.assertEqual(self.leaves(), {"allow_list;work": 100100, "work": 10})
        for scene in ("strict", "no_counter"):
            with self.subTest(scene):
                self.play(prog, scene, quiet=False)
                self.assertEqual(self.calls()["leaf"], 10)
                self.assertIn("ran untraced from then on", self.notes())

    def test_the_list_of_calls_is_whole(self):
        listed = set(re.findall(r"SYSCALL_\(\w+, (\w+)", (ROOT / "abi/syscalls.h").read_text()))
        made = {name: path.name for path in (ROOT / "src").rglob("*.[ch]")
                if not NOT_IN_AN_ATTACH.search(str(path.relative_to(ROOT)))
                for name in re.findall(r"\bsys\((\w+)", path.read_text())}
        self.assertIn("membarrier", made)
        self.assertEqual({name: made[name] for name in made.keys() - listed}, {})


main()
