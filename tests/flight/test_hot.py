"""Edge code and folding outlast a recording, in a process that is attached to again and again."""

import signal

from acting import Acting
from harness import main

MODES = [["-t", "1s"], ["--clock", "tick", "-t", "1s"], ["--count", "other"], ["-t", "1s"]]


class Hot(Acting):
    def test_each_recording_is_exact_whatever_came_before(self):
        actor = None
        for options in MODES:
            self.attach("--on-full", "wait", "-P", "step,other", *options, actor=actor,
                        before="steps 0" if actor else "busy 1")
            actor = self.actor
            self.do("others 200000")
            self.recorder.send_signal(signal.SIGINT)
            self.assertEqual(self.recorder.wait(), 0, options)
            report = self.report()
            rows = {row["name"]: row for row in report["functions"]}
            self.assertEqual((rows["other"]["calls"], report["lost_events"]), (200000, 0), options)
            self.assertLess(rows["other"]["p50_ns"], 100000, options)
            self.assertEqual(self.do("code"), "same")


main()
