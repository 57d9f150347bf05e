"""What a program takes away from itself, or replaces, takes nothing from it or from its trace."""

import re
import shutil
from pathlib import Path

from harness import BUILD, ROOT, main
from scenes import Scenes

HERE = Path(__file__).parent
PLUGIN = ROOT / "tests" / "record" / "plugin.c"


class Habits(Scenes):
    def setUp(self):
        super().setUp()
        self.prog = self.once("habits", HERE / "habits.c")
        self.plugin = self.once("plugin.so", "-fPIC", "-shared", PLUGIN)

    def test_every_habit(self):
        for scene in ["no_descriptors", "no_more_files", "no_file_size", "little_stack",
                      "little_data", "little_space", "space_raised_again", "locked",
                      "locked_within_limit", "locked_beyond_limit", "write_xor_execute",
                      "unprivileged", "unprivileged_write_xor_execute", "jailed"]:
            with self.subTest(scene):
                self.play(self.prog, scene, self.plugin)
                self.assertEqual(self.leaves(), {"go_on;work": 101, "work": 10})
                self.assertEqual(self.calls()["plugin_first"], scene != "no_more_files")

    def test_reserves_of_a_linked_runtime(self):
        prog = self.build("gcc", HERE / "habits.c", "-Wl,-u,latent_module_init",
                          BUILD / "liblatent.a")
        self.call(prog, "little_data")
        self.play(prog, "little_data")
        self.assertEqual(self.leaves(), {"go_on;work": 101, "work": 10})
        locked = self.call(prog, "locked", status=None)
        if locked.returncode == 77:
            self.skipTest(locked.stderr)
        self.assertEqual(locked.returncode, 0, locked.stderr)

    def test_exec_as_another_user(self):
        self.need_root()
        result = self.play(self.prog, "without", "privileges", "--", self.prog, "plain",
                           quiet=False)
        self.assertNotIn("ld.so", result.stderr)
        self.assertRegex(self.notes(), r"not traced: .*habits was started .*another.* user")

    def test_shell_that_could_not_load_the_runtime(self):
        result = self.play(self.prog, "shell_with_little_data", quiet=False)
        self.assertEqual(result.stdout, "\n")
        self.assertNotIn("ld.so", result.stderr)
        self.assertIn("too low a limit on memory", self.notes())

    def test_exec_in_a_jail(self):
        self.need_root()
        for library in re.findall(r"/\S+", self.call("ldd", self.prog).stdout):
            (self.dir / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, self.dir / library[1:])
        shutil.copy(self.prog, self.dir)
        result = self.play(self.prog, "without", self.dir, "--", "/habits", "plain", quiet=False)
        self.assertNotIn("ld.so", result.stderr)
        self.assertIn("/habits was started under another root", self.notes())

    def test_replacements_are_called_as_often_as_untraced(self):
        prog = self.build("gcc", "-fno-builtin", "-rdynamic", HERE / "replacements.c")
        plain = self.call(prog, "count_uses").stdout
        for options in [[], ["--clock", "monotonic"]]:
            self.assertEqual(self.play(prog, "count_uses", options=options).stdout, plain)
            self.assertEqual(self.leaves(), {"count_uses;work": 100000, "work": 10})
            self.assertGreater(self.calls()["malloc"], 0)

    def test_traced_paths_import_nothing_that_programs_replace(self):
        self.need("nm")
        # These reach into libc's or the unwinder's own state, so no program brings its own.
        allowed = re.compile(r"_Unwind_\w+|__\w+|_GLOBAL_OFFSET_TABLE_|environ|getauxval|"
                             r"dl_iterate_phdr|_r_debug|program_invocation_(short_)?name|"
                             r"makecontext|"  # its own is the one to ask
                             r"pthread_(atfork|key_\w+|setspecific)")
        # These get sites, and are never called.
        patched = {"restriction.c.o": {"mlockall", "prctl", "prlimit", "setrlimit", "syscall"},
                   "execs.c.o": {"execve"}}
        folder = BUILD / "CMakeFiles" / "latent_objects.dir" / "src"
        own = set(self.call("nm", "-j", "--defined-only", BUILD / "liblatent.a").stdout.split())
        for layer in ["base", "site", "edge", "record", "symbols"]:
            # Writing a snapshot is an ordinary call into the library, which may use malloc().
            objects = [path for path in (folder / layer).glob("*.o") if path.name != "snapshot.c.o"]
            self.assertTrue(objects, layer)
            for path in objects:
                imports = set(self.call("nm", "-j", "-u", path).stdout.split()) - own
                imports -= patched.get(path.name, set())
                with self.subTest(f"{layer}/{path.name}"):
                    self.assertEqual([name for name in imports if not allowed.fullmatch(name)], [])
                    self.assertNotIn("__tls_get_addr", imports)


main()
