"""A hot edge gets code of its own, which keeps all that a thunk does."""

import ctypes
import platform
from pathlib import Path

import harness


def has_rseq():
    try:
        return ctypes.c_uint.in_dll(ctypes.CDLL(None), "__rseq_size").value > 0
    except ValueError:
        return False


class EdgeCode(harness.Case):
    def check(self, *options, arguments=(), trace="trace.latent"):
        if platform.machine() != "x86_64" or not has_rseq():
            self.skipTest("edge code takes x86-64 and rseq")
        self.build("gcc", Path(__file__).with_name("edge_code.cc"))
        run = self.latent("record", "-P", "hot*,try_hot", *options, "./prog", *arguments,
                          status=None)
        if run.returncode == 77:
            self.skipTest(run.stderr)
        self.assertEqual(run.returncode, 0, run.stderr)
        calls, throws = map(int, run.stdout.split())
        counts = self.calls("-F", "hot", trace)
        self.assertEqual((counts["hot"], counts["hot_tail"]), (calls + throws, calls))
        self.assertEqual(self.report(trace)["max_depth"], 3)

    def test_with_the_counter(self):
        self.check()

    def test_with_the_tick_and_folded(self):
        self.check("--clock", "tick", "-t", "1s")

    def test_a_watched_function_has_code_too_and_its_slow_call_is_seen(self):
        self.check("--snapshot-when", "hot>1s", "--ring", "8M", arguments=["slow"],
                   trace="trace.1.latent")
        slowest = self.report("-f", "hot", "trace.1.latent")["slowest"][0]
        self.assertGreater(slowest["duration_ns"], 1e9)

    def test_where_no_page_may_become_executable(self):
        self.check(arguments=["mdwe"])


if __name__ == "__main__":
    harness.main()
