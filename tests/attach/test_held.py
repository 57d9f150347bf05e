"""What a thread had in hand when one recording ended must not reach the next."""

import os
import platform

from attaching import Attaching
from harness import main

STRIDE = os.environ.get("STRIDE", "23")  # 1 tries every instruction, in about a minute


class Held(Attaching):
    def test_threads_held_all_along_a_call(self):
        if platform.machine() != "x86_64":
            self.skipTest("a program cannot single-step itself")
        for rseq in (1, 0):
            with self.subTest(rseq=rseq):
                self.hold_across_recordings({"GLIBC_TUNABLES": f"glibc.pthread.rseq={rseq}"})

    def hold_across_recordings(self, env):
        service = self.serve(self.build_service("linked", "held.c"), STRIDE, env=env)
        recorder = self.start_recorder(service.pid, "-P", "tick", "-P", "old_*")
        self.assertGreater(self.ask(service), 200)
        self.stop_recorder(recorder)

        recorder = self.start_recorder(service.pid, "-P", "tick", "-P", "new_*")
        handlers = self.ask(service)
        calls = self.stop_recorder(recorder)
        del calls["tick"]
        self.assertEqual(dict(calls), {"new_in_main": 1024, "new_in_handler": handlers})
        self.assertEqual(self.latent("report").stderr, "")
        self.check_clean_end(service)


main()
