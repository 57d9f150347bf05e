"""Builds and runs the programs in matrix/ in one configuration."""

from harness import BUILD, LATENT, ROOT, SUPPORT, Case, cxx

SOURCES = ROOT / "tests" / "mechanisms" / "matrix"
GC = "-ffunction-sections -fdata-sections -Wl,--gc-sections"
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror",
          "-Wno-unused-command-line-argument"]


class Matrix(Case):
    def check(self, cc, language, linker, flags, layout="shared", wrapped=False):
        """The layout is shared, no-pie, archive (liblatent.a in the program) or static."""
        self.need(cc, f"ld.{linker}")
        command = [LATENT, "cc"] if wrapped else []
        command += [cxx(cc), "-std=c++17"] if language == "c++" else [cc, "-std=c11"]
        command += [*STRICT, *flags.split(), f"-fuse-ld={linker}", "-D_GNU_SOURCE",
                    f"-I{ROOT}/include", f"-I{SUPPORT}", f"-Wl,-rpath,{BUILD}:{self.dir}"]

        def build(out, names, *rest):
            sources = [SOURCES / f"{name}.c" for name in names]
            self.call(*command, "-x", language, *sources, "-x", "none", *rest, "-o", out)

        if layout == "static":
            build("main", ["main", "library"], "-DWITHOUT_DLOPEN", "-static", BUILD / "liblatent.a")
        else:
            shared = BUILD / "liblatent.so"
            build("liblibrary.so", ["library"], "-shared", "-fPIC", shared)
            build("plugin.so", ["plugin"], "-shared", "-fPIC", "-L.", "-llibrary", shared)
            build("main", ["main"], *(["-fno-pie", "-no-pie"] if layout == "no-pie" else []),
                  BUILD / "liblatent.a" if layout == "archive" else shared, "-L.", "-llibrary")
        result = self.call("./main", "./plugin.so", env={"LATENT_DEBUG": "1"})
        self.assertNotIn("cannot", result.stderr)
