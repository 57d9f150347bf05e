"""latent top can watch a program that starts threads for ever."""

import re
from pathlib import Path

from acting import Acting
from harness import main

THREADS = 500000


class Top(Acting):
    def memory_after(self, threads):
        self.do(*["churn 10000"] * (threads // 10000))
        status = Path(f"/proc/{self.recorder.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) << 10

    def test_ended_threads_leave_nothing_behind(self):
        self.launch("-i", "1h", command="top")
        before = self.memory_after(20000)
        self.assertLess(self.memory_after(THREADS) - before, 20 * THREADS)
        self.finish()
        self.assertRegex(self.recorder.stdout.read(), rf"{THREADS + 20000:,} .* fleeting")


main()
