"""Drives actor.c, launched by the recorder or attached to."""

import subprocess
import time
from pathlib import Path

from harness import LATENT, Case

HERE = Path(__file__).parent


class Acting(Case):
    def setUp(self):
        super().setUp()
        self.prog = self.build("gcc", HERE / "actor.c")

    def launch(self, *options, command="record"):
        self.recorder = self.actor = self.start(LATENT, command, *options, self.prog,
                                                stdin=subprocess.PIPE)
        self.do("steps 0")

    def attach(self, *options, command="record", before="steps 0", actor=None,
               budget=("--max-overhead", "off"), **streams):
        self.actor = actor or self.start(self.prog, stdin=subprocess.PIPE)
        self.do(before)
        self.recorder = self.start(LATENT, command, "-p", self.actor.pid, *budget, *options,
                                   **streams)
        self.until(lambda: self.do("code") == "changed" or self.recorder.poll() is not None)
        if self.recorder.poll() is not None:
            error = self.recorder.stderr.read()
            if "ptrace" in error or "Yama" in error:
                self.skipTest(error)
            self.fail(error)
        # Events flow once the process that does the attaching has gone.
        children = Path(f"/proc/{self.recorder.pid}/task/{self.recorder.pid}/children")
        self.until(lambda: not children.read_text())

    def do(self, *lines):
        for line in lines:
            print(line, file=self.actor.stdin, flush=True)
            answer = self.actor.stdout.readline().strip()
        return answer

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            self.assertLess(time.monotonic(), deadline, "it never happened")
            time.sleep(0.01)

    def finish(self, status=0):
        """Ends the actor's input, and returns what the recorder said."""
        self.actor.stdin.close()
        error = self.recorder.stderr.read()
        self.assertEqual(self.recorder.wait(), status, error)
        return error

    def wait_for(self, name):
        """Returns the recorder's line about a snapshot, which is whole by then."""
        for line in self.recorder.stderr:
            if f"wrote {name}" in line:
                return line
        self.fail(f"{name} was not written")

    def rows(self, *arguments):
        return {row["name"]: row for row in self.report(*arguments)["functions"]}

    def files(self):
        return sorted(path.name for path in self.dir.glob("*.latent"))
