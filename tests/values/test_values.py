"""-A and -R, and debugging information in separate files."""

import re

import perfetto
from expected import CLASSES, KINDS
from harness import CLANG, COMPILERS, LATENT, SUPPORT, main
from shown import HERE, Shown

EVERYTHING = ("-A", "*", "-R", "*")


class Values(Shown):
    def check_among(self, calls, name, arguments, result, last_is_certain=True):
        """A compiler may have dropped any of these values, but those that are shown are true."""
        (call,) = (call for call in calls if call.startswith(name + "("))
        shown, returned = re.fullmatch(r"\w+\((.*)\)(?: = (.*))?", call).groups()
        self.assertLessEqual(set(shown.split(", ")), {"", *arguments})
        if last_is_certain:
            self.assertIn(arguments[-1], shown)
        self.assertIn(returned, (None, result))

    def test_c(self):
        for cc in COMPILERS:
            for flags in (["-O0"], ["-O2"], ["-O2", "-gdwarf-4", *["-flto"] * (cc == "gcc")]):
                with self.subTest(cc=cc, flags=flags):
                    self.record(*EVERYTHING, self.build(cc, "-g", *flags, HERE / "kinds.c"))
                    calls = self.replayed()
                    self.assertEqual([call for call in calls if call in KINDS], KINDS, calls)
                    self.check_among(calls, "first", ["a=20"], "41")
                    # clang says the same of a function that begins `kept = fixed; fixed = 7;`.
                    certain = cc == "gcc" or flags == ["-O0"]
                    self.check_among(calls, "shrunk", ["unused=56", "pair=ADDRESS", "fixed=7",
                                                       "kept=55"], "55", certain)
                    self.check_among(calls, "reused", ["lost=56", "copied=57", "counted=3",
                                                       "kept=55"], "55", False)
                    self.check_among(calls, "fixed", ['name="label"', "scale=1.5", "offset=-4",
                                                      "kept=55"], "78", certain)

    def test_cxx(self):
        for cc in COMPILERS:
            for level in ("-O0", "-O2"):
                with self.subTest(cc=cc, level=level):
                    self.record(
                        *EVERYTHING, self.build(cc, "-std=c++17", "-g", level, HERE / "classes.cc")
                    )
                    calls = self.replayed()
                    self.assertEqual([call for call in calls if call in CLASSES], CLASSES, calls)
                    self.assertRegex("\n".join(calls), r"sum<int, double>\(\S*1, \S*2\.5\) = 3\.5")

    def test_only_what_was_asked_for(self):
        program = self.build("gcc", "-g", HERE / "kinds.c")
        self.record("-A", "paint", "-R", "variadic", "-R", "first", program)
        self.assertEqual(
            [call for call in self.replayed() if not call.endswith("()")],
            ["paint(with=BELOW, other=4)", "variadic() = 37", "first() = 41"],
        )
        self.record("-R", "last", "-A", "fixed", "-R", "fixed", "-R", "shrunk", program)
        self.assertEqual(
            [call for call in self.replayed() if not call.endswith("()")],
            ["last() = 41", 'fixed(name="label", scale=1.5, offset=-4, kept=55) = 78'],
        )
        self.record("--ring", "1M", "-A", "paint", "-R", "paint", program)
        self.assertIn(KINDS[3], self.replayed())

    def test_specs(self):
        program = self.build("gcc", HERE / "kinds.c")
        self.record(
            "-A",
            "integers=i8,u16,c:int,long,bool,char,long,i16",
            "-R",
            "integers=uint",
            "-A",
            "reals=float,double,n:int",
            "-R",
            "reals@prog=float",
            "-A",
            "last=str",
            "-A",
            "paint=" + ",".join(["str"] * 32),
            program,
        )
        self.assertLessEqual(
            {
                "integers(-1, 65535, c=-3, -1, true, 'q', -7, -8) = 3",
                "reals(0.5, -1.25, n=3) = 10.75",
                "last(<unreadable>)",
            },
            set(self.replayed()),
        )

        messages = self.latent(
            "record", "-A", "last", "-R", "lost", "-A", "shrunk=int", program
        ).stderr
        self.assertIn("-A 'last' found no types", messages)
        self.assertIn("-A 'shrunk' found no types", messages)
        self.assertIn("-R 'lost' matches no recorded function", messages)
        for wrong in (["-A", "f=integer"], ["-A", "f=int,"], ["-R", "f=int,int"]):
            self.assertIn("ptr or str", self.latent("record", *wrong, program, status=2).stderr)

    def test_a_page_unmapped_meanwhile_and_a_small_stack(self):
        self.record("-A", "take", self.build("gcc", "-g", HERE / "hostile.c"))
        self.assertLessEqual(
            set(self.replayed("-F", "take")), {'take(text="here")', "take(text=<unreadable>)"}
        )
        self.assertEqual(self.calls()["take"], 20001)

    def test_timeline_carries_values(self):
        self.record("-A", "paint", "-R", "paint", self.build("gcc", "-g", HERE / "kinds.c"))
        (arguments,) = perfetto.query(
            self,
            """select json_array(key, display_value) from slice
                                      join args using (arg_set_id) where name = 'paint'""",
        )
        self.assertLessEqual({("debug.with", "BELOW"), ("debug.return", "GREEN")}, set(arguments))


class DebugFiles(Shown):
    def line_of(self, text):
        lines = (HERE / "kinds.c").read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if text in line)

    def check_sources(self, *before):
        self.call(*before, LATENT, "record", "-A", "paint", "./prog")
        (line,) = (
            line
            for line in self.latent("replay", "--source").stdout.splitlines()
            if "paint(" in line
        )
        self.assertIn("with=BELOW", line)
        self.assertIn(f"kinds.c:{self.line_of('CHECK(paint(')}", line)
        (function,) = (each for each in self.report()["functions"] if each["name"] == "paint")
        self.assertTrue(function["file"].endswith("kinds.c"))
        self.assertIn(function["line"] - self.line_of("colour paint("), (0, 1))

    def split(self, cc, *flags):
        self.build(cc, "-g", *flags, HERE / "kinds.c")
        self.call("objcopy", "--only-keep-debug", "--compress-debug-sections", "prog", "prog.debug")
        self.call("strip", "prog")

    def test_debuglink(self):
        for cc in COMPILERS:
            with self.subTest(cc=cc):
                self.split(cc, "-Wl,--build-id" + ("=none" if cc == CLANG else ""))
                self.call("objcopy", "--add-gnu-debuglink=prog.debug", "prog")
                self.check_sources()

    def test_build_id(self):
        self.split("gcc", "-Wl,--build-id=0x1a7e010203040506")
        folder = self.dir / "debug/.build-id/1a"
        folder.mkdir(parents=True)
        (self.dir / "prog.debug").rename(folder / "7e010203040506.debug")
        self.check_sources("env", f"LATENT_DEBUG_DIR={self.dir}/debug")

    def test_split_dwarf(self):
        for cc in COMPILERS:
            with self.subTest(cc=cc):
                self.latent(
                    "cc",
                    cc,
                    "-O2",
                    "-g",
                    "-gsplit-dwarf",
                    "-D_GNU_SOURCE",
                    f"-I{SUPPORT}",
                    "-c",
                    HERE / "kinds.c",
                )
                self.build(cc, "kinds.o")
                self.check_sources()


if __name__ == "__main__":
    main()
