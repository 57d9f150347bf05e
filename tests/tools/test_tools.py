"""Debuggers, profilers and sanitizers do their work on a program that is being recorded."""

import re
import shutil
from pathlib import Path

from harness import CLANG, COMPILERS, LATENT, SUPPORT, cxx, main, system_library
from scenes import Scenes

SUBJECT = Path(__file__).parent / "subject.cc"
WHOLE = {"main": 1, "outer": 2, "inner": 3, "racer": 2}
# Left to themselves, clang's sanitizers name no function unless llvm-symbolizer is installed.
SYMBOLS = {f"{tool}_SYMBOLIZER_PATH": shutil.which("addr2line") for tool in ("ASAN", "TSAN")}


def line_of(comment):
    return next(number for number, text in enumerate(SUBJECT.read_text().splitlines(), 1)
                if f"/* {comment} */" in text)


class Tools(Scenes):
    def subject(self, *flags, cc="gcc"):
        self.need(cc)
        return self.once("".join([cc, *flags]).replace("=", "-"), "-g", *flags, SUBJECT, cc=cc)

    def assert_whole(self):
        calls = self.calls()
        self.assertEqual({name: calls[name] for name in WHOLE}, WHOLE)

    def gdb(self, prog, *commands):
        self.need("gdb")
        words = [word for command in commands for word in ("-ex", command)]
        result = self.play("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", *words,
                           prog, quiet=False)
        if "ptrace" in result.stderr:
            self.skipTest("gdb may not trace here")
        return result.stdout + result.stderr

    def test_gdb_backtrace_and_breakpoints(self):
        for level in ["-O0", "-O2"]:
            with self.subTest(level):
                said = self.gdb(self.subject(level), f"tbreak {line_of('first call')}", "run",
                                "break inner", "continue", "bt", "continue", "continue", "continue")
                frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", said, re.MULTILINE)
                self.assertEqual([name for name in frames if name in WHOLE],
                                 ["inner", "outer", "main"])
                self.assertNotIn("??", frames, said)
                self.assertEqual(len(re.findall(r"Breakpoint 2(?:\.\d)?, ", said)), 3, said)
                self.assertIn("exited normally", said)
                self.assert_whole()

    def test_gdb_breakpoint_that_lies_on_a_site_from_the_start(self):
        said = self.gdb(self.subject("-O2", "-fcf-protection=none"), "break *inner", "ignore 1 9",
                        "run", "info breakpoints")
        self.assertRegex(said, r"(?s)exited normally.*already hit 3 times")
        self.assertEqual((self.calls()["inner"], self.calls()["outer"]), (0, 2))
        self.assertIn("a debugger's breakpoint", self.notes())

    def test_gdb_next_step_and_finish(self):
        said = self.gdb(self.subject("-O0"), f"tbreak {line_of('first call')}", "run",
                        "next", "echo NEXT\\n", "frame", "step", "echo STEP\\n", "frame",
                        f"advance {line_of('in inner')}", "finish", "finish", "echo FINISH\\n",
                        "frame", "continue")
        self.assertRegex(said, rf"NEXT\n#0 +outer .*:{line_of('second call')}\n")
        self.assertRegex(said, r"STEP\n#0 +inner ")
        self.assertIn("Value returned is $1 = 4", said)
        self.assertRegex(said, r"FINISH\n#0 +(0x\w+ in )?outer ")
        self.assertIn("exited normally", said)
        self.assert_whole()

    def test_perf(self):
        self.need("perf")
        sample = ["perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "500", "-g", "-o",
                  "perf.data"]
        if self.call(*sample, "true", status=None).returncode:
            self.skipTest("perf may not sample here")
        self.play(self.subject("-O0"), "spin", before=[*sample, "--"])
        self.assert_whole()
        stacks = self.call("perf", "script", "-i", "perf.data", "-F", "ip,sym").stdout
        self.assertRegex(stacks, r" inner\n")

    def test_valgrind(self):
        self.need("valgrind")
        result = self.play("valgrind", "-q", "--error-exitcode=9", self.subject("-O0"), quiet=False)
        self.assertEqual(result.stdout, "caught -1\n")
        self.assertNotIn("==", result.stderr)
        self.assert_whole()

    def sanitized(self, cc, kind):
        if self.call(cc, f"-fsanitize={kind}", self.write("empty.c", "int main(void) {}"),
                     status=None).returncode:
            self.skipTest(f"{cc}'s runtime for -fsanitize={kind} is not installed")
        prog = self.subject("-O1", f"-fsanitize={kind}", cc=cc)
        alone = self.call(prog, status=None)
        if alone.returncode:
            self.skipTest(f"the sanitizer does not work here: {alone.stderr[:200]}")
        for command in [[prog], ["env", "-i", prog]]:
            result = self.play(*command, quiet=kind != "thread")
            self.assertEqual(result.stdout, "caught -1\n")
            if kind == "thread":
                self.assertRegex(result.stderr, r"\A.*counted but not timed.*\n.*\n\Z")
            self.assert_whole()
        return prog

    def test_address_sanitizer(self):
        for cc in COMPILERS:
            with self.subTest(cc):
                prog = self.sanitized(cc, "address")
                said = self.play(prog, "overflow", status=1, quiet=False, env=SYMBOLS).stderr
                self.assertRegex(said,
                                 r"(?s)heap-buffer-overflow.* in inner .* in outer .* in main ")
                said = self.play(prog, "leak", status=1, quiet=False, env=SYMBOLS).stderr
                self.assertRegex(said, r"(?s)LeakSanitizer.* in inner ")

    def test_leak_suppressions(self):
        suppressing = {**SYMBOLS,
                       "LSAN_OPTIONS": "suppressions=" + self.write("known", "leak:outer\n")}
        for cc in COMPILERS:
            with self.subTest(cc):
                self.play(self.sanitized(cc, "address"), "leak", quiet=False, env=suppressing)
                self.assertFalse(any(row["untimed"] for row in self.report()["functions"]))
        # Where latent cannot choose the sanitizer's unwinder, it leaves the frames alone.
        prog = self.build("gcc", SUBJECT, "-fsanitize=address", "-fno-omit-frame-pointer",
                          "-DRECORDS_ITSELF")
        self.call(prog, "leak", env=suppressing)
        self.assertEqual(self.calls()["inner"], 3)
        self.assertIn("fast_unwind_on_malloc=0", self.notes())

    def test_leak_checker_without_sites(self):
        """It knows the loader's blocks by the caller of its malloc(), and lets them be."""
        source = self.write("opener.c", """#include <dlfcn.h>
            int main(void) { return !dlopen("./empty.so", RTLD_NOW | RTLD_GLOBAL); }""")
        self.call("gcc", "-shared", self.write("nothing.c", ""), "-o", "empty.so")
        for cc in COMPILERS:
            with self.subTest(cc):
                self.need(cc)
                if (self.call(cc, "-fsanitize=leak", source, "-o", "opener", status=None).returncode
                        or self.call("./opener", status=None).returncode):
                    self.skipTest(f"{cc}'s -fsanitize=leak does not work here")
                self.latent("record", "-P", "*@opener", "-P", "*@liblsan", "./opener")
                self.assertEqual(self.calls()["main"], 1)

    def test_thread_sanitizer(self):
        for cc in COMPILERS:
            with self.subTest(cc):
                said = self.play(self.sanitized(cc, "thread"), "race", status=66,
                                 quiet=False, env=SYMBOLS).stderr
                self.assertRegex(said, r"(?s)data race.* racer ")

    def test_static_executables(self):
        for cc, flag in [("gcc", "-static"), ("gcc", "-static-pie"), (CLANG, "-static")]:
            with self.subTest(cc=cc, flag=flag):
                self.need(cc)
                self.latent("cc", "--link-runtime", cxx(cc), "-O2", flag, f"-I{SUPPORT}", SUBJECT,
                            "-o", "prog")
                self.assertEqual(self.play("./prog").stdout, "caught -1\n")
                self.assert_whole()
                self.assertFalse(any(row["unfinished"] for row in self.report()["functions"]))

    def test_static_executable_without_the_runtime(self):
        said = self.call(LATENT, "record", self.subject("-static")).stderr
        self.assertRegex(said, r"(?s)is static and lacks the runtime.*--link-runtime")

    def test_linked_unwinder_of_another_make(self):
        archive = system_library("llvm-*/lib/libunwind.a")
        if not archive:
            self.skipTest("LLVM's libunwind is not installed")
        flags = [SUBJECT, "-static-libstdc++", f"-Wl,--whole-archive,{archive},--no-whole-archive",
                 "-Wl,--exclude-libs,ALL"]
        self.assertEqual(self.play(self.build("gcc", *flags)).stdout, "caught -1\n")
        self.assert_whole()
        self.assertEqual(self.report()["max_depth"], 3)
        self.assertEqual(self.play(self.build("gcc", "-s", *flags), quiet=False).stdout,
                         "caught -1\n")
        self.assertEqual(sum(self.calls().values()), sum(WHOLE.values()))
        self.assertIn("counted but not timed", self.notes())
        own = self.build("gcc", "-s", "-DRECORDS_ITSELF", *flags)
        self.assertEqual(self.call(own).stdout, "caught -1\n")
        self.assertIn("counted but not timed", self.notes())
        # In a library that has no sites and comes late, and throws through the program.
        self.call("g++", "-shared", "-fPIC", "-s", *flags[1:], "-o", "late.so", self.write(
            "late.cc", 'extern "C" void fail() { throw 1; } extern "C" int '
            'guard(void (*f)(void (*)())) {\n'
            'try { f(fail); } catch (int) { return 0; } return 1; }'))
        self.play(self.build("gcc", "-O0", self.write("host.c", """#include <dlfcn.h>
            void pass(void (*f)(void)) { f(); }
            int main(void) {
                int (*guard)(void *) = dlsym(dlopen("./late.so", RTLD_NOW), "guard");
                return guard(pass);
            }""")), quiet=False)
        self.assertEqual(self.calls()["pass"], 1)
        self.assertIn("late.so holds LLVM's unwinder", self.notes())


main()
