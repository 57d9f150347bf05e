"""The library as it is built for a CPU that it cannot patch, with the same test programs."""

from harness import ROOT, Case, main

NAMES = ("key", "call", "tracepoint")


class Generic(Case):
    def test_build_and_pass(self):
        self.call("cmake", "-S", ROOT, "-B", ".", "-DLATENT_ARCH=generic", "-DLATENT_TESTS=ON",
                  "-DLATENT_WERROR=ON", "-DCMAKE_BUILD_TYPE=Debug")
        self.call("cmake", "--build", ".", "--target", *(f"test-mechanisms-{n}" for n in NAMES))
        for name in NAMES:
            self.call(f"tests/mechanisms/test-mechanisms-{name}")


if __name__ == "__main__":
    main()
