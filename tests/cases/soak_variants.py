"""The programs again, built and recorded in other ways, and many more random trees."""

import sys
from pathlib import Path

import harness

HERE = Path(__file__).resolve().parent


class Variants(harness.Case):
    def rerun(self, script, *arguments, **env):
        self.call(sys.executable, "-B", HERE / script, *arguments, env=env, timeout=3600)

    def test_hardened(self):
        """A protector in every function would cost the cases their tail calls and registers."""
        self.rerun("test_programs.py", CASE_FLAGS="-fstack-protector-strong -fno-plt "
                   "-fstack-clash-protection -fno-omit-frame-pointer")

    def test_fixed_address(self):
        self.rerun("test_programs.py", CASE_FLAGS="-no-pie")

    def test_linked_unwinder(self):
        self.rerun("test_programs.py", "-kthrow", "-kexceptions", "-kescapes", "-kboost",
                   CASE_FLAGS="-static-libgcc -static-libstdc++")

    def test_without_rseq(self):
        self.rerun("test_programs.py", GLIBC_TUNABLES="glibc.pthread.rseq=0")

    def test_in_a_ring(self):
        self.rerun("test_programs.py", CASE_OPTIONS="--ring 1G --snapshot-when *>1h -t 0")

    def test_tick_clock(self):
        self.rerun("test_programs.py", CASE_OPTIONS="--clock tick")

    def test_without_sites(self):
        self.rerun("test_plain.py", EVERY_CASE="1")
        self.rerun("test_plain.py", CASE_FLAGS="-no-pie -fcf-protection -fno-plt")
        self.rerun("../plain/test_generated.py", SEEDS="100")
        self.rerun("../plain/test_attach.py", ROUNDS="300")

    def test_many_trees(self):
        self.rerun("test_random_trees.py", SEEDS="300")


if __name__ == "__main__":
    harness.main()
