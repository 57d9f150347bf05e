"""The library as it is built for a CPU that it cannot patch, with the same test programs."""

from harness import ROOT, SUPPORT, Case, main

NAMES = ("key", "call", "tracepoint")


class Generic(Case):
    def test_build_and_pass(self):
        self.call("cmake", "-S", ROOT, "-B", ".", "-DLATENT_ARCH=generic", "-DLATENT_TESTS=ON",
                  "-DLATENT_WERROR=ON", "-DCMAKE_BUILD_TYPE=Debug")
        self.call("cmake", "--build", ".", "--target", "latent_shared",
                  *(f"test-mechanisms-{n}" for n in NAMES))
        for name in NAMES:
            self.call(f"tests/mechanisms/test-mechanisms-{name}")
        self.call("gcc", f"-I{ROOT / 'include'}", f"-I{SUPPORT}", ROOT / "tests/hook/unsupported.c",
                  "-L.", "-llatent", f"-Wl,-rpath,{self.dir}", "-o", "no-hooks")
        self.call("./no-hooks")


if __name__ == "__main__":
    main()
