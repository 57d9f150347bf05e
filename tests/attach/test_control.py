"""`set`, `list -p` and `check -p`, and the reasons why attaching is refused."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from attaching import HERE, Attaching, changed_code
from harness import BUILD, LATENT, SUPPORT, ROOT, main

NOBODY = 65534


class Control(Attaching):
    def states(self, pid):
        items = json.loads(self.latent("list", "-p", pid, "--format", "json").stdout)["items"]
        return {item["name"]: item["state"] for item in items}

    def test_set_and_list(self):
        service = self.serve(self.build_service("sites", "keys.c"))
        self.assertEqual(self.ask(service), 1)
        for pattern, state, expected in [
            ("debug_net", "on", 11),
            ("debug_*", "off", 0),
            ("*net@sites", "on", 10),
        ]:
            self.latent("set", "-p", service.pid, pattern, state)
            self.assertEqual(self.ask(service), expected)
        self.assertEqual(
            self.states(service.pid),
            {
                "debug_net": "on",
                "debug_disk": "off",
                "keys:asked": "off",
                "state": "off",
                "main": "off",
            },
        )
        self.assertIn(
            "matches no key", self.latent("set", "-p", service.pid, "x", "on", status=1).stderr
        )
        self.latent("set", "-p", service.pid, "debug_net", "maybe", status=2)
        self.latent("set", "debug_net", "on", status=2)
        self.check_clean_end(service)

    def test_tracepoints_come_and_go_with_the_recording(self):
        service = self.serve(self.build_service("sites", "keys.c"))
        before = self.states(service.pid)
        recorder = self.start(LATENT, "record", "-p", service.pid, "-P", "state", "-T", "keys:*")
        self.until(
            lambda: self.ask(service) and (self.dir / "trace.latent").exists(), "events came"
        )
        self.assertEqual(self.states(service.pid), {**before, "state": "on", "keys:asked": "on"})
        self.stop_recorder(recorder)
        self.assertIn("keys:asked", self.latent("replay").stdout)
        self.assertEqual((self.states(service.pid), changed_code(service.pid)), (before, set()))

    def test_a_thread_that_is_borrowed_in_the_middle_of_a_commit(self):
        service = self.serve(self.build_service("sites", "patcher.c"))
        for _ in range(10):
            self.latent("record", "-p", service.pid, "-T", "patcher:*", "--duration", "10ms")
        self.assertEqual(self.states(service.pid)["patcher:committed"], "off")
        self.check_clean_end(service)

    def refusal(self, pid, *options):
        older = (ROOT / "tests/trace/v1.latent").read_bytes()
        (self.dir / "kept.latent").write_bytes(older)
        result = self.latent(
            "record", "-p", pid, "-o", "kept.latent", "--duration", "1s", *options, status=1
        )
        self.assertEqual((self.dir / "kept.latent").read_bytes(), older)
        return result.stderr

    def test_second_recorder(self):
        service = self.serve(self.build_service("linked"), "b")
        recorder = self.start_recorder(service.pid)
        self.assertIn("being recorded already", self.refusal(service.pid))
        self.assertGreater(self.stop_recorder(recorder)["weigh"], 0)
        self.check_clean_end(service)

    def test_usage_and_missing_process(self):
        gone = self.start("true")
        gone.wait()
        self.assertIn("no running process", self.refusal(gone.pid))
        for words in [
            ["-p", "x"],
            ["-p", "0"],
            ["-p", gone.pid, "true"],
            ["--duration", "1s", "true"],
        ]:
            self.latent("record", *words, status=2)

    def test_what_check_finds(self):
        for flags, status, words in [
            ([], 0, "has no sites, but"),
            (["-static", "-fpatchable-function-entry=5"], 1, "--link-runtime"),
            (["-fpatchable-function-entry=5"], 0, "runtime is not loaded"),
        ]:
            self.call(
                "gcc",
                "-O2",
                "-D_GNU_SOURCE",
                f"-I{SUPPORT}",
                *flags,
                HERE / "service.c",
                "-o",
                "prog",
            )
            service = self.serve("./prog")
            self.assertIn(words, self.latent("check", "-p", service.pid, status=status).stdout)
            if status:
                self.assertIn(words, self.refusal(service.pid))
            self.check_clean_end(service)

    def test_stopped_process(self):
        service = self.serve(self.build_service("linked"))
        service.send_signal(signal.SIGSTOP)
        os.waitpid(service.pid, os.WUNTRACED)
        self.assertIn("kill -CONT", self.refusal(service.pid))

    def test_debugger(self):
        self.need("gdb")
        service = self.serve(self.build_service("linked"))
        debugger = self.start("gdb", "-nx", "-q", "-p", service.pid, stdin=subprocess.PIPE)
        status = Path(f"/proc/{service.pid}/status")
        self.until(
            lambda: f"TracerPid:\t{debugger.pid}\n" in status.read_text(), "gdb had attached"
        )
        self.assertIn(f"gdb, process {debugger.pid}", self.refusal(service.pid))

    def test_another_users_process(self):
        if os.geteuid():
            self.skipTest("only root can act as two users")
        self.dir.chmod(0o777)
        for name in ["latent", "liblatent.so"]:
            shutil.copy(BUILD / name, self.dir)
        nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        theirs = self.serve(self.build_service("sites"), "b")
        for words in [["record", "--duration", "1s"], ["list"], ["check"], ["set", "x", "on"]]:
            result = self.call(
                "./latent", words[0], "-p", theirs.pid, *words[1:], status=1, **nobody
            )
            self.assertIn("belongs to user 0", result.stderr)
        self.check_clean_end(theirs)
        own = self.serve("./sites", "b", **nobody)
        self.call("./latent", "record", "-p", own.pid, "--duration", "200ms", **nobody)
        self.assertGreater(self.calls()["weigh"], 0)
        self.assertGreater(self.stop_recorder(self.start_recorder(own.pid))["weigh"], 0)
        self.check_clean_end(own)


main()
