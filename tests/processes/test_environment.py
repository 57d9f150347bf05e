"""An exec is followed whatever its environment, which stays as given; or the trace says why not."""

import shutil
from pathlib import Path

from harness import BUILD, SUPPORT, main
from scenes import FOLDER, Scenes

HERE = Path(__file__).parent


class Environment(Scenes):
    def setUp(self):
        super().setUp()
        self.prog = self.once("environment", HERE / "environment.c")

    def same_as_untraced(self, *command, **more):
        result = self.play(*command, **more)
        self.assertEqual(result.stdout, self.call(*command).stdout)
        return result

    def test_given_environment(self):
        self.same_as_untraced(self.prog, "given")
        self.assertEqual(self.leaves(), {"show;work": 21})

    def test_cleared_environment(self):
        self.assertIn("it's sh\n$1\n", self.same_as_untraced(self.prog, "cleared", FOLDER).stdout)
        self.assertEqual(self.leaves(), {"show;work": 6})

    def test_through_scripts_and_programs_without_sites(self):
        self.write("script", f"#! /bin/sh -e\nenv -i A=1 {self.prog} show\n")
        (self.dir / "script").chmod(0o755)
        self.assertEqual(self.play("env", "-i", "env", "./script").stdout, "A=1\n")
        self.assertEqual(self.leaves(), {"show;work": 1})

    def test_copies_of_the_runtime_that_are_linked_in(self):
        for name, flags in [("shared", ["--link-runtime", "gcc"]),
                            ("archive", ["gcc", "-Wl,-u,latent_module_init",
                                         BUILD / "liblatent.a"]),
                            ("whole", ["--link-runtime", "gcc", "-static"])]:
            with self.subTest(name):
                self.latent("cc", *flags, "-O2", "-D_GNU_SOURCE", f"-I{SUPPORT}",
                            HERE / "environment.c", "-o", name)
                self.assertEqual(self.play("env", "-i", "A=1", f"./{name}", "show").stdout, "A=1\n")
                self.assertEqual(self.leaves(), {"show;work": 1})
                if name != "whole":
                    self.same_as_untraced(f"./{name}", "given")
                    self.assertEqual(self.leaves(), {"show;work": 21})

    def test_static_child_sees_nothing_and_is_named(self):
        static = self.once("static", "-static", HERE / "environment.c")
        script = f"{self.prog} show >/dev/null" + 2 * f"; env -i PATH={FOLDER} static show"
        result = self.same_as_untraced("sh", "-c", script, quiet=False)
        self.assertIn("--link-runtime", result.stderr)
        self.assertRegex(self.notes(), r"process \d+ was not traced: static is static.*\(2 times\)")
        shutil.copy(static, self.dir / "busy")
        self.play(self.prog, "failing", "./busy")
        self.assertNotIn("not traced", self.notes())

    def test_the_program_that_is_looked_at_is_the_one_that_runs(self):
        static = self.once("static", "-static", HERE / "environment.c")
        (self.dir / "static").mkdir()
        result = self.play("env", "-i", f"PATH={self.dir}:{FOLDER}", "static", "show", quiet=False)
        self.assertNotIn("LD_PRELOAD", result.stdout)
        self.assertIn("static is static", result.stderr)
        shutil.copy(static, self.dir / "true")
        self.play(self.prog, "default_path", env={"PATH": str(self.dir)})

    def test_a_foreign_loader_that_is_run_by_name(self):
        shutil.copy(self.once("static", "-static", HERE / "environment.c"), self.dir / "ld-musl.so")
        result = self.play("env", "./ld-musl.so", "show", quiet=False)
        self.assertNotIn("LD_PRELOAD", result.stdout)
        self.assertIn("./ld-musl.so", result.stderr)

    def test_failed_searches_leave_room_for_names(self):
        result = self.play(self.prog, "searching", "/bin/true", quiet=False)
        self.assertIn("/bin/true", result.stderr)

    def test_low_limits_leave_the_program_alone(self):
        script = f"ulimit -d 6000; {self.prog} show"
        result = self.play("sh", "-c", script, quiet=False)
        self.assertNotIn("ld.so", result.stderr)
        self.assertNotIn("LD_PRELOAD", result.stdout)
        self.assertIn("too low a limit on memory", self.notes())

    def test_a_limit_on_address_space_makes_room_for_the_recorder(self):
        self.play("sh", "-c", f"ulimit -v 60000; {self.prog} show")
        self.assertEqual(self.leaves(), {"show;work": 1})


main()
