"""The format's limits, with the one on stacks, which takes too much memory for every day."""

import subprocess

from harness import BUILD, Case, main


class Limits(Case):
    def test_all_limits(self):
        subprocess.run(["cmake", "--build", BUILD, "--target", "test-trace-limits"], check=True)
        status = subprocess.run([BUILD / "tests/trace/test-trace-limits", "all"]).returncode
        self.assertEqual(status, 0)


if __name__ == "__main__":
    main()
