"""The commands and their options as the help gives them, and the API as the compiler sees it."""

import functools
import re
import subprocess

from harness import LATENT, ROOT

INCLUDE = ROOT / "include"
HEADERS = sorted(INCLUDE.glob("latent/*.h"))


def output(*command, **options):
    return subprocess.check_output([str(word) for word in command], text=True, **options)


@functools.cache
def commands():
    """{command: {option: whether it takes a value}}, with options spelled -x and --name."""
    found = {}
    for name in re.findall(r"(?m)^  (?!latent )([a-z]+) ", output(LATENT, "--help")):
        found[name] = {"-h": False, "--help": False}
        for letter, word, value in re.findall(r"(?m)^  (?:(-\w), |    )(--[\w-]+)( [A-Z])?",
                                              output(LATENT, name, "--help")):
            found[name].update({option: bool(value) for option in (letter, word) if option})
    return found


def declared(folder):
    """The functions and variables that the headers declare but do not define."""
    source = "".join(f"#include <latent/{header.name}>\n" for header in HEADERS)
    gcc = ["gcc", f"-I{INCLUDE}", "-xc", "-"]
    output(*gcc, "-fsyntax-only", "-aux-info", folder / "declared", input=source)
    functions = re.findall(r"\*/ extern [^(]*?(latent_\w+) \(", (folder / "declared").read_text())
    variables = re.findall(r"(?m)^extern [^(;]*\b(latent_\w+)\s*(?:;|__attr)",
                           output(*gcc, "-E", "-P", input=source))
    return set(functions), set(variables)
