"""expat's own tests, built by its own CMake files with each compiler and promoted."""

import harness
from harness import COMPILERS, LATENT, ROOT


class Expat(harness.Case):
    def test_own_suite(self):
        self.need("cmake", "make")
        fetched = self.call(ROOT / "scripts" / "debian-source", "expat", status=None)
        if fetched.returncode:
            self.skipTest(f"no source of expat: {fetched.stderr}")
        for cc in COMPILERS:
            with self.subTest(cc):
                self.call("cmake", "-S", f"{fetched.stdout.strip()}/expat", "-B", cc,
                          "-DCMAKE_BUILD_TYPE=Release", "-DEXPAT_BUILD_DOCS=OFF",
                          env={"CC": f"{LATENT} cc --promote {cc}",
                               "CXX": f"{LATENT} cc --promote {harness.cxx(cc)}",
                               "CMAKE_C_COMPILER_LAUNCHER": "", "CMAKE_CXX_COMPILER_LAUNCHER": ""})
                self.call("cmake", "--build", cc, "--target", "runtests")
                for words in ("", "misses=1", "stats"):
                    result = self.call(f"{cc}/tests/runtests", env={"LATENT_PROMOTE": words})
                    self.assertRegex(result.stdout, r"100%: Checks: [1-9]\d+, Failed: 0")
                self.assertRegex(result.stderr, r"_contentTok: [1-9]\d* hits")


if __name__ == "__main__":
    harness.main()
