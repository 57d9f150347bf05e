"""Every compiler, linker and mode: sites are counted against symbols, since failures are silent."""

import platform
import unittest

from elf import EXTRA, PROGRAMS, SMALL, BuildCase, Elf
from harness import CLANG, COMPILERS, ROOT, links_with, main

SOURCES = [PROGRAMS / "matrix_main.cc", PROGRAMS / "matrix_other.cc"]
LINKERS = ["bfd", "gold", "lld", "mold"]
SECTIONS = ["-ffunction-sections", "-fcf-protection", "-pipe", "-g"]


class Matrix(BuildCase):
    def compile(self, cc, *flags):
        self.latent("cc", cc, "-O2", "-fno-exceptions", "-Werror", *flags, "-c", *SOURCES)
        return [source.with_suffix(".o").name for source in SOURCES]

    def linkers(self, cc="gcc"):
        return [f"-fuse-ld={name}" for name in LINKERS if links_with(cc, name)]

    def check(self, cc, objects, *flags):
        with self.subTest(cc=cc, flags=flags):
            self.latent("cc", cc, "-Werror", *objects, *flags, "-o", "prog")
            self.assert_every_function_has_a_site("prog", 7)
            if "-shared" not in flags:
                self.call("./prog")

    def test_position_independent(self):
        for cc in COMPILERS:
            objects = self.compile(cc, "-fPIC")
            for linker in self.linkers(cc):
                self.check(cc, objects, linker, "-pie")
                self.check(cc, objects, linker, "-shared", "-Wl,-z,defs")

    def test_fixed_address(self):
        for cc in COMPILERS:
            objects = self.compile(cc, "-fno-pie", "-O0")
            for linker in self.linkers(cc):
                self.check(cc, objects, linker, "-no-pie")

    def test_unused_code_is_collected(self):
        for cc in COMPILERS:
            objects = self.compile(cc, *SECTIONS)
            for linker in self.linkers(cc):
                self.check(cc, objects, linker, "-Wl,--gc-sections")
                # mold takes clang's own table for a root, with or without latent.
                if cc == "gcc" or "mold" not in linker:
                    self.assertNotIn("_Z12never_calledi", self.functions("prog").values())

    def test_collection_without_unwind_tables(self):
        for cc in COMPILERS:
            objects = self.compile(cc, "-ffunction-sections", "-fno-asynchronous-unwind-tables")
            for linker in self.linkers(cc):
                self.check(cc, objects, linker, "-Wl,--gc-sections")

    def test_link_time_optimisation(self):
        for cc in COMPILERS:
            for mode in ["-flto"] if cc == "gcc" else ["-flto", "-flto=thin"]:
                objects = self.compile(cc, mode)
                for linker in self.linkers(cc):
                    if cc != "gcc" or "lld" not in linker:  # lld cannot load gcc's plugin
                        self.check(cc, objects, linker, mode, "-O2")

    def test_partial_link(self):
        for cc in COMPILERS:
            self.latent("cc", cc, "-r", *self.compile(cc, *SECTIONS), "-o", "both.o")
            for linker in self.linkers(cc):
                self.check(cc, ["both.o"], linker, "-Wl,--gc-sections")

    def test_identical_code_folding(self):
        self.need("ld.lld")
        for cc in COMPILERS:
            self.check(cc, self.compile(cc, *SECTIONS), "-fuse-ld=lld", "-Wl,--icf=all")

    def test_objects_of_both_compilers(self):
        self.need(CLANG)
        self.latent("cc", CLANG, "-O2", "-c", EXTRA)
        objects = self.compile("gcc")
        for linker in self.linkers():
            self.check("gcc", [*objects, "extra.o"], linker, "-Wl,--gc-sections")

    def test_plain_compiler_links_gcc_objects(self):
        objects = self.compile("gcc", *SECTIONS)
        for linker in self.linkers():
            with self.subTest(linker):
                self.call("gcc", *objects, linker, "-Wl,--gc-sections", "-o", "prog")
                self.assert_every_function_has_a_site("prog", 7)
                self.call("./prog")

    def test_plain_compiler_links_with_flags_and_lto(self):
        flags = self.latent("flags", "gcc").stdout.split()
        self.call("gcc", *flags, "-c", EXTRA)
        objects = self.compile("gcc", "-flto")
        for linker in self.linkers():
            if "lld" not in linker:
                with self.subTest(linker):
                    self.call("gcc", *flags, "-flto", *objects, "extra.o", linker, "-o", "prog")
                    self.assert_every_function_has_a_site("prog", 9)

    def test_no_relocation_for_a_site(self):
        many = self.write("many.c", "".join(f"int f{i}(int x) {{ return x + {i}; }}\n"
                                            for i in range(150)))
        for cc in COMPILERS:
            self.latent("cc", cc, "-O1", "-fPIC", "-c", many, SMALL, EXTRA)
            for flags in [*self.linkers(cc), "-Wl,-z,pack-relative-relocs"]:
                with self.subTest(cc=cc, flags=flags):
                    self.latent("cc", cc, "small.o", "many.o", "extra.o", flags, "-o", "prog")
                    self.assertLess(self.relative_relocations("prog"), 15)
                    functions = self.functions("prog")
                    self.call("strip", "prog")
                    self.assert_every_function_has_a_site("prog", 154, functions)
                    self.call("./prog")

    @unittest.skipUnless(platform.machine() == "x86_64", "this pads for an erratum of Intel's")
    def test_aligned_branches(self):
        steps = ["n += 3;" * (i % 5) + 'asm("nop");' * (i // 5) for i in range(40)]
        many = self.write("many.c", "volatile int n;" + "".join(
            f"void f{i}(void) {{ {step} if (n) n = {i}; }}\n" for i, step in enumerate(steps)))
        for cc in COMPILERS:
            flag = "-mbranches-within-32B-boundaries"
            flags = [f"-Wa,{flag}"] if cc == "gcc" else [flag, "-mpad-max-prefix-size=5"]
            self.build(cc, *flags, many, SMALL)
            self.assert_every_function_has_a_site("prog", 42)
            example = self.build(cc, *flags, ROOT / "examples/tracepoint.c")
            self.assertEqual(self.latent("record", example).stderr, "")

    def test_gigabytes_of_zeros(self):
        self.write("zeros.s", '.bss\n.zero 5000000000\n.section .note.GNU-stack, ""\n')
        for cc in COMPILERS:
            self.latent("cc", cc, "-c", SMALL, "zeros.s")
            for linker in self.linkers(cc):
                with self.subTest(cc=cc, linker=linker):
                    if not self.call(cc, "small.o", "zeros.o", linker, status=None).returncode:
                        self.build(cc, "small.o", "zeros.o", linker)
                        self.assert_every_function_has_a_site("prog", 2)

    def test_static(self):
        for cc in COMPILERS:
            for mode in ("-static", "-static-pie"):
                with self.subTest(cc=cc, mode=mode):
                    self.call(cc, "-fPIE", mode, SMALL, "-o", "plain")
                    if self.call("./plain", status=None).returncode:
                        self.skipTest(f"{cc} alone makes no working program with {mode}")
                    self.latent("cc", cc, "-O2", "-fPIE", mode, SMALL, EXTRA, "-o", "prog")
                    self.assertEqual(len(Elf(self.dir / "prog").sites()), 4)
                    self.call("./prog")


main()
