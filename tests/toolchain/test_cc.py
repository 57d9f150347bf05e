"""`latent cc` and `latent flags` as build systems use them."""

import shutil
from pathlib import Path

from elf import EXTRA, PROGRAMS, SMALL, STUB_SPACE, BuildCase, Elf
from harness import BUILD, CLANG, COMPILERS, LATENT, ROOT, links_with, main


class CommandLines(BuildCase):
    def test_options_for_the_linker_count_however_they_are_passed(self):
        self.write("partial", "-r")
        self.write("output", "-o out")
        for cc in COMPILERS:
            self.latent("cc", cc, "-c", SMALL, EXTRA)
            for partial, output in [("-Wl,-d,-r", "-Wl,-o,out"), ("-Wl,-r,-d", "-Wl,--output=out"),
                                    ("-Xlinker -r", "-Xlinker -o -Xlinker out"),
                                    ("-Wl,@partial", "-Wl,@output")]:
                with self.subTest(cc=cc, partial=partial, output=output):
                    self.latent("cc", cc, "-nostdlib", "-no-pie", *partial.split(), "extra.o",
                                "-o", "part.o")
                    self.latent("cc", cc, "small.o", "part.o", *output.split())
                    self.assert_every_function_has_a_site("out", 4)

    def test_queries_and_preprocessing_are_unchanged(self):
        for cc in COMPILERS:
            for words in (["--version"], ["-v"], ["-dumpmachine"], ["-print-prog-name=as"], [],
                          ["-E", SMALL], ["-M", SMALL], ["-MM", SMALL], [SMALL, "-o"],
                          ["-E", "-dM", "-x", "c", "/dev/null"]):
                with self.subTest(cc=cc, words=words):
                    plain = self.call(cc, *words, status=None)
                    wrapped = self.latent("cc", cc, *words, status=plain.returncode)
                    self.assertEqual((wrapped.stdout, wrapped.stderr), (plain.stdout, plain.stderr))

    def test_a_link_that_only_prints_leaves_the_output_alone(self):
        for cc in COMPILERS:
            self.latent("cc", cc, "-c", SMALL, EXTRA)
            for option in ("-###", "-Wl,--version", "-Wl,--help"):
                with self.subTest(cc=cc, option=option):
                    self.latent("cc", cc, "small.o", "extra.o")
                    before = (self.dir / "a.out").read_bytes()
                    self.latent("cc", cc, "small.o", "extra.o", option)
                    self.assertTrue((self.dir / "a.out").read_bytes() == before)

    def test_each_step_alone_is_silent(self):
        for cc in COMPILERS:
            for words in (["-E", SMALL, "-o", "a.i"], ["-S", "a.i"], ["-c", "a.s"], ["a.o"],
                          ["-fsyntax-only", SMALL], [SMALL, "-o", "/dev/null"],
                          ["-x", "c++-header", PROGRAMS / "shapes.h", "-o", "a.pch"]):
                self.assertEqual(self.latent("cc", cc, "-Werror", *words).stderr, "")
            self.assert_every_function_has_a_site("a.out", 2)
            self.call("./a.out")

    def test_the_value_of_a_long_option_is_no_input(self):
        self.write("a.h", "int f(void);")
        for cc in COMPILERS:
            for words in (["--include-directory", "."], ["--define-macro", "A=1"],
                          ["--std", "c11"]):
                self.assertEqual(self.latent("cc", cc, "-Werror", *words, "a.h").stderr, "")

    def test_response_files_and_standard_input(self):
        self.write("inner", "-o 'my prog'")
        self.write("outer", f'-O2 "{EXTRA}" @inner -x c -')
        for cc in COMPILERS:
            with SMALL.open() as source:
                self.latent("cc", cc, "@outer", stdin=source)
            self.assert_every_function_has_a_site("my prog", 4)
            self.call("./my prog")

    def test_other_outputs_keep_their_names(self):
        for cc in COMPILERS:
            self.latent("cc", cc, "-MMD", "-fstack-usage", SMALL, "-o", "small")
            self.assertEqual(sorted(path.name for path in self.dir.iterdir()),
                             ["small", "small.d", "small.su"])
            self.assertNotIn("include/latent", (self.dir / "small.d").read_text())

    def test_assembler_sources(self):
        self.write("good.S", '#include <latent/note.h>\n.data\n.long LATENT_NOTE_KEYS\n'
                             '.section .note.GNU-stack, ""\n')
        self.write("bad.s", "\nnonsense\n")
        for cc in COMPILERS:
            self.assertEqual(self.latent("cc", cc, "-Werror", SMALL, "good.S").stderr, "")
            self.assertIn("bad.s:2", self.latent("cc", cc, "-c", "bad.s", status=1).stderr)

    def test_unusual_code_generation(self):
        for flags in (["-masm=intel"], ["-masm=intel", "-fno-pie", "-no-pie"], ["-mcmodel=large"],
                      ["-fverbose-asm", "-save-temps"], ["-fno-plt", "-fPIC"], ["-Os", "-g3"],
                      ["-fno-asynchronous-unwind-tables"], ["-fno-dwarf2-cfi-asm"],
                      ["-fpatchable-function-entry=8"]):
            with self.subTest(flags):
                self.latent("cc", "gcc", *flags, SMALL)
                self.assert_every_function_has_a_site("a.out", 2)
                self.assertNotIn("__fentry__", self.call("nm", "a.out").stdout)
                self.call("./a.out")

    def test_gprof_keeps_its_calls(self):
        self.latent("cc", "gcc", "-pg", "-mfentry", SMALL)
        self.assertIn("__fentry__", self.call("nm", "a.out").stdout)
        self.assertEqual(len(Elf(self.dir / "a.out").sites()), 2)

    def test_attributes(self):
        for cc in COMPILERS:
            self.build(cc, PROGRAMS / "attributes.c")
            without = ["no_room", "room_around_entry", "little_room"]
            self.assert_every_function_has_a_site(
                "prog", 2, but=without + ["not_instrumented"] * (cc == "gcc"))
            self.call("./prog")

    def test_without_the_c_library(self):
        self.write("bare.c", "void bare(void) { for (;;); }")
        for cc in COMPILERS:
            for mode in ("-static", "-shared"):
                self.latent("cc", cc, "-nostdlib", mode, "-Wl,-e,bare", "bare.c")
                self.assert_every_function_has_a_site("a.out", 1)
                self.assertEqual(self.dynamic("a.out"), [])

    def test_linker_scripts(self):
        def link(cc, sections, *flags, status=0):
            self.write("own.ld", "SECTIONS { . = 0x400000 + SIZEOF_HEADERS; .text : { *(.text*) } "
                                 ".rodata : { *(.rodata*) } .bss : { *(.bss*) } " + sections + "}")
            return self.latent("cc", cc, "-nostdlib", "-static", "-Wl,-e,bare,--build-id=none",
                               "-Town.ld", "bare.c", *flags, status=status).stderr

        self.write("bare.c", "void bare(void) { for (;;); }")
        page = (ROOT / "docs/building.md").read_text()
        advised = page[page.index("    .note.latent :"):page.index("The others match")]
        discard_rest = "/DISCARD/ : { *(*) }"
        for cc in COMPILERS:
            with self.subTest(cc):
                self.assertIn("keep .note.latent", link(cc, "/DISCARD/ : { *(.note*) }"))
                self.assertIn("Linker scripts", link(cc, discard_rest, status=1))
                self.assertIn("Linker scripts",
                              link(cc, "", "-Wl,--orphan-handling=error", status=1))
                self.assertNotIn("latent", link(cc, advised + discard_rest))
                self.assert_every_function_has_a_site("a.out", 1)

    def test_hardening_survives(self):
        self.write("bare.c", "void bare(void) {}")
        self.latent("cc", "gcc", "-fcf-protection", "-nostdlib", "-shared", "bare.c")
        text = self.call("readelf", "-nlW", "a.out", status=None).stdout
        self.assertIn("IBT, SHSTK", text)
        self.assertRegex(text, r"GNU_STACK.* RW ")

    def test_builds_are_reproducible(self):
        for cc in COMPILERS:
            builds = [(self.dir / self.build(cc, "-g", SMALL)).read_bytes() for _ in range(2)]
            self.assertEqual(builds[0], builds[1])

    def test_users_assembler_is_used(self):
        (self.dir / "tools").mkdir()
        self.write("tools/as", '#!/bin/sh\ntouch used\nexec as "$@"\n')
        (self.dir / "tools/as").chmod(0o755)
        self.build("gcc", "-Btools", SMALL)
        self.assertTrue((self.dir / "used").exists())
        self.assert_every_function_has_a_site("prog", 2)

    def test_a_gcc_that_insists_on_its_assembler(self):
        self.write("my-gcc", f'#!/bin/sh\nexec gcc -B{Path(shutil.which("as")).parent} "$@"\n')
        (self.dir / "my-gcc").chmod(0o755)
        self.call(self.build("./my-gcc", SMALL))
        self.assert_every_function_has_a_site("prog", 2)

    def test_flags(self):
        for cc in COMPILERS:
            flags = self.latent("flags", cc).stdout.split()
            self.call(cc, "-O2", *flags, SMALL, "-o", "prog")
            rows = self.latent("list", "prog").stdout.splitlines()[1:]
            self.assertEqual(sorted(row.split()[-1] for row in rows), ["main", "twice"])

    def test_a_room_that_is_too_small(self):
        for room, warned in (("1", True), ("5,4", True), ("0", False), ("5", False)):
            done = self.latent("cc", "gcc", f"-fpatchable-function-entry={room}", "-c", SMALL)
            self.assertEqual("no room for a site" in done.stderr, warned, room)

    def test_options_that_only_shape_profiling(self):
        for flags in (["-mrecord-mcount"], ["-mnop-mcount", "-fno-pie", "-no-pie"], ["-mno-fentry"],
                      ["-mfentry-name=other"], ["-minstrument-return=call"], ["-fno-profile"]):
            with self.subTest(flags):
                self.latent("cc", "gcc", *flags, SMALL)
                self.assert_every_function_has_a_site("a.out", 2)
                self.call("./a.out")

    def test_assembly_from_an_earlier_step_beside_an_object(self):
        self.latent("cc", "gcc", "-S", SMALL)
        self.latent("cc", "gcc", "-c", EXTRA)
        self.assert_every_function_has_a_site(self.build("gcc", "small.s", "extra.o"), 4)

    def test_lto_objects_without_marks_in_a_link_with_them(self):
        for compiler in ([LATENT, "cc", "gcc", "-mno-fentry"],
                         [LATENT, "cc", "gcc", "-mcmodel=large"],
                         ["gcc", "-fpatchable-function-entry=5"]):
            with self.subTest(compiler):
                self.call(*compiler, "-flto", "-c", SMALL)
                self.call(self.build("gcc", "-flto", "small.o"))
                self.assert_every_function_has_a_site("prog", 2)

    def test_a_mark_that_survives_fails_the_link(self):
        flags = [flag for flag in self.latent("flags", "gcc").stdout.split() if flag[:2] != "-B"]
        self.call("gcc", *flags, "-fPIC", "-c", SMALL)
        for mode in ("-pie", "-shared"):
            self.assertIn("stand-in for `as` did not run",
                          self.latent("cc", "gcc", mode, "small.o", status=1).stderr)
            self.assertFalse((self.dir / "a.out").exists())

    def test_a_link_that_is_run_again_speaks_once(self):
        self.write("hidden.h", (PROGRAMS / "uses_runtime.c").read_text())
        self.write("main.c", '#include "hidden.h"\n#warning look here\n')
        for cc in COMPILERS:
            said = self.latent("cc", cc, "main.c").stderr
            self.assertEqual(said.count("warning: "), 1, said)
            self.assertNotIn("undefined", said)
            self.call("./a.out")

    def test_split_stack(self):
        deep = PROGRAMS / "deep.c"
        for linker in ("bfd", "gold", "lld"):
            for level in ("-O0", "-O2") if links_with("gcc", linker) else ():
                with self.subTest(linker, level=level):
                    self.build("gcc", level, "-fsplit-stack", "-c", deep, out="deep.o")
                    self.latent("record", self.build("gcc", "-fsplit-stack", f"-fuse-ld={linker}",
                                                     "deep.o"))
                    self.assertEqual(self.calls(), {"main": 1, "down": 5001, "small": 1})

    def test_split_stack_with_clang(self):
        self.need(CLANG, "ld.gold")
        command = ["cc", CLANG, "-O2", "-fsplit-stack", PROGRAMS / "deep.c"]
        self.assertIn("cannot be traced", self.latent(*command, "-fuse-ld=gold").stderr)
        self.call("./a.out")
        self.assertEqual(self.latent(*command).stderr, "")
        self.assertEqual(len(Elf(self.dir / "a.out").sites()), 3)

    def test_other_targets_build_with_a_warning(self):
        self.need(CLANG)
        self.write("bare.c", "void bare(void) {}")
        link = ["-nostdlib", "-shared"]
        for words in (["--target=bpf", "-c", "bare.c"],
                      ["--target=x86_64-linux-gnux32", *link, "bare.c"],
                      ["-m32", "-c", "bare.c"], ["-Wl,-m,elf_i386", *link, "bare.o"]):
            with self.subTest(words):
                if not self.call(CLANG, *words, status=None).returncode:
                    self.assertIn("no sites for", self.latent("cc", CLANG, *words).stderr)

    def test_xray(self):
        self.need(CLANG)
        command = ["cc", CLANG, "-fxray-instrument", "-fxray-instruction-threshold=1", "-c", SMALL]
        self.assertIn("no sites", self.latent(*command).stderr)
        self.assertIn("xray_instr_map", self.call("readelf", "-SW", "small.o").stdout)
        self.assertNotIn("no sites", self.latent(*command, "-fno-xray-instrument").stderr)
        self.assert_every_function_has_a_site(self.build(CLANG, "small.o"), 2)

    def test_bad_input(self):
        self.assertIn("name the compiler", self.latent("cc", status=2).stderr)
        self.assertIn("cannot run 'no-such-cc'",
                      self.latent("cc", "no-such-cc", SMALL, status=1).stderr)
        self.assertIn("gcc or clang", self.latent("cc", "true", SMALL, status=1).stderr)
        self.assertIn("no sites for -m32", self.latent("cc", "gcc", "-m32", "-c", SMALL).stderr)
        self.write("loop", "@loop")
        self.latent("cc", "gcc", "@loop", status=1)
        (self.dir / "tmp").mkdir()
        failed = self.latent("cc", "gcc", EXTRA, status=1, env={"TMPDIR": str(self.dir / "tmp")})
        self.assertIn("main", failed.stderr)
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])


