"""The README and the pages of docs/, taken apart."""

import re

from harness import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"(?ms)^ *```([\w+]*)\n(.*?)^ *```$")


def blocks(text):
    """(language, code) for each fenced block."""
    return FENCE.findall(text)


def prose(text):
    return FENCE.sub("", text)
