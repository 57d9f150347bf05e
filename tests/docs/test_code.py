"""Compiles and runs every C and C++ block of the documentation.

A block with main() is run as it is. The other blocks of PAGE.md go into frames/PAGE.c.in (.cc.in
for C++), which supplies what they leave out and asserts what they should have done. There,
@DEFINITIONS@ stands for their paragraphs that belong at file scope, each @BLOCK@ for the rest of
the next block, and the macro MEANWHILE for their "...".
"""

import re
from pathlib import Path

from harness import Case, main
from pages import PAGES, blocks

FRAMES = Path(__file__).parent / "frames"
CROSS = "aarch64-linux-gnu-gcc"
SUFFIXES = {"c": "c", "cc": "cc", "cpp": "cc", "c++": "cc"}
PRELUDE = "".join(f"#include <{name}.h>\n"
                  for name in ("assert", "latent/latent", "stdio", "string"))
FILE_SCOPE = re.compile(r"(?s)(/\*.*?\*/\s*)?(#|LATENT_DE|static |void \w+\()")


def framed(frame, fragments):
    assert frame.count("@BLOCK@") == len(fragments), f"its frame needs {len(fragments)} @BLOCK@"
    definitions = []
    for fragment in fragments:
        fragment = re.sub(r"(?m)^(\s*)\.\.\.$", r"\1MEANWHILE;", fragment)
        statements = []
        for paragraph in re.split(r"\n\n(?=\S)", fragment.replace("(...)", "(MEANWHILE)")):
            (definitions if FILE_SCOPE.match(paragraph) else statements).append(paragraph)
        frame = frame.replace("@BLOCK@", "\n".join(statements), 1)
    assert "@DEFINITIONS@" in frame or not definitions, "its frame needs @DEFINITIONS@"
    return PRELUDE + frame.replace("@DEFINITIONS@", "\n".join(definitions))


def programs(page, suffix):
    code = [text for language, text in blocks(page.read_text()) if SUFFIXES.get(language) == suffix]
    whole = [text for text in code if re.search(r"\bint main\(", text)]
    fragments = [text for text in code if text not in whole]
    if not fragments:
        return whole
    frame = FRAMES / f"{page.stem}.{suffix}.in"
    assert frame.exists(), f"give each block of {page.name} a main(), or write {frame}"
    return [*whole, framed(frame.read_text(), fragments)]


class Code(Case):
    def test_blocks(self):
        for page in PAGES:
            for suffix in ("c", "cc"):
                with self.subTest(page.name):
                    for program in programs(page, suffix):
                        source = self.write(f"block.{suffix}", program)
                        self.call(self.build("gcc", "-Wall", "-Werror", source))

    def test_blocks_for_aarch64_compile(self):
        self.need(CROSS)
        found = [text for page in PAGES for text in programs(page, "c") if "__aarch64__" in text]
        self.assertTrue(found)
        for program in found:
            self.latent("cc", CROSS, "-O2", "-Wall", "-Werror", "-c", self.write("a.c", program))

    def test_every_frame_has_blocks(self):
        self.assertLessEqual({frame.name.split(".")[0] for frame in FRAMES.iterdir()},
                             {page.stem for page in PAGES
                              if any(programs(page, suffix) for suffix in ("c", "cc"))})


if __name__ == "__main__":
    main()
