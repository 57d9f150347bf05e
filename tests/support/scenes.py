"""Tests of programs made with scenes.h. Each program is built once for its whole script."""

import atexit
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from harness import LATENT, Case

FOLDER = Path(tempfile.mkdtemp(prefix="latent-scenes-"))
FOLDER.chmod(0o755)
atexit.register(shutil.rmtree, FOLDER, ignore_errors=True)


class Scenes(Case):
    def once(self, name, *arguments, cc="gcc"):
        if not (FOLDER / name).exists():
            self.build(cc, *arguments, out=FOLDER / name)
        return str(FOLDER / name)

    def need_root(self):
        if os.geteuid():
            self.skipTest("only root can give up privileges")

    def play(self, *command, options=(), before=(), status=0, quiet=True, **more):
        """Records a command. It skips the test by exiting with 77."""
        (self.dir / "trace.latent").unlink(missing_ok=True)
        result = self.call(*before, LATENT, "record", *options, "--", *command, status=None, **more)
        if result.returncode == 77:
            self.skipTest(result.stderr.strip())
        self.assertEqual(result.returncode, status, result.stderr)
        if quiet:
            self.assertEqual(result.stderr, "")
        return result

    def leaves(self):
        """How often leaf() was called, by its two nearest callers."""
        self.assertEqual(self.report()["lost_events"], 0)
        counts = Counter()
        folded = self.latent("export", "--format", "folded", "--weight", "calls").stdout
        for line in folded.splitlines():
            stack, count = line.rsplit(" ", 1)
            path = stack.split(";")
            if path[-1] == "leaf":
                counts[";".join(path[-3:-1])] += int(count)
        return dict(counts)

    def notes(self):
        info = self.latent("info")
        return info.stdout + info.stderr
