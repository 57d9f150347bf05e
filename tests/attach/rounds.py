"""Attaches and detaches again and again, and kills a tenth of the recorders at a random moment."""

import random
import re
import time
from pathlib import Path

from attaching import Attaching, changed_code, has_rings, maps
from harness import LATENT


def resident_kb(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


class Rounds(Attaching):
    def go_round(self, build, rounds):
        dice = random.Random(7)
        service = self.serve(self.build_service(build), "besnmt")
        took, settled = 0.1, None
        for turn in range(rounds):
            start = time.monotonic()
            if turn % 10 == 1:
                recorder = self.start(LATENT, "record", "-p", service.pid, "--duration", "5ms")
                time.sleep(dice.uniform(0, took))
                recorder.kill()
                recorder.communicate()
            else:
                self.latent("record", "-p", service.pid, "--duration", "5ms")
                took = time.monotonic() - start
            self.ask(service)
            if turn == rounds // 4:
                settled = len(maps(service.pid).splitlines()), resident_kb(service.pid)
        self.check_serving(service)
        self.assertEqual((changed_code(service.pid), has_rings(service.pid)), (set(), False))
        # The short threads' stacks come and go.
        self.assertLessEqual(len(maps(service.pid).splitlines()), settled[0] + 4)
        self.assertLessEqual(resident_kb(service.pid), settled[1] + 512)
        self.check_clean_end(service)
