"""The commands, options, library names and links in the documentation all exist."""

import re

from described import INCLUDE, commands
from harness import ROOT, Case, main
from pages import PAGES, blocks, prose

# `latent` where a shell would take it for a command, up to the end of that command.
USE = re.compile(r"""(?m)(?:^\s*(?:\$ )?|[|;&(] ?|=['"]|sudo )(?:\w+=\S+ )*(?:[\w./]*/)?latent """
                 r"""((?:'[^'\n]*'|"[^"\n]*"|(?!  )[^|;&()'"#\n])+)""")
STARTS_PROGRAM = ("cc", "flags", "metrics", "record", "top")


def shell_text(text):
    """Each piece of a page that is set as code."""
    yield from (code for language, code in blocks(text) if language in ("", "sh", "console"))
    yield from re.findall(r"(?m)^    .*", prose(text))
    for span in re.findall(r"`([^`]+)`", prose(text)):
        yield " ".join(span.split())


def mistake(line):
    name, *rest = re.findall(r"""(?:'[^']*'|"[^"]*"|\S)+""", line)
    if name in ("--help", "--version") or not re.match(r"[a-z-]", name):
        return None  # such as `latent COMMAND` and `latent 0.1.0`
    if name not in commands():
        return f"latent {line}: there is no command {name}"
    words = iter(rest)
    for word in words:
        option = word.split("=")[0] if word.startswith("--") else word[:2]
        if word == "--" or (word[0] not in "-[" and name in STARTS_PROGRAM):
            break
        if word[0] != "-" or word == "-":
            continue
        if option not in commands()[name]:
            return f"latent {line}: {name} has no option {option}"
        if commands()[name][option] and word == option:
            next(words, None)
    return None


def command_faults(text):
    uses = [use for piece in shell_text(text) for use in USE.findall(piece) if use.strip()]
    return [fault for fault in map(mistake, uses) if fault]


def anchors(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", prose(page.read_text()))}


def link_faults(page, text):
    faults = []
    plain = re.sub(r"`[^`]*`", "", prose(text))
    for link in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"\s]+)[)"]', plain):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            faults.append(link)
    return faults


class References(Case):
    def test_commands_and_options(self):
        for page in PAGES:
            with self.subTest(page.name):
                self.assertEqual(command_faults(page.read_text()), [])

    def test_library_names(self):
        sources = [*INCLUDE.rglob("*.h"), *ROOT.glob("packaging/*.cmake")]
        known = set(re.findall(r"\w+", "".join(path.read_text() for path in sources)))
        for page in PAGES:
            with self.subTest(page.name):
                used = set(re.findall(r"\b(latent_\w+)\(", page.read_text()))
                self.assertEqual(used - known, set())

    def test_links(self):
        for page in PAGES:
            with self.subTest(page.name):
                self.assertEqual(link_faults(page, page.read_text()), [])

    def test_mistakes_are_found(self):
        for text in ("    latent recrod ./prog", "Use `latent report\n--sorted`.",
                     "```sh\n$ make && build/latent record -o out -Z ./prog\n```",
                     "    make CC='latent cc --demote gcc'"):
            self.assertEqual(len(command_faults(text)), 1, text)
        links = '[a](none.md) [b](calls.md#none) [c](calls.md) <img src="none.png">'
        self.assertEqual(link_faults(ROOT / "docs/keys.md", links),
                         ["none.md", "calls.md#none", "none.png"])


if __name__ == "__main__":
    main()
