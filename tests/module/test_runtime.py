"""How the runtime gets into a process, and that one copy of it acts."""

import re

from harness import BUILD, ROOT, SUPPORT, Case, main

HERE = ROOT / "tests" / "module"
SHARED = BUILD / "liblatent.so"
ARCHIVE = BUILD / "liblatent.a"


class Runtime(Case):
    def cc(self, out, *arguments):
        rpath = [f"-Wl,-rpath,{BUILD}"] if SHARED in arguments else []
        self.call("gcc", "-O1", "-D_GNU_SOURCE", f"-I{ROOT}/include", f"-I{ROOT}", f"-I{SUPPORT}",
                  *rpath, f"-DNAME=key_{out}", *arguments, "-o", out)
        return f"./{out}"

    def plugin(self, name, library):
        return self.cc(name, "-shared", "-fPIC", "-Wl,-Bsymbolic", HERE / "keyed.c", library)

    def program(self, *arguments):
        return self.cc("main", "-DPROGRAM", HERE / "keyed.c", *arguments)

    def test_loaded_late_or_preloaded(self):
        host = self.cc("host", HERE / "host.c")
        shared, own = self.plugin("shared", SHARED), self.plugin("own", ARCHIVE)
        self.assertEqual(self.call(host, shared).stdout, "1 copies, 1 acting, 1 keys\n")
        for plugins, env in (((shared, own), {}), ((own, shared), {}),
                             ((own, shared), {"LD_PRELOAD": str(SHARED)})):
            self.assertEqual(self.call(host, *plugins, env=env).stdout,
                             "2 copies, 1 acting, 2 keys\n")

    def test_the_executables_copy_wins(self):
        host = self.cc("host", HERE / "host.c", HERE / "keyed.c", ARCHIVE)
        plugin = self.plugin("shared", SHARED)
        for env in ({}, {"LD_PRELOAD": str(SHARED)}):
            self.assertEqual(self.call(host, plugin, env=env).stdout,
                             "2 copies, 1 acting, 2 keys\n")

    def test_static_executables(self):
        for flag in ("-static", "-static-pie"):
            program = self.program(flag, "-fPIE", ARCHIVE, "-Wl,--fatal-warnings")
            self.assertEqual(self.call(program, env={"LATENT_KEYS": "key_main"}).stdout, "1\n")

    def test_gprof_still_works(self):
        for library in (SHARED, ARCHIVE):
            self.call(self.program("-pg", library))
            (self.dir / "gmon.out").unlink()

    def test_environment(self):
        program = self.program(SHARED)
        for settings, state in (("", 0), ("key_*", 1), ("other,key_main=1,", 1), ("key", 0),
                                ("*=on,key_main=off", 0), ("*@main", 1), ("*@other", 0),
                                ("key_main=only", 0), ("=,,=on,key_main", 1)):
            result = self.call(program, env={"LATENT_KEYS": settings})
            self.assertEqual((result.stdout, result.stderr), (f"{state}\n", ""), settings)
        result = self.call(program, env={"LATENT_KEYS": "a=maybe", "LATENT_DEBUG": "1"})
        self.assertIn('expected PATTERN=on or PATTERN=off at "a=maybe"', result.stderr)

    def test_every_public_function_is_forwarded(self):
        """Each needs FORWARD(), except those that no copy's state bears on."""
        symbols = self.call("nm", "-D", "--defined-only", SHARED).stdout
        public = set(re.findall(r" T (latent_\w+)", symbols))
        sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
        self.assertEqual(public - set(re.findall(r"FORWARD\((\w+)", sources)),
                         {"latent_module_init", "latent_call_nothing"})


if __name__ == "__main__":
    main()
