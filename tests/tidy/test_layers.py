"""Who may include whom, and where code for one CPU may be. docs/architecture.md gives the order."""

import re
from pathlib import PurePath

from harness import ROOT, Case, main

# What reads a trace sees the stream of calls, and never the file.
READERS = ("cli/views/report/", "cli/views/export/", "cli/views/html/")
STREAM = ("trace/read/trace.h", "trace/read/filter.h", "heap/map.h", "trace/format.h",
          "common/macros.h")
CPU_TEST = re.compile(r"(?m)^\s*#\s*(?:el)?if.*\b__(?:x86_64|amd64|i386|aarch64|arm|ARM_\w+|riscv)")
ASSEMBLY = re.compile(r"\b(?:__asm__|__asm|asm)\b[\w\s]*\(")
STRING = r'"(?:\\.|[^"\\\n])*"'


def layers():
    table = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
    return [name for cell in re.findall(r"(?m)^\| (`[^|]*)\|", table)
            for name in re.findall(r"`(\w+)", cell)]


LAYERS = layers()


def may_include(path, header):
    area, folder = PurePath(path).parts[:2]
    first = header.split("/")[0]
    in_src = first in LAYERS or first == "src" or header.startswith("arch_")
    if ".." in header:
        return False
    if area in ("include", "common", "abi", "heap", "trace"):
        return not in_src and (area, first) != ("include", "abi")
    if area == "cli":
        inside = header.startswith("trace/") and header not in STREAM
        return not in_src and not (path.startswith(READERS) and inside)
    if first in ("cli", "src") or folder not in LAYERS:
        return False
    # A CPU's folder holds the lower half of each layer, and shares that layer's layouts.
    return first not in LAYERS or folder == "arch" or LAYERS.index(first) <= LAYERS.index(folder)


def has_instruction(code):
    """Whether an asm statement holds more than a symbol's name, directives and labels."""
    for start in ASSEMBLY.finditer(code):
        statement = re.match(rf"(?:{STRING}|[^:;\"])*", code[start.end():])[0]
        before = re.split("[;{}]", code[:start.start()])[-1]
        if re.match(r"\s*(?!if\b)\w+[\s*]+\w", before) and re.match(r'"[\w@.]+"', statement):
            continue  # the name of what is being declared
        template = "".join(part[1:-1] if part[0] == '"' else "." for part in
                           re.findall(rf"{STRING}|\w+", statement))
        if any(re.match(r"\s*(\w+:\s*)?[a-z]\w*(\s|$)", line)
               for line in re.split(r"\\n|;", template.replace("\\t", " "))):
            return True
    return False


def faults(path, text):
    code = re.sub(rf"(?s)({STRING})|/\*.*?\*/", lambda match: match[1] or "", text)
    found = [f"{path} includes {header}"
             for header in re.findall(r'(?m)^\s*#\s*include ["<]((?<=").*(?=")|src/.*(?=>))', code)
             if not may_include(path, header)]
    if "/arch/" in path:
        return found
    if path.endswith(".S") or has_instruction(code):
        found.append(f"{path} has assembly outside an arch folder")
    # A public header has no build system to choose its arch header for it.
    for test in CPU_TEST.finditer(code):
        if not re.match(r".*\n#include <latent/arch/", code[test.end():]):
            found.append(f"{path} tests the CPU outside an arch folder")
    return found


class Layers(Case):
    def test_the_tree(self):
        files = [path for area in ("src", "cli", "common", "abi", "heap", "trace", "include")
                 for path in (ROOT / area).rglob("*.[chS]")]
        self.assertGreater(len(files), 100)
        self.assertEqual({path.name for path in (ROOT / "src").iterdir()}, set(LAYERS))
        self.assertFalse("\n".join(fault for path in files
                                   for fault in faults(str(path.relative_to(ROOT)),
                                                       path.read_text())))

    def test_each_rule_can_fail(self):
        for path, text in (
                ("src/text/a.c", '#include "module/module.h"'),
                ("src/key/a.c", '#include "cli/base/out.h"'),
                ("cli/session/a.c", '#include "site/site.h"'),
                ("cli/session/a.c", '#include "src/site/site.h"'),
                ("trace/a.c", '#include "base/sys.h"'),
                ("include/latent/a.h", '#include "abi/event.h"'),
                ("cli/views/export/a.c", '#include "trace/layout/layout.h"'),
                ("cli/views/report/a.c", '#include "trace/read/file.h"'),
                ("src/key/a.c", "#ifdef __x86_64__\n#endif"),
                ("src/key/a.c", 'if (a) __asm__ volatile("rdtsc" : "=a"(a));'),
                ("src/key/a.c", '__asm__(".text\\n" "1: ret\\n");'),
                ("cli/session/a.S", "")):
            self.assertEqual(len(faults(path, text)), 1, text)


if __name__ == "__main__":
    main()
