"""Killing the ptrace process, or signalling its target, after each of its requests in turn."""

import itertools
import os

from attaching import HERE, Attaching, changed_code
from harness import LATENT, SUPPORT, main

WAYS = ("read", "futex", "ppoll", "epoll", "spin")
# A recording makes hundreds of requests. The soak tries each of them.
STRIDE = os.environ.get("LATENT_KILL_STRIDE", "5")


class Kills(Attaching):
    def setUp(self):
        super().setUp()
        self.call("gcc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{SUPPORT}",
                  HERE / "last_request.c", "-o", "last_request.so")

    def check(self, program, ways, *command, **options):
        for way in ways:
            with self.subTest(way):
                done = self.call(program, way, LATENT, *command, "-p", **options)
                self.assertGreater(int(done.stdout), 4)

    def test_setting_a_key(self):
        self.check(self.build("gcc", "-DWITH_KEY", HERE / "survivor.c"), WAYS,
                   "set", "verbose", "on")

    def test_a_signal_ends_the_wait(self):
        self.check(self.build("gcc", "-DWITH_KEY", HERE / "survivor.c"), WAYS[:-1],
                   "set", "verbose", "on", env={"SEND_SIGNAL": "1"})

    def test_loading_the_runtime_and_recording(self):
        self.check(self.build_service("sites", "survivor.c"), ["futex", "spin"],
                   "record", "--duration", "1ms", env={"STRIDE": STRIDE})

    def test_stopping_every_thread(self):
        self.check(self.build_service("plain", "survivor.c"), ["epoll"],
                   "record", "--duration", "1ms", env={"STRIDE": STRIDE})

    def test_threads_that_keep_crossing_five_nops(self):
        service = self.serve(self.build_service("plain", "crossing.c"))
        record = ("record", "-p", service.pid, "--duration", "1ms", "--ring", "256K")
        self.latent(*record)
        for last in itertools.count(1, int(STRIDE)):
            self.latent(*record, status=None,
                        env={"LD_PRELOAD": "./last_request.so", "LAST_REQUEST": str(last)})
            self.assertIsNone(service.poll(), f"after request {last}")
            if not (self.dir / "killed").exists():
                break
            (self.dir / "killed").unlink()
        self.assertGreater(last, 20)
        self.assertEqual(changed_code(service.pid), set())
        self.check_clean_end(service)


main()
