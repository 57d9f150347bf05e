"""The library's tests for aarch64, under qemu-user."""

import re

from cross import AARCH64
from harness import CLANG, LATENT, ROOT, Case, cxx, main
from linking import COLLECT, link

TESTS = ROOT / "tests"
OLD = "cortex-a72"  # without SVE, BTI or pointer authentication
NEW = "max,pauth-impdef=on"  # with them all; the architected signature is slow to emulate

PAGED = ["text/batch", "text/internal-emulated", "mechanisms/key", "mechanisms/call", "module/base",
         "module/list", "hook/registers", "hook/select"]
PROGRAMS = PAGED + [
    "text/breakpoint-emulated", "text/insn", "mechanisms/tracepoint", "mechanisms/cxx",
    "mechanisms/refusal", "mechanisms/tracepoint-fallback", "alternative/features",
    "grace/sections", "symbols/patterns", "hook/frame", "hook/stress"]

# The program, and the library if it is linked in, run with BTI's checks on.
GUARDED = ["-O2", "-mbranch-protection=standard", "-nostartfiles",
           "-Wl,-z,force-bti", "-xc", TESTS / "cross/arch/aarch64/start.c", "-xnone"]
CHOICES = [TESTS / "alternative" / name for name in ("choices.c", "other.c")]


def driver(cc, name):
    return [cxx(cc[0]), *cc[1:]] if name.endswith(".cc") else cc


class Library(Case):
    def setUp(self):
        super().setUp()
        AARCH64.build_tests(self, PROGRAMS + ["text/stress-emulated"])

    def emulate(self, *command, model=NEW, **options):
        return AARCH64.run(self, *command, model=model, **options)

    def compilers(self):
        yield AARCH64.gcc
        with self.subTest("clang"):
            self.need(CLANG, CLANG and CLANG.replace("clang", "ld.lld"))
            yield [*AARCH64.clang, "-fuse-ld=lld"]

    def test_programs(self):
        for name in PROGRAMS:
            with self.subTest(name):
                self.emulate(AARCH64.program(name))

    def test_text_under_a_running_thread(self):
        self.emulate(AARCH64.program("text/stress-emulated"), 20)

    def test_larger_pages(self):
        for name in PAGED:
            for page in (16384, 65536):
                with self.subTest(name, page=page):
                    self.emulate(AARCH64.program(name), model=OLD, page=page)

    def test_hooks_keep_vectors_of_every_length(self):
        program = AARCH64.program("hook/registers")
        self.assertEqual(self.emulate(program, model=OLD).stdout, "vectors of 16 bytes\n")
        for size in (16, 32, 256):
            done = self.emulate(program, model=f"{NEW},sve-default-vector-length={size}")
            self.assertEqual(done.stdout, f"vectors of {size} bytes\n")

    def test_mechanisms_under_branch_protection(self):
        for cc in self.compilers():
            for name in ("key.c", "call.c", "tracepoint.c", "cxx.cc"):
                with self.subTest(cc[0], name=name):
                    self.emulate(link(self, [*driver(cc, name), *GUARDED, *COLLECT],
                                      [TESTS / "mechanisms" / name], AARCH64.static, "test-it"))

    def test_far_targets(self):
        """The emulator puts libc beside a program, unless that has a fixed address."""
        self.emulate(link(self, [*AARCH64.gcc, *GUARDED, "-fPIC", "-no-pie"],
                          [TESTS / "mechanisms/call.c"], AARCH64.shared))

    def test_hooks_with_latent_cc(self):
        for cc in self.compilers():
            for name in ("frame.c", "leave.cc"):
                with self.subTest(cc[0], name=name):
                    self.emulate(link(self, [LATENT, "cc", *driver(cc, name), *GUARDED],
                                      [TESTS / "hook" / name], AARCH64.shared))

    def test_hooks_spare_readers_of_the_return_address(self):
        for cc in self.compilers():
            self.emulate(link(self, [*cc, "-O2", "-fpatchable-function-entry=2"],
                              [TESTS / "hook/readers.c"], AARCH64.shared))

    def test_trampolines_under_branch_protection(self):
        self.emulate(link(self, [*AARCH64.gcc, *GUARDED], [TESTS / "hook/arch/aarch64/registers.c"],
                          AARCH64.static))

    def test_hooks_follow_modules(self):
        cc = [LATENT, "cc", *AARCH64.gcc, "-O2"]
        link(self, [*cc, "-shared", "-fPIC"], [TESTS / "hook/plugin.c"], [], out="libplugin.so")
        self.call("aarch64-linux-gnu-strip", "libplugin.so", "-o", "libstripped.so")
        self.emulate(link(self, cc, [TESTS / "hook/modules.c"], AARCH64.shared),
                     "./libplugin.so", "./libstripped.so")

    def test_tables_across_modules(self):
        sources = TESTS / "mechanisms" / "matrix"
        for cc in self.compilers():
            command = [*cc, "-O2", *COLLECT, f"-Wl,-rpath,{self.dir}"]
            module, rest = [*command, "-shared", "-fPIC"], ["-L.", "-llibrary", *AARCH64.shared]
            link(self, module, [sources / "library.c"], AARCH64.shared, out="liblibrary.so")
            link(self, module, [sources / "plugin.c"], rest, out="plugin.so")
            done = self.emulate(link(self, command, [sources / "main.c"], rest), "./plugin.so",
                                env={"LATENT_DEBUG": "1"})
            self.assertNotIn("cannot", done.stderr)

    def test_alternatives(self):
        expected = {"-all": "1 1 0 0 1\n", "": "2 2 80 1 1\n", "+mops,+sve2": "3 3 80 1 0\n",
                    "-crc32,+mops": "3 3 0 0 1\n"}
        for cc in self.compilers():
            program = link(self, [*cc, "-O2", *COLLECT], CHOICES, AARCH64.shared)
            plugin = link(self, [*driver(cc, ".cc"), "-xc++", "-DPLUGIN", "-shared", "-fPIC"],
                          CHOICES, AARCH64.shared, out="plugin.so")
            for features, line in expected.items():
                done = self.emulate(program, plugin, model=OLD,
                                    env={"LATENT_CPU_FEATURES": features})
                self.assertEqual(done.stdout, line * 3)

    def test_usdt_notes_name_registers(self):
        for cc in self.compilers():
            program = link(self, [*cc, "-O2", *COLLECT], [TESTS / "mechanisms/events.c"],
                           AARCH64.shared)
            notes = self.call("aarch64-linux-gnu-readelf", "-n", program).stdout
            probe = re.search(r"Name: query\s+Location: (\w+),.*\s+Arguments: +(.*)", notes)
            self.assertRegex(probe[2], r"^-8@x\d+ 8@x\d+$")
            place = int(probe[1], 16)
            code = self.call("aarch64-linux-gnu-objdump", "-d", f"--start-address={place}",
                             f"--stop-address={place + 4}", program).stdout
            self.assertRegex(code, r"(?s)db__query_fire.*\tnop")

    def test_locks_are_plain_atomics(self):
        self.emulate(link(self, AARCH64.gcc, [TESTS / "smp/unswitched.c"], AARCH64.shared))

    def test_text_example(self):
        program = link(self, [*AARCH64.gcc, "-O2"], [ROOT / "examples/text.c"], AARCH64.shared)
        self.assertEqual(self.emulate(program).stdout, "patched: 42\nrestored: 1\n")


if __name__ == "__main__":
    main()
