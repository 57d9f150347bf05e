"""Drives actor.c, launched by the recorder or attached to."""

import subprocess
from pathlib import Path

from harness import LATENT, Case

HERE = Path(__file__).parent


def await_events(case, recorder, is_patched):
    """Events flow once the child of the recorder that patched the program has gone.

    An earlier child maps the rings, so neither they nor a lack of children say so alone.
    """
    children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children")
    case.until(lambda: recorder.poll() is not None or is_patched())
    if recorder.poll() is not None:
        error = recorder.stderr.read()
        if "ptrace" in error or "Yama" in error:
            case.skipTest(error)
        case.fail(error)
    case.until(lambda: not children.read_text())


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
        await_events(self, self.recorder, lambda: self.do("code") == "changed")

    def do(self, *lines):
        for line in lines:
            print(line, file=self.actor.stdin, flush=True)
            answer = self.actor.stdout.readline().strip()
        return answer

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
