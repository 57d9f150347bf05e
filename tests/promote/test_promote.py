"""Programs built by `latent cc --promote`, run with nothing set in their environment."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness
from harness import CLANG, COMPILERS, ROOT, SUPPORT

HERE = Path(__file__).parent
BUILT = {}


class Promoted(harness.Case):
    @classmethod
    def setUpClass(cls):
        machine = subprocess.check_output(["gcc", "-dumpmachine"], text=True)
        if not machine.startswith("x86_64"):
            raise harness.unittest.SkipTest("only x86-64 has retpolines")
        cls.shared = Path(tempfile.mkdtemp(prefix="latent-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.shared)
        cls.addClassCleanup(BUILT.clear)

    def promoted(self, cc, source, *flags):
        """Builds once for all the tests of a class."""
        key = (cc, source, *flags)
        if key not in BUILT:
            out = self.shared / f"{Path(source).stem}-{len(BUILT)}"
            result = self.latent("cc", "--promote", cc, "-O2", "-pthread", "-D_GNU_SOURCE",
                                 f"-I{SUPPORT}", HERE / source, *flags, "-o", out)
            self.assertEqual(result.stderr, "")
            BUILT[key] = out
        return BUILT[key]

    def stats(self, *command, words="stats"):
        return self.call(*command, env={"LATENT_PROMOTE": words}).stderr


class Learning(Promoted):
    def learning(self, *arguments, **options):
        return self.call(self.promoted("gcc", "learning.c"), *arguments, **options)

    def test_policy_and_api(self):
        cases = re.findall(r"^\tCASE\((\w+)\);", (HERE / "learning.c").read_text(), re.MULTILINE)
        self.assertIn("oldest_goes", cases)
        for cc in COMPILERS:
            for case in cases:
                with self.subTest(cc=cc, case=case):
                    self.call(self.promoted(cc, "learning.c"), case)

    def test_room_is_bounded(self):
        self.learning("room_is_bounded")

    def test_environment(self):
        for words, targets in [("", 3), ("learn", 3), ("off", 0), ("freeze", 0),
                               ("misses=100000000", 0), ("slots=3,max-slots=3", 3)]:
            with self.subTest(words):
                result = self.learning("three_targets", env={"LATENT_PROMOTE": words})
                self.assertEqual((result.stdout, result.stderr), (f"{targets}\n", ""))

    def test_bad_words_are_named_and_skipped(self):
        bad = ["fast", "slots=0", "slots=129", "misses=1x", "x" * 63]
        result = self.learning("three_targets", env={"LATENT_PROMOTE": ",".join(bad) + "xx,off"})
        self.assertEqual(re.findall("ignoring '(.*)'", result.stderr), bad)
        self.assertEqual(result.stdout, "0\n")

    def test_stats_account_for_every_call(self):
        report = self.stats(self.promoted("gcc", "learning.c"), "three_targets")
        misses = re.search(r"^call at by_call\+0x\w+ in \S+: (\d+) misses, 3 of 5 slots", report)
        hits = dict(re.findall(r"^    (\w+): (\d+) hits", report, re.MULTILINE))
        self.assertEqual(sorted(hits), ["add_00", "add_01", "add_02"])
        self.assertEqual(int(misses[1]) + sum(map(int, hits.values())), 600000)
        self.assertEqual(int(misses[1]), 1024)

    def test_recorded_while_promoted(self):
        result = self.latent("record", "-P", "add_*", "-P", "by_*", "--",
                             self.promoted("gcc", "learning.c"), "tail_calls")
        calls = self.calls()
        self.assertEqual((calls["by_tail_call"], calls["add_01"]), (600000, 200000), result.stderr)


class Safety(Promoted):
    def registers(self):
        return self.promoted("gcc", "registers.c", HERE / "registers.S")

    def test_registers_flags_red_zone_and_errno(self):
        self.call(self.registers())

    def test_live_stubs_have_no_indirect_branch(self):
        self.need("objdump", "nm")
        program = self.registers()
        child = self.start(program, "wait", stdin=subprocess.PIPE)
        self.assertEqual(child.stdout.readline(), "ready\n")
        base = int(Path(f"/proc/{child.pid}/maps").read_text().split("-")[0], 16)
        symbols = {line.split()[-1]: [int(word, 16) for word in line.split()[:-2]]
                   for line in self.call("nm", "-S", "--defined-only", program).stdout.splitlines()}

        def disassemble(start, size):
            with open(f"/proc/{child.pid}/mem", "rb", buffering=0) as memory:
                memory.seek(base + start)
                (self.dir / "code").write_bytes(memory.read(size).rstrip(b"\0"))
            return self.call("objdump", "-D", "-b", "binary", "-m", "i386:x86-64",
                             "--no-show-raw-insn", "code").stdout

        indirect = r"(jmp|call)\s+\*"
        stubs = disassemble(*symbols["__latent_promoted"])
        thunks = symbols["__latent_thunks"][0]
        self.assertRegex(disassemble(symbols["run_probe"][0], 32), indirect)
        self.assertNotRegex(stubs, indirect + r"|\(bad\)")
        self.assertNotRegex(disassemble(thunks, sum(symbols["__latent_bridge"]) - thunks), indirect)
        self.assertGreaterEqual(stubs.count("\tcmp "), 45 * 3)
        self.assertEqual(stubs.count("\tret"), stubs.count("\tlfence"))

    def test_threads_signals_and_forks(self):
        self.call(self.promoted("gcc", "stress.c"))

    def test_exceptions_and_backtraces(self):
        for cc in COMPILERS:
            with self.subTest(cc):
                program = self.promoted(harness.cxx(cc), "unwinding.cc")
                self.assertRegex(self.stats(program), r"    Polygon::sides: \d+ hits")

    def test_computed_goto(self):
        self.assertGreaterEqual(int(self.call(self.promoted("gcc", "interpreter.c")).stdout), 40)

    def test_modules_come_and_go(self):
        shutil.copy(self.promoted("gcc", "plugin.c", "-shared", "-fPIC"), self.dir / "caller.so")
        self.call("gcc", "-O2", "-shared", "-fPIC", HERE / "plugin.c", "-o", "callee.so")
        self.call(self.promoted("gcc", "loader.c"))

    def test_code_cannot_be_written(self):
        result = self.call(self.promoted("gcc", "unwritable.c"), status=None)
        if result.returncode == 77:
            self.skipTest(result.stderr)
        self.assertEqual(result.returncode, 0, result.stderr)


class Building(Promoted):
    def check(self, program):
        self.assertRegex(self.stats(program), r"call at .*: 1024 misses, 2 of 5 slots")

    def test_linkers_and_options(self):
        builds = [("gcc", "-flto", "-s"), ("gcc", "-static"), ("gcc", "-no-pie", "-Wl,-O1,-s"),
                  ("gcc", "-mindirect-branch=thunk", "-fcf-protection", "-fno-plt", "-g"),
                  (CLANG, "-flto", "-fuse-ld=lld"), (CLANG, "-Os", "-static-pie", "-fPIE")]
        builds += [("gcc", f"-fuse-ld={linker}", "-ffunction-sections", "-Wl,--gc-sections")
                   for linker in ("bfd", "lld", "mold")]
        builds += [("gcc", "-fuse-ld=gold", "-s"), ("gcc", "-fuse-ld=mold", "-g", "-Wl,-S")]
        for cc, *flags in builds:
            with self.subTest(cc=cc, flags=flags):
                self.need(cc, *[f"ld.{flag[9:]}" for flag in flags if "-fuse-ld" in flag])
                self.check(self.promoted(cc, "unaware.c", *flags))

    def test_a_linker_that_cannot_tell_leaves_retpolines_and_a_warning(self):
        self.need("ld.gold")
        result = self.latent("cc", "--promote", "gcc", "-O2", "-fuse-ld=gold", "-Wl,--gc-sections",
                             HERE / "unaware.c")
        self.assertEqual("will stay on retpolines" in result.stderr,
                         "no site has missed" in self.stats("./a.out"))

    def test_objects_first(self):
        self.latent("cc", "--promote", "gcc", "-O2", "-c", HERE / "unaware.c")
        self.latent("cc", "--promote", "gcc", "unaware.o")
        self.check("./a.out")
        self.assertNotIn(".rela.text", self.call("readelf", "-SW", "a.out").stdout)

    def test_source_on_standard_input(self):
        cat = self.start("cat", HERE / "unaware.c")
        self.latent("cc", "--promote", "gcc", "-O2", "-x", "c", "-", stdin=cat.stdout)
        self.check("./a.out")

    def test_errors_show_once_and_leave_no_file(self):
        source = self.write("bad.c", "int missing(void); int main(void) { return missing(); }")
        result = self.latent("cc", "--promote", "gcc", source, status=1)
        self.assertEqual(result.stderr.count("undefined reference"), 1)
        self.assertFalse((self.dir / "a.out").exists())

    def test_static_calls_skip_their_trampoline(self):
        for cc in COMPILERS:
            with self.subTest(cc):
                self.call(self.build(cc, "-Os", HERE / "static_calls.c"))
        self.call(self.promoted("gcc", "static_calls.c"))

    def test_example(self):
        out = self.call(self.promoted("gcc", ROOT / "examples" / "promote.c")).stdout
        self.assertIn("    amplify: 1000 hits\n", out)
        self.assertIn("    clip: 1000 hits\n", out)


if __name__ == "__main__":
    harness.main()
