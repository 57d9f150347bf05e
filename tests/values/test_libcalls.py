"""--libcalls."""

import re
import shutil

from expected import BY_REGISTER
from harness import CLANG, COMPILERS, SUPPORT, main
from shown import HERE, Shown

PLAIN = ["-O2", "-fno-builtin", "-fno-inline", "-pthread", "-D_GNU_SOURCE", f"-I{SUPPORT}"]
COUNTS = {
    "fopen": 1,
    "served": 3,
    "served_version": 1,
    "served_caller": 1,
    "atoi": 3,
    "strlen": 1,
    "pow": 1,
    "snprintf": 1,
    "pthread_mutex_lock": 2000,
    "dlclose": 2,
    "_exit": 1,
    "waitpid": 1,
}
LEFT_ALONE = {"_setjmp", "longjmp", "vfork", "dlsym", "dlopen", "backtrace", "__libc_start_main"}


class Libcalls(Shown):
    def compile(self, cc, *flags, sites=False, library_sites=False):
        library = [
            *PLAIN,
            "-shared",
            "-fPIC",
            HERE / "served.c",
            "-Wl,--version-script=versions",
            "-o",
            "libserved.so",
        ]
        self.write("versions", "ONE { served*; }; TWO { } ONE;")
        self.call("gcc", *library)
        self.call(
            cc,
            *PLAIN,
            *(flag for flag in flags if "pie" not in flag),
            "-shared",
            "-fPIC",
            HERE / "plugin.c",
            "-o",
            "plugin.so",
        )
        (self.latent if sites else self.call)(
            *["cc"] * sites,
            cc,
            *PLAIN,
            *flags,
            HERE / "caller.c",
            "-L.",
            "-lserved",
            "-lm",
            "-Wl,-rpath,$ORIGIN",
            "-o",
            "prog",
        )
        (self.latent if library_sites else self.call)(
            *["cc"] * library_sites, "gcc", "-DSECOND", *library
        )

    def check_counts(self):
        calls = self.calls()
        self.assertEqual({name: calls[name] for name in COUNTS}, COUNTS)
        self.assertFalse(LEFT_ALONE & set(calls))
        return calls

    def test_ways_of_linking(self):
        for cc, *flags in (
            ("gcc", "-Wl,-z,lazy"),
            ("gcc", "-Wl,-z,now,-z,relro"),
            ("gcc", "-fno-plt"),
            ("gcc", "-fno-pie", "-no-pie"),
            ("gcc", "-fno-pie", "-no-pie", "-fno-plt"),
            ("gcc", "-fcf-protection", "-Wl,-z,ibtplt"),
            ("gcc", "-fuse-ld=mold"),
            (CLANG, "-fuse-ld=lld"),
            (CLANG, "-fno-plt", "-O0", "-s"),
        ):
            with self.subTest(cc=cc, flags=flags):
                self.need(cc, *(f"ld.{flag[9:]}" for flag in flags if flag.startswith("-fuse-ld=")))
                self.compile(cc, *flags)
                self.record("--libcalls", "./prog")
                self.assertNotIn("getppid", self.check_counts())

    def test_calls_through_a_register_are_named_as_missing(self):
        self.need(CLANG)
        self.call(CLANG, *PLAIN, "-fno-plt", HERE / "by_register.c", "-o", "prog")
        told = self.latent("record", "--libcalls", "./prog").stderr
        missing = re.search(r"prog makes through a register.*: (.*)", told)[1].split(", ")
        self.assertIn("toascii", missing)
        self.assertIn("toascii", self.latent("info").stdout)
        for name, count in BY_REGISTER.items():
            self.assertEqual(self.calls()[name] < count, name in missing, name)
        self.record("--libcalls", "-P", "labs", "./prog")

    def test_a_callee_with_a_site_is_counted_once(self):
        for cc in COMPILERS:
            with self.subTest(cc=cc):
                self.compile(cc, sites=True, library_sites=True)
                self.record("--libcalls", "./prog")
                self.assertEqual(self.check_counts()["getppid"], 3)
                self.assertEqual(self.replayed("-F", "served"), ["served()", "getppid()"] * 3)
        self.record("./prog")
        self.assertNotIn("fopen", self.calls())

    def test_choosing_and_values(self):
        self.compile("gcc", "-g")
        self.record(
            "--libcalls",
            "-P",
            "*@libserved",
            "-P",
            "fopen",
            "-P",
            "pow",
            "-P",
            "strlen",
            "-U",
            "served_*",
            "-A",
            "[fps]*",
            "-R",
            "*",
            "-A",
            "served=n:int",
            "-R",
            "served=int",
            "./prog",
        )
        self.assertEqual(
            self.replayed(),
            [
                'fopen(path="/no/such/file", mode="r") = NULL',
                "served(n=0) = 1",
                "served(n=1) = 2",
                "served(n=2) = 3",
                'strlen(text="four") = 4',
                "pow(x=2, y=0.5) = 1.4142135623730951",
            ],
        )
        self.assertEqual(
            {each["name"]: each["module"] for each in self.report()["functions"]},
            {
                "fopen": "libc.so.6",
                "strlen": "libc.so.6",
                "pow": "libm.so.6",
                "served": "libserved.so",
            },
        )
        self.assertRegex(self.latent("replay", "--source").stdout, r"fopen.*caller\.c:\d+")

    def test_exceptions_and_cancellation(self):
        self.call("g++", *PLAIN, HERE / "throws.cc", "-o", "prog")
        self.record("--libcalls", "./prog")
        calls = self.calls()
        self.assertEqual(
            [calls[name] for name in ("__cxa_throw", "__cxa_begin_catch", "operator new")],
            [1, 2, 1],
        )
        self.assertFalse([each for each in self.report()["functions"] if each["unfinished"]])

    def test_a_program_of_the_system(self):
        ls = shutil.which("ls")
        self.write("one", "")
        done = self.record("--libcalls", "-o", "/dev/null", "sh", "-c", f"{ls} | cat")
        self.assertEqual(done.stdout, "one\n")
        self.record("--libcalls", "-A", "opendir", ls, self.dir)
        self.assertIn(f'opendir(path="{self.dir}")', self.replayed())
        self.assertGreater(self.calls()["malloc"], 0)

    def test_overhead_budget_drops_a_library_call(self):
        self.write(
            "hot.c", "int rand(void); int main(void) { for (int i = 0; i < 30000000; i++) rand(); }"
        )
        self.call("gcc", "hot.c", "-o", "prog")
        self.latent("record", "--libcalls", "--max-overhead", "5", "./prog")
        self.assertLess(self.calls()["rand"], 20000000)


if __name__ == "__main__":
    main()
