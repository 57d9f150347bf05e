"""The examples, what the compiler refuses, and what a debugger sees."""

import json
import platform
import unittest

from harness import BUILD, CLANG, COMPILERS, ROOT, SUPPORT, Case, cxx, main

HERE = ROOT / "tests" / "mechanisms"


class Usage(Case):
    def example(self, name):
        return self.build("gcc", "-Wall", "-Wextra", "-Werror", ROOT / "examples" / f"{name}.c")

    def test_key_example(self):
        program = self.example("key")
        self.assertEqual(self.call(program).stdout, "working on job 2\n")
        self.assertEqual(self.call(program, env={"LATENT_KEYS": "verbose"}).stdout,
                         "working on job 1\nworking on job 2\n")

    def test_call_example(self):
        self.assertEqual(self.call(self.example("call")).stdout, "sum: 294\nxor: 96\n")

    def test_tracepoint_example(self):
        self.assertEqual(self.call(self.example("tracepoint")).stdout, "query 2: select 1\n")

    def test_wrong_types_do_not_compile(self):
        for cc in COMPILERS:
            for language in ("c", "c++"):
                for mistake in range(4):
                    self.call(cc, "-x", language, "-fsyntax-only", f"-I{ROOT}/include",
                              f"-DMISTAKE={mistake}", HERE / "mistakes.c", status=min(mistake, 1))

    def test_strict_compilers_without_the_wrapper(self):
        for cc in COMPILERS:
            for driver, *language in ((cc, "-std=c11"), (cxx(cc), "-std=c++20", "-xc++")):
                self.call(driver, *language, "-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror",
                          "-fpatchable-function-entry=5", f"-I{ROOT}/include", f"-I{SUPPORT}",
                          HERE / "stranger.c", f"-L{BUILD}", "-llatent", f"-Wl,-rpath,{BUILD}")
                self.call("./a.out")

    def test_tracepoints_are_recorded_under_control_flow_integrity(self):
        self.need(CLANG, "ld.lld")
        for flags in (["-fsanitize=kcfi"], ["-fsanitize=cfi", "-fno-sanitize-ignorelist", "-flto",
                                            "-fvisibility=hidden", "-fuse-ld=lld"]):
            with self.subTest(flags=flags):
                self.need_flags(CLANG, *flags)
                self.latent("record", "-T", "db:*", self.build(CLANG, *flags, HERE / "stranger.c"))
                self.assertIn('db:query(id=1, text="a")', self.latent("replay").stdout)

    def test_the_headers_add_no_function_to_a_trace(self):
        self.latent("record", self.build("gcc", "-O0", HERE / "stranger.c"))
        self.assertEqual(set(self.calls()),
                         {"main", "size_plain", "probe", "on_entry", "parse_one"})

    @unittest.skipUnless(platform.machine() == "x86_64", "these are options for x86")
    def test_other_kinds_of_code(self):
        for option in ("-mcmodel=large", "-masm=intel"):
            self.call(self.build("gcc", option, HERE / "stranger.c"))

    @unittest.skipUnless(platform.machine() == "x86_64", "retpolines are for x86")
    def test_a_far_target_keeps_the_retpolines(self):
        self.need("objdump")
        for words, hardened in ((["gcc"], False), (["gcc", "-mindirect-branch=thunk"], True),
                                (["--promote", COMPILERS[-1], "-fcf-protection"], True)):
            self.latent("cc", *words, "-O2", f"-I{SUPPORT}", HERE / "stranger.c")
            self.latent("record", "./a.out")
            self.assertEqual(self.calls()["parse_one"], 1)
            code = self.call("objdump", "--disassemble=__latent_call_size", "a.out").stdout
            self.assertEqual(("lfence" in code, "*" in code), (hardened, not hardened), code)

    def test_a_key_that_is_off_is_one_nop(self):
        self.need("objdump")
        program = self.example("key")
        code = self.call("objdump", "-d", "--disassemble=main", program).stdout
        self.assertGreaterEqual(code.count("nopl   0x0(%rax,%rax,1)"), 3)
        self.assertNotRegex(code, r"(?m)^(?!.*\blea\b).*<verbose>")

    def test_list_shows_them_in_a_stripped_file(self):
        for cc, linker in zip(COMPILERS, ("bfd", "lld")):
            self.need(f"ld.{linker}")
            program = self.build(cc, f"-fuse-ld={linker}", "-s", "-Wl,--gc-sections",
                                 HERE / "events.c")
            items = json.loads(self.latent("list", "--format", "json", program).stdout)["items"]
            self.assertCountEqual(
                [(row["kind"], row["name"], row["state"], row.get("remark"))
                 for row in items if row["kind"] != "function"],
                [("key", "verbose", "on", None), ("key", "quiet", "off", None),
                 ("call", "printer", "on", None), ("tracepoint", "db:open", "off", None),
                 ("tracepoint", "db:query", "off", "signed id, string text"),
                 ("tracepoint", "db:kinds", "off", "signed tiny, unsigned big, float half, "
                  "float quarter, pointer place, opaque pair"),
                 ("tracepoint", "clock:tick", "off", "signed number")])

    def test_perf_understands_usdt_notes(self):
        """-D prints the probe that it would make, and leaves the kernel alone."""
        self.need("perf")
        program = self.build("gcc", ROOT / "examples" / "tracepoint.c")
        perf = ["perf", "--buildid-dir", self.dir / "cache"]
        self.call(*perf, "buildid-cache", "--add", program)
        self.assertIn("sdt_db:query", self.call(*perf, "list", "sdt").stdout)
        probe = self.call(*perf, "probe", "-x", program, "-D", "%sdt_db:query", status=None)
        if probe.returncode:
            self.skipTest(f"perf lists the probe, but may not describe it here: {probe.stderr}")
        self.assertRegex(probe.stdout, r"p:sdt_db/query \S+:0x\w+ arg1=\S+:s64 arg2=\S+:u64")

    def test_gdb_sees_usdt_probes_while_they_are_on(self):
        self.need("gdb")
        for cc in COMPILERS:
            program = self.build(cc, "-ffunction-sections", "-Wl,--gc-sections", HERE / "events.c")
            script = ["break -probe-stap db:query", "break -probe-stap db:kinds", "run",
                      r'printf "<%ld %s>\n", $_probe_arg0, $_probe_arg1', "continue",
                      r'printf "<%d %ld %lu>\n", $_probe_argc, $_probe_arg0, $_probe_arg1']
            command = ["gdb", "-q", "-nx", "-batch", *(f"-ex={line}" for line in script), program]
            seen = self.call(*command, env={"LATENT_KEYS": "db:*"}).stdout
            self.assertIn('<-42 select "', seen)
            self.assertIn("<6 -5 4294967295>", seen)
        self.assertIn("exited normally", self.call(*command, status=None).stdout)


if __name__ == "__main__":
    main()
