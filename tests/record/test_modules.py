"""Modules are traced from their first constructor, however they were built and loaded."""

import re
from pathlib import Path

from harness import COMPILERS, LATENT, SUPPORT, Case, cxx, main, system_library

HERE = Path(__file__).parent
PLAIN = "-fpatchable-function-entry=5"


class Modules(Case):
    def plain(self, cc, *arguments, out):
        self.call(cc, "-O2", "-pthread", f"-I{SUPPORT}", *arguments, "-o", out)
        return f"./{out}"

    def by_module(self):
        return {(row["module"], row["name"]): row["calls"] for row in self.report()["functions"]}

    def test_plugins_that_take_each_others_place(self):
        for cc in COMPILERS:
            with self.subTest(cc=cc):
                shared = ["-fPIC", "-shared", HERE / "plugin.c"]
                one = self.build(cc, *shared, out="one.so")
                two = self.plain(cc, PLAIN, *shared, out="two.so")
                host = self.plain(cc, HERE / "host.c", out="host")
                self.assertEqual(self.latent("record", host, one, two, two, one, two).stderr, "")
                self.assertEqual(
                    self.by_module(),
                    {
                        (module, name): loads * calls
                        for module, loads in [("one.so", 2), ("two.so", 3)]
                        for name, calls in [
                            ("plugin_first", 1),
                            ("plugin_note", 3),
                            ("plugin_last", 1),
                        ]
                    },
                )

    def crowd(self, count):
        self.build("gcc", "-fPIC", "-shared", HERE / "plugin.c", out="built.so")
        library = (self.dir / "built.so").read_bytes()
        for number in range(count):
            (self.dir / f"{number}.so").write_bytes(library)
        return [self.plain("gcc", HERE / "crowd.c", out="crowd"), count]

    def test_more_plugins_than_the_stubs_have_room_for(self):
        self.assertEqual(self.latent("record", *self.crowd(1100)).stderr, "")
        self.assertEqual(self.calls()["plugin_first"], 1100 + 550)

    def test_many_plugins_cost_about_what_they_cost_the_loader(self):
        self.need("valgrind")
        counted = ["valgrind", "--tool=callgrind", "--callgrind-out-file=count", *self.crowd(800)]

        def instructions(*command):
            self.call(*command)
            return int(re.search(r"summary: (\d+)", (self.dir / "count").read_text())[1])

        untraced = instructions(*counted)
        self.assertLess(instructions(LATENT, "record", "--", *counted), 2.5 * untraced)
        self.assertEqual(self.calls()["plugin_first"], 800 + 400)

    def test_a_library_that_is_overwritten_after_use(self):
        host = self.plain("gcc", HERE / "host.c", out="host")
        self.build("gcc", "-g", "-fPIC", "-shared", HERE / "plugin.c", out="built.so")
        for padding, warning in ((0, ""), (5 << 20, "has been overwritten")):
            with self.subTest(padding=padding):
                library = (self.dir / "built.so").read_bytes() + bytes(padding)
                (self.dir / "l.so").write_bytes(library)
                done = self.latent("record", "sh", "-c", f"{host} ./l.so && : >l.so")
                self.assertIn(warning, done.stderr)
                self.assertEqual(bool(done.stderr), bool(padding))
                calls = self.calls()
                self.assertEqual((sum(calls.values()), calls["plugin_note"]), (5, 3))

    def test_linked_library_of_a_plain_build(self):
        for cc in COMPILERS:
            for position in [["-pie", "-fPIE"], ["-no-pie", "-fno-PIE", "-fcf-protection"]]:
                with self.subTest(cc=cc, position=position):
                    library = self.plain(
                        cc, PLAIN, "-fPIC", "-shared", HERE / "plugin.c", out="l.so"
                    )
                    self.latent(
                        "record",
                        self.plain(
                            cc,
                            PLAIN,
                            *position,
                            HERE / "tree.c",
                            "-Wl,--no-as-needed",
                            library,
                            out="prog",
                        ),
                    )
                    self.assertEqual(
                        self.calls(),
                        {
                            "main": 1,
                            "load": 2,
                            "parse_line": 6,
                            "parse_word": 12,
                            "plugin_first": 1,
                            "plugin_note": 2,
                            "plugin_last": 1,
                        },
                    )

    def test_nops_that_straddle_the_entry_are_left_alone(self):
        prog = self.plain("gcc", f"{PLAIN},2", HERE / "tree.c", out="prog")
        self.assertIn("empty", self.latent("record", prog, "9", status=9).stderr)

    def test_instrumented_builds_say_why_they_are_untimed(self):
        for cc in COMPILERS:
            prog = self.build(cc, "-finstrument-functions", HERE / "tree.c")
            cause = "not timed, since -finstrument-functions"
            self.assertIn(cause, self.latent("check", prog).stdout)
            self.assertIn(cause, self.latent("record", prog).stderr)
            self.assertEqual(self.calls()["parse_word"], 12)

    def test_stripped_program_goes_by_addresses(self):
        self.latent("record", self.build("gcc", "-s", HERE / "tree.c"))
        calls = self.calls()
        self.assertEqual(sorted(calls.values()), [1, 2, 6, 12])
        self.assertTrue(all(name.startswith("0x") for name in calls))

    def test_every_unwinder(self):
        llvm = system_library("llvm-*/lib/libunwind.so.1")
        archive = system_library("llvm-*/lib/libunwind.a")
        nongnu = system_library("*/libunwind.so.8")
        for name, flags in [
            ("libgcc_s", []),
            ("linked libgcc", ["-static-libgcc", "-static-libstdc++"]),
            ("LLVM", llvm and ["-Wl,--no-as-needed", llvm, f"-Wl,-rpath,{llvm.parent}"]),
            ("linked LLVM", archive and ["-static-libstdc++",
                                         f"-Wl,--whole-archive,{archive},--no-whole-archive"]),
            ("nongnu", nongnu and ["-Wl,--no-as-needed", nongnu]),
        ]:
            with self.subTest(unwinder=name):
                if flags is None:
                    self.skipTest(f"the {name} unwinder is not installed")
                self.latent("record", self.build(cxx("gcc"), HERE / "throws.cc", *flags))
                report = self.report()
                self.assertEqual(
                    {row["name"]: row["calls"] for row in report["functions"]},
                    {"main": 1, "catcher": 5, "passage": 10, "thrower": 5},
                )
                self.assertEqual(report["max_depth"], 7)
                self.assertFalse(any(row["unfinished"] for row in report["functions"]))


main()
