"""Gets the core dump of a program that crashes, from the kernel or from gdb."""

import resource
from pathlib import Path

from harness import Case


class Cores(Case):
    def kernel_core(self, *command):
        """Returns the dump's name and what the program printed, as gdb_core() does."""
        pattern = Path("/proc/sys/kernel/core_pattern").read_text().strip()
        if not pattern or pattern[0] in "|@" or "/" in pattern:
            self.skipTest(f"core_pattern sends core dumps elsewhere: {pattern}")
        if resource.getrlimit(resource.RLIMIT_CORE)[1] != resource.RLIM_INFINITY:
            self.skipTest("the hard limit on core dumps is too low")
        before = set(self.dir.iterdir())
        printed = self.call("sh", "-c", 'ulimit -c unlimited; exec "$@"', "sh", *command,
                            status=None).stdout
        dump, = set(self.dir.iterdir()) - before
        return dump.rename(self.dir / "kernel.core").name, printed

    def gdb_core(self, *command):
        self.need("gdb")
        result = self.call("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
                           "-ex", "set follow-fork-mode child", "-ex", "run",
                           "-ex", "gcore gdb.core", "--args", *command, status=None)
        if "ptrace" in result.stderr:
            self.skipTest(result.stderr)
        self.assertIn("Saved corefile", result.stdout, result.stderr)
        return "gdb.core", result.stdout
