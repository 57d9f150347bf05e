"""Many rounds of attaching under load, and a million in bounded memory."""

from harness import ROOT, Case, main


class Rounds(Case):
    def test_rounds(self):
        program = self.build("gcc", ROOT / "tests" / "hook" / "stress.c")
        self.assertIn("20000 of", self.call(program, 20000, 1000000, timeout=1800).stdout)


if __name__ == "__main__":
    main()
