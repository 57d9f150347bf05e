"""Who may include whom, and where code for one CPU may be. docs/architecture.md gives the order."""

import re
from collections import defaultdict

from harness import ROOT, Case, main

# What shows a trace sees the stream of calls, and never the file.
READERS = ("cli/analysis/", "cli/views/")
PRIVATE = re.compile(r"trace/(layout|write|nest|drain|read/(?!(trace|filter|name|candidate)\.h))")
SPEAKS = re.compile(r"\b(?:_?exit|abort|printf|puts|perror)\(|\bstd(?:out|err)\b")
CPU_TEST = re.compile(r"(?m)^\s*#\s*(?:el)?if.*\b__(?:x86_64|amd64|i386|aarch64|arm|ARM_\w+|riscv)")
ASSEMBLY = re.compile(r"\b(?:__asm__|__asm|asm)\b[\w\s]*\(")
STRING = r'"(?:\\.|[^"\\\n])*"'


def layers():
    """Each folder of the table, in order, with the half of latent that it belongs to."""
    table = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
    found, half = {}, "both"
    for cell in re.findall(r"(?m)^\| ([`*][^|]*)\|", table):
        if cell.startswith("*"):
            half = cell
        found.update((name, half) for name in re.findall(r"`([\w/]+)`", cell))
    return found


HALVES = layers()
LAYERS = list(HALVES)


def layer_of(path):
    special = {"trace/format.h": "trace/layout", "cli/main.c": "cli/cmd"}
    return special.get(path) or next((name for name in LAYERS if path.startswith(name + "/")), None)


def may_include(path, header):
    if ".." in header or header.startswith("src/") or path.startswith("include/"):
        return False
    if header.startswith("arch_"):
        return path.startswith("src/")
    # The library's own headers are named from src/.
    user, used = layer_of(path), layer_of(header) or layer_of("src/" + header)
    if not user or not used:
        return bool(user) and "/" not in header
    if HALVES[used] not in ("both", HALVES[user]):
        return False
    if path.startswith(READERS) and PRIVATE.match(header):
        return False
    return user == "src/arch" or LAYERS.index(used) <= LAYERS.index(user)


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
    if path.startswith("trace/") and SPEAKS.search(re.sub(STRING, "", code)):
        found.append(f"{path} prints or exits")
    if "/arch/" in path:
        return found
    if path.endswith(".S") or has_instruction(code):
        found.append(f"{path} has assembly outside an arch folder")
    # A public header has no build system to choose its arch header for it.
    for test in CPU_TEST.finditer(code):
        if not re.match(r".*\n#include <latent/arch/", code[test.end():]):
            found.append(f"{path} tests the CPU outside an arch folder")
    return found


def namesakes(texts):
    """Types that share a name, other than one type's forms for different CPUs."""
    homes = defaultdict(set)
    for path, text in texts.items():
        for name in re.findall(r"\b(?:struct|union|enum) (\w+) \{", text):
            homes[name].add(re.sub(r"/arch/\w+/", "/arch/*/", path))
    return {name: sorted(paths) for name, paths in homes.items() if len(paths) > 1}


def product():
    return [path for area in ("src", "cli", "common", "abi", "heap", "trace", "loader", "include")
            for path in (ROOT / area).rglob("*.[chS]")]


class Layers(Case):
    def test_one_type_for_each_name(self):
        self.assertEqual(namesakes({str(path.relative_to(ROOT)): path.read_text()
                                    for path in product()}), {})
        self.assertIn("step", namesakes({"cli/a.c": "struct step {", "src/b.h": "enum step {"}))

    def test_the_tree(self):
        files = product()
        self.assertGreater(len(files), 100)
        self.assertEqual({layer_of(str(path.relative_to(ROOT))) for path in files
                          if not path.is_relative_to(ROOT / "include")}, set(LAYERS))
        self.assertFalse("\n".join(fault for path in files
                                   for fault in faults(str(path.relative_to(ROOT)),
                                                       path.read_text())))

    def test_each_rule_can_fail(self):
        for path, text in (
                ("src/text/a.c", '#include "module/module.h"'),
                ("src/key/a.c", '#include "cli/base/out.h"'),
                ("cli/session/a.c", '#include "site/site.h"'),
                ("cli/session/a.c", '#include "src/site/site.h"'),
                ("trace/nest/a.c", '#include "base/sys.h"'),
                ("trace/nest/a.c", '#include "heap/memory.h"'),
                ("src/key/a.c", '#include "trace/read/trace.h"'),
                ("trace/read/a.c", '#include "cli/base/units.h"'),
                ("cli/attach/a.c", '#include "cli/session/arena.h"'),
                ("trace/read/a.c", 'fputs("no", stderr);'),
                ("trace/read/a.c", "exit(1);"),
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
