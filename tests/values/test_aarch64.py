"""Values and library calls of aarch64 programs, under qemu-user."""

import emulated
from compared import Compared
from cross import AARCH64
from expected import BY_REGISTER, CLASSES, KINDS
from harness import SUPPORT, cxx, main
from shown import HERE, Shown

# The recorder has to find the libraries where the emulated program does.
LIBRARIES = "-Wl,-rpath,/usr/aarch64-linux-gnu/lib"


class Emulated(Shown, Compared):
    def setUp(self):
        super().setUp()
        AARCH64.build(self)

    def check(self, expected, *build):
        self.need(build[0])
        self.build(*build, "-g")
        self.record("-A", "*", "-R", "*", *emulated.recorder(), "./prog")
        calls = self.replayed()
        self.assertEqual([call for call in calls if call in expected], expected, calls)

    def test_values(self):
        self.check(KINDS, *AARCH64.gcc, "-O0", HERE / "kinds.c")
        # clang gives this one no location, just as if it were unused.
        self.check([call.replace("structs(p={a=1, b=2}", "structs(p={...}") for call in KINDS],
                   *AARCH64.clang, HERE / "kinds.c")
        # The address of a result in memory is not kept.
        self.check([call.replace("{a=4, b=4}", "{...}") for call in CLASSES],
                   cxx(AARCH64.gcc[0]), HERE / "classes.cc")

    def test_generated_signatures(self):
        for seed, (cc, level) in enumerate(((AARCH64.gcc, "-O0"), (AARCH64.clang, "-O2"))):
            with self.subTest(cc=cc):
                self.need(cc[0])
                self.assertGreater(
                    self.compare(cc, [level], seed, not seed, 30, emulated.recorder()), 0.4)

    def test_library_calls(self):
        for binding in ("lazy", "now"):
            self.call(
                *AARCH64.gcc,
                "-O2",
                "-fno-builtin",
                "-D_GNU_SOURCE",
                f"-I{SUPPORT}",
                LIBRARIES,
                f"-Wl,-z,{binding}",
                HERE / "ticker.c",
                "-DROUNDS=2",
                "-o",
                "prog",
            )
            self.record(
                "--libcalls",
                "-P",
                "strtol@/usr/aarch64*",
                "-A",
                "strtol",
                "-R",
                "strtol",
                *emulated.recorder(),
                "./prog",
            )
            self.assertEqual(
                self.replayed().count('strtol(text="41", end=NULL, base=10) = 41'), 400
            )

    def test_library_calls_without_a_plt(self):
        for flags in (["-O0"], ["-O2"], ["-Os", "-mbranch-protection=standard"], ["-O2", "-fpic"],
                      ["-O2", "-fno-pie", "-no-pie"]):
            with self.subTest(flags):
                self.call(*AARCH64.gcc, *flags, "-fno-plt", "-fno-builtin", "-D_GNU_SOURCE",
                          f"-I{SUPPORT}", LIBRARIES, HERE / "by_register.c", "-o", "prog")
                self.record("--libcalls", "-P", "*@/usr/aarch64*", *emulated.recorder(), "./prog")
                calls = self.calls()
                # At a fixed address, the pointer to abs() does not come from the GOT.
                expected = {**BY_REGISTER, "abs": 0} if "-no-pie" in flags else BY_REGISTER
                self.assertEqual({name: calls[name] for name in expected}, expected)


if __name__ == "__main__":
    main()
