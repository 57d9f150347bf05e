"""No thread spins on a writer."""

from pathlib import Path

from harness import Case, main


class RealTime(Case):
    def test_static_calls(self):
        prog = self.build("gcc", "-fno-toplevel-reorder", Path(__file__).with_name("real_time.c"))
        result = self.call(prog, status=None)
        if result.returncode == 77:
            self.skipTest(result.stderr)
        self.assertEqual(result.returncode, 0, result.stderr)


main()
