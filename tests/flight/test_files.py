"""No output replaces a file of another kind, a snapshot, or a recording that is under way."""

import os
import signal

from acting import HERE, Acting
from harness import main

WATCH = ("--snapshot-when", "request>1ms")


class Files(Acting):
    def contents(self):
        return {path: path.read_bytes() for path in self.dir.rglob("*") if path.is_file()}

    def refused(self, message, *arguments):
        before = self.contents()
        self.assertIn(message, self.latent(*arguments, status=1).stderr)
        self.assertEqual(self.contents(), before)

    def record_requests(self, count):
        self.launch(*WATCH)
        self.do(*["request 5"] * count)
        return self.finish()

    def test_a_trace_replaces_only_a_trace(self):
        self.launch("-o", self.write("empty", ""))
        self.finish()
        self.latent("record", "-o", "empty", self.prog)
        os.symlink(self.write("notes", "keep this"), self.dir / "link")
        running = self.start(self.prog, stdin=os.pipe()[0])
        for output in "prog", "notes", "link", f"/proc/{running.pid}/exe":
            for target in ["true"], ["--ring", "1M", "true"], ["-p", running.pid]:
                self.refused("would overwrite it", "record", "-o", output, *target)

    def test_no_report_replaces_a_trace_or_a_program(self):
        self.latent("record", self.prog)
        self.latent("record", "-o", "other.latent", self.prog)
        for reader in ["report"], ["replay"], ["view"], ["export", "--format", "folded"]:
            self.refused("other.latent is a trace", *reader, "-o", "other.latent")
            self.refused("prog is a program", *reader, "-o", "prog")
            self.latent(*reader, "-o", "result")

    def test_a_file_that_appears_meanwhile_stays(self):
        self.launch("--ring", "1M")
        self.do("others 3")
        self.write("trace.latent", "keep this")
        other = f"trace.latent.{self.recorder.pid}"
        self.assertIn(other, self.finish())
        self.assertEqual((self.dir / "trace.latent").read_text(), "keep this")
        self.assertEqual(self.calls(other)["other"], 3)

    def test_a_trace_that_vanishes_is_an_error(self):
        self.launch()
        self.until(self.files)
        (self.dir / "trace.latent").unlink()
        self.assertIn("was removed or replaced", self.finish(1))

    def test_a_programs_own_snapshot(self):
        self.call(self.build("gcc", HERE / "own.c", "-ldl", out="own"), "careful")

    def test_one_recording_to_a_file(self):
        os.symlink("trace.latent", self.dir / "link")
        os.symlink(".", self.dir / "here")
        for options in [], ["--ring", "1M"]:
            self.launch(*options)
            self.do("others 3")
            for name in "trace.latent", "link", "here/trace.latent":
                error = self.latent("record", "-o", name, self.prog, status=1).stderr
                self.assertIn(f"another latent is recording to {name}", error)
            self.latent("record", "-o", "beside.latent", self.prog)
            self.finish()
            self.assertEqual(self.calls()["other"], 3)

    def test_a_killed_recorder_frees_its_file(self):
        self.launch()
        self.recorder.send_signal(signal.SIGKILL)
        self.recorder.wait()
        self.latent("record", self.prog)

    def test_earlier_snapshots_are_moved_aside(self):
        self.assertNotIn("earlier", self.record_requests(3))
        for run, count in (1, 2), (2, 1):
            earlier = {path.name: path.read_bytes() for path in self.dir.glob("trace.*.latent")}
            self.assertIn(f"now in trace.old.{run}/", self.record_requests(count))
            moved = (self.dir / f"trace.old.{run}").iterdir()
            self.assertEqual({path.name: path.read_bytes() for path in moved}, earlier)
            self.assertEqual(len(self.files()), count + 1)

    def test_a_snapshot_passes_over_a_name_that_is_taken(self):
        self.write("trace.1.latent", "keep this")
        self.launch("--ring", "1M", "-o", "trace.2.latent")
        other = self.recorder
        self.assertIn("wrote trace.3.latent", self.record_requests(1))
        self.assertEqual((self.dir / "trace.1.latent").read_text(), "keep this")
        self.recorder = self.actor = other
        self.finish()


main()
