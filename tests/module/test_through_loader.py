"""A program that is started as `ld.so PROGRAM`, as bundles with a libc of their own do."""

import re

from harness import BUILD, Case, main


class ThroughLoader(Case):
    def test_the_child_of_a_fork_can_patch(self):
        program = BUILD / "tests/module/test-module-forks"
        headers = self.call("readelf", "-l", program).stdout
        self.call(re.search(r"interpreter: (.*)]", headers)[1], program)


main()
