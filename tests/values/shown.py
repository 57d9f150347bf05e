"""Reading calls and their values back from `latent replay`."""

import re
from pathlib import Path

from harness import Case

HERE = Path(__file__).parent


class Shown(Case):
    def replayed(self, *options):
        """Each call as `name(arguments) = result`, in order of entry, with addresses as ADDRESS."""
        calls, open_calls = [], []
        for line in self.latent("replay", *options).stdout.splitlines():
            found = re.match(r"[^#\[]*\[ *\d+\] +(.*?)(?: /\*.*\*/)?$", line)
            text = re.sub(r"0x[0-9a-f]{6,}", "ADDRESS", found[1]) if found else ""
            if text.startswith("}"):
                calls[open_calls.pop()] += text[1:].rstrip(";")
            elif text.endswith(" {"):
                open_calls.append(len(calls))
                calls.append(text[:-2])
            elif text and not text.startswith("/*"):
                calls.append(text.rstrip(";"))
        return calls

    def record(self, *arguments, **options):
        done = self.latent("record", *arguments, **options)
        self.assertEqual(done.stderr, "")
        return done
