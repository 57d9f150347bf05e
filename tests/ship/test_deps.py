"""scripts/deps where there is no apt. soak_fresh.py has it install packages."""

import shutil

from harness import ROOT, Case, main


class WithoutApt(Case):
    def deps(self, *programs, env=None):
        """Runs it with only the usual tools and these programs on PATH."""
        for name in ("sed", "sort", "tr", "dirname", "cc", *programs):
            (self.dir / name).symlink_to(shutil.which(name))
        return self.call(ROOT / "scripts/deps", "library", "build",
                         env={"PATH": str(self.dir), "CC": "cc", **(env or {})}).stderr

    def test_nothing_is_missing(self):
        self.assertEqual(self.deps("cmake"), "")

    def test_names_what_is_missing_and_no_more(self):
        self.write("zstd.h", "#error this header is of no use\n")
        self.assertIn("calls: cmake libzstd-dev\n", self.deps(env={"CPPFLAGS": "-I."}))


if __name__ == "__main__":
    main()