class Runtime(BuildCase):
    def test_sites_alone_need_nothing_new(self):
        for cc in COMPILERS:
            for flags in ([], ["-Wl,-rpath,/own"], ["-fuse-ld=lld"], ["-fuse-ld=mold"]):
                if "-fuse" in "".join(flags) and not links_with(cc, flags[0][9:]):
                    continue
                with self.subTest(cc=cc, flags=flags):
                    self.call(cc, SMALL, *flags, "-o", "plain")
                    self.latent("cc", cc, SMALL, *flags, "-o", "prog")
                    self.assertEqual(self.dynamic("prog"), self.dynamic("plain"))
            self.assertNotIn("liblatent", self.latent("cc", cc, SMALL, "-v").stderr)

    def test_found_in_archives_and_bitcode(self):
        for cc in COMPILERS:
            for flags in (["-fPIC"], ["-fPIC", "-flto"]):
                self.latent("cc", cc, *flags, "-c", PROGRAMS / "uses_runtime.c")
                self.call("ar", "rc", "libuses.a", "uses_runtime.o")
                whole = "-Wl,--whole-archive,libuses.a,--no-whole-archive"
                for mode in ("-shared", "-pie"):
                    with self.subTest(cc=cc, flags=flags, mode=mode):
                        self.latent("cc", cc, *flags, mode, whole)
                        self.assertIn(("NEEDED", "liblatent.so.0"), self.dynamic("a.out"))
                self.call("./a.out")

    def test_a_name_that_only_starts_as_the_librarys_do(self):
        self.write("model.c", "void latent_space(void); void train(void) { latent_space(); }")
        self.assertNotIn("liblatent", self.latent("cc", "gcc", "-shared", "model.c", "-v").stderr)

    def test_linked_where_used_or_asked_for(self):
        for cc in COMPILERS:
            self.call(self.build(cc, PROGRAMS / "uses_runtime.c"))
            self.latent("cc", "--link-runtime", cc, SMALL)
            self.assertIn(("NEEDED", "liblatent.so.0"), self.dynamic("a.out"))
            self.call("./a.out")

    def test_latent_cc_twice(self):
        self.write("ccache", '#!/bin/sh\nexec "$@"\n')
        (self.dir / "ccache").chmod(0o755)
        for words in (["--link-runtime", LATENT, "cc"],
                      ["./ccache", LATENT, "cc", "--link-runtime"]):
            self.latent("cc", *words, "gcc", SMALL)
            self.assertIn(("NEEDED", "liblatent.so.0"), self.dynamic("a.out"))
            self.assert_every_function_has_a_site("a.out", 2)

    def test_static(self):
        self.call(self.build("gcc", "-static", PROGRAMS / "uses_runtime.c"))
        self.latent("cc", "--link-runtime", "gcc", "-static", SMALL)
        self.assertIn("can be traced", self.latent("check", "a.out").stdout)
        self.call("./a.out")

    def test_module_is_announced_first(self):
        for cc in COMPILERS:
            self.call(self.build(cc, PROGRAMS / "announced.c"))

    def test_stub_space_has_unwind_rules(self):
        for linker in ("bfd", "gold", "lld", "mold"):
            if not links_with("gcc", linker):
                continue
            with self.subTest(linker):
                self.build("gcc", SMALL, f"-fuse-ld={linker}", "-Wl,--gc-sections")
                start, stop = Elf(self.dir / "prog").table(STUB_SPACE)
                self.assertEqual(start % 4096, 0)
                self.assertIn(f"pc={start:016x}..{stop:016x}",
                              self.call("readelf", "-wf", "prog").stdout)

    def test_stub_space_grows(self):
        count = 70000
        self.write("many.s", f".rept {count}\n1: .byte 0x0f, 0x1f, 0x44, 0, 0\nret\n"
                             '.pushsection .latent.entries.1, "a"\n.long 1b - .\n.popsection\n'
                             '.endr\n.section .note.GNU-stack, ""\n')
        elf = Elf(self.dir / self.build("gcc", SMALL, "many.s"))
        start, stop = elf.table(STUB_SPACE)
        self.assertEqual(len(elf.sites()), count + 2)
        self.assertGreaterEqual(stop - start, 16 * (count + 2))

    def test_moved_installation(self):
        prefix = self.dir / "some where"
        shutil.copytree(ROOT / "include", prefix / "include")
        shutil.copytree(BUILD / "libexec", prefix / "libexec")
        for folder, files in (("bin", [LATENT]), ("lib", BUILD.glob("liblatent.so*"))):
            (prefix / folder).mkdir()
            for file in files:
                shutil.copy(file, prefix / folder)
        self.call(prefix / "bin/latent", "cc", "gcc", PROGRAMS / "uses_runtime.c")
        self.assertIn(("RUNPATH", str(prefix.resolve() / "lib")), self.dynamic("a.out"))
        self.call("./a.out")
        shutil.rmtree(prefix / "libexec")
        self.assertIn("install it whole",
                      self.call(prefix / "bin/latent", "cc", "gcc", SMALL, status=1).stderr)


main()
