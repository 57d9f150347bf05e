"""Attaching to a process without sites: no thread is left inside moved bytes, and all is undone."""

import json
import os
import random
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import harness

sys.path.append(str(harness.ROOT / "tests" / "attach"))
from attaching import Attaching, changed_code  # noqa: E402

HERE = Path(__file__).resolve().parent
ROUNDS = int(os.environ.get("ROUNDS", "8"))
HOT = ["slow_start", "looping", "hopping", "side_door"]
OPTIONS = ["--ring", "64K", "--max-overhead", "off"]


class Attach(Attaching):
    def setUp(self):
        super().setUp()
        if os.uname().machine != "x86_64":
            self.skipTest("this is not x86-64")
        self.call("gcc", "-O2", "-pthread", HERE / "service.c", "-o", "prog")
        self.service = self.serve("./prog")

    def command(self, line):
        self.tell(self.service, line)
        self.assertTrue(self.service.stdout.readline(), "the service has ended")

    def states(self):
        listed = self.latent("list", "--format", "json", "-p", self.service.pid).stdout
        return {row["name"]: row["state"] for row in json.loads(listed)["items"]}

    def test_threads_that_live_in_the_first_bytes(self):
        seen = set()
        for _ in range(ROUNDS):
            self.latent("record", "-p", self.service.pid, "--duration", "30ms", *OPTIONS)
            seen |= set(+self.calls())
            self.assertEqual(changed_code(self.service.pid), set())
        self.assertLessEqual(set(HOT), seen)
        self.check_clean_end(self.service)

    def test_the_command_may_be_killed_at_any_moment(self):
        command = ["record", "-p", self.service.pid, "--duration", "10ms", *OPTIONS]
        start = time.monotonic()
        self.latent(*command)
        whole, dice = time.monotonic() - start, random.Random(1)
        for _ in range(2 * ROUNDS):
            recorder = self.start(harness.LATENT, *command)
            time.sleep(dice.uniform(0, whole))
            children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text()
            for pid in (*children.split(), recorder.pid):
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
            recorder.communicate()
            self.check_serving(self.service)
        self.latent(*command)
        self.assertEqual(changed_code(self.service.pid), set())
        self.check_clean_end(self.service)

    def test_a_signal_frame_inside_the_first_bytes(self):
        self.command("hold")
        recorder = self.start_recorder(self.service.pid, "-P", "held,hold,slow_start", "-t", "1s")
        states = self.states()
        self.assertEqual((states["held"], states["hold"]), ("off", "on"))
        self.command("release")
        self.stop_recorder(recorder)
        self.assertIn("1 sites were left alone", self.latent("info").stdout)
        self.check_clean_end(self.service)

    def test_top_and_metrics(self):
        """A budget would unpatch so hot a function, and then it has no series."""
        watched = ("-p", self.service.pid, "--max-overhead", "off")
        top = self.start(harness.LATENT, "top", *watched, "-i", "20ms")
        self.assertTrue(any(line.endswith(" slow_start\n") for line in top.stdout))
        top.terminate()
        top.communicate()
        self.assertEqual((top.returncode, changed_code(self.service.pid)), (0, set()))
        metrics = self.start(harness.LATENT, "metrics", *watched, "-o", "out.prom",
                             "-P", "slow_start")
        published = self.dir / "out.prom"
        self.until(lambda: published.exists() and 'function="slow_start"' in published.read_text(),
                   "the function has a series")
        metrics.terminate()
        metrics.communicate()
        self.assertEqual((metrics.returncode, changed_code(self.service.pid)), (0, set()))
        self.check_clean_end(self.service)

    def test_libc_and_a_library_that_is_loaded_meanwhile(self):
        self.call("gcc", "-O2", "-shared", "-fPIC", HERE / "prog.c", "-o", "plugin.so")
        recorder = self.start_recorder(self.service.pid, "-P", "leaf@plugin,fgets@libc,slow_start",
                                       "-t", "1s")
        self.command("load")
        self.until(lambda: changed_code(self.service.pid) == {"prog", "libc.so.6", "plugin.so"},
                   "all three were patched")
        before = self.ask(self.service)
        self.until(lambda: self.ask(self.service) > before + 100, "the plugin was called")
        calls = self.stop_recorder(recorder)
        self.assertTrue(calls["leaf"] and calls["fgets"], calls)
        self.assertEqual(changed_code(self.service.pid), set())
        self.check_clean_end(self.service)


if __name__ == "__main__":
    harness.main()
