"""What a recording may take: files, disk, time and the program's memory."""

import json
import os
import re
import shlex
import signal
import time

from acting import HERE, Acting
from harness import LATENT, main

EACH = ("--snapshot-when", "request>0")


class Quota(Acting):
    def storm(self, *options, times):
        prog = self.build("gcc", HERE / "storm.c", out="storm")
        error = self.latent("record", *EACH, *options, prog, *times).stderr
        self.snapshots = [name for name in self.files() if name != "trace.latent"]
        passed_over = re.search(r"([\d,]+) slow calls were passed over", error)
        return int(passed_over[1].replace(",", "")) if passed_over else 0

    def check_the_slowest_is_kept(self):
        slowest = self.rows("trace.latent")["request"]["max_ns"]
        took = [re.search(r"request took ([\d.]+) ?(\w+)", self.latent("info", name).stdout)
                for name in self.snapshots]
        units = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
        kept = max(float(match[1]) * units[match[2]] for match in took)
        self.assertAlmostEqual(kept / slowest, 1, delta=0.1)

    def test_a_storm_keeps_its_slowest_and_counts_the_rest(self):
        began = time.monotonic()
        passed_over = self.storm(times=[0] * 300 + [400] + [0] * 300)
        self.assertTrue(20 <= len(self.snapshots) <= 21 + (time.monotonic() - began) / 10)
        self.assertEqual(passed_over + len(self.snapshots), 601)
        self.check_the_slowest_is_kept()
        self.assertIn("passed over", self.latent("info").stdout)

    def test_the_least_slow_make_room(self):
        passed_over = self.storm("--max-size", "4K", times=[10] * 8 + [400] + [10] * 8)
        self.assertTrue(1 < len(self.snapshots) < 17)
        self.assertLessEqual(sum((self.dir / name).stat().st_size for name in self.snapshots), 4096)
        self.assertEqual(passed_over + len(self.snapshots), 17)
        self.check_the_slowest_is_kept()

    def test_a_number_that_is_asked_for_is_written(self):
        self.assertEqual(self.storm("--snapshots", "40", times=[1] * 50), 0)
        self.assertEqual(len(self.snapshots), 40)

    def test_only_its_own_slow_calls_are_removed(self):
        self.launch(*EACH)
        self.do("request 1")
        self.finish()
        self.launch(*EACH, "--max-size", "1")
        self.recorder.send_signal(signal.SIGUSR1)
        self.wait_for("trace.1.latent")
        self.do("request 1")
        self.wait_for("trace.2.latent")
        self.do("request 300")
        self.wait_for("trace.3.latent")
        self.finish()
        self.assertIn("trace.1.latent", self.files())
        self.assertEqual(len(self.files()), 3)
        self.assertEqual(os.listdir(self.dir / "trace.old.1"), ["trace.1.latent"])

    def test_mistakes(self):
        for options in (["0"], ["1M", "--ring", "1M"], ["1M", *EACH, "--snapshots", "2"]):
            error = self.latent("record", "--max-size", *options, self.prog, status=2).stderr
            self.assertIn("--max-size", error)


class Streams(Acting):
    def check_ended_early(self, error):
        self.assertIn("the trace ends early", error)
        self.assertNotIn("error", error)
        self.assertRegex(self.latent("info").stderr, r"\A[^\n]*the trace ends early[^\n]*\n\Z")
        self.assertFalse(self.report()["complete"])
        self.assertTrue(100000 < self.calls()["step"] < 100000000)

    def test_max_size(self):
        self.launch("--max-size", "1M")
        self.assertEqual(self.do("steps 100000000"), "ok")
        self.check_ended_early(self.finish())
        self.assertTrue(1 << 20 <= (self.dir / "trace.latent").stat().st_size < 2 << 20)

    def test_the_disk_is_not_filled(self):
        self.need("unshare")
        (self.dir / "disk").mkdir()
        mount = "mount -t tmpfs -o size=4m none disk"
        if self.call("unshare", "-rm", "sh", "-c", mount, status=None).returncode:
            self.skipTest("this system lets no user mount a tmpfs")
        record = shlex.join(map(str, [LATENT, "record", "-o", "disk/trace.latent", self.prog]))
        result = self.call("unshare", "-rm", "sh", "-c", f"""{mount}
                           echo steps 100000000 | {record}; echo $?
                           stat -f -c %a,%S disk; cp disk/trace.latent .""")
        answer, status, room = result.stdout.split()
        blocks, size = json.loads(f"[{room}]")
        self.assertEqual((answer, status), ("ok", "1"))
        self.assertGreater(blocks * size, 1 << 20)
        self.check_ended_early(result.stderr)

    def test_the_duration_holds_while_the_output_is_blocked(self):
        os.mkfifo(self.dir / "pipe")
        reader = self.start("sh", "-c", "exec <pipe; until [ -e go ]; do sleep .1; done; cat >got")
        self.attach("--duration", "2s", "-o", "pipe", "-P", "step", before="busy 1")
        self.until(lambda: self.do("code") == "same")
        self.write("go", "")
        self.assertEqual((self.recorder.wait(), reader.wait()), (0, 0))
        self.assertGreater(self.calls("got")["step"], 100000)


main()
