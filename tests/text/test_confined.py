"""A confined program is traced in full, whether it starts that way or confines itself."""

from pathlib import Path

from harness import Case, main


class Confined(Case):
    def test_traced(self):
        program = self.build("gcc", Path(__file__).with_name("confined.c"))
        if self.call(program, "xm", status=None).returncode == 77:
            self.skipTest("this kernel lacks PR_SET_MDWE or seccomp")
        for refusals in ("x", "xw", "xmb", "xmbw"):
            for command in ([program, refusals], [program, refusals, program, "-"]):
                with self.subTest(command):
                    self.latent("record", "--", *command)
                    calls = self.calls()
                    self.assertEqual((calls["work"], calls["leaf"]), (2, 200))


if __name__ == "__main__":
    main()
