"""The table of `latent report` tells functions of one name apart."""

import re

from harness import Case, main

HELPER = "static __attribute__((noipa)) void helper(void) {}\n"


class Namesakes(Case):
    def unit(self, name, calls, head=HELPER):
        return self.write(name, f"{head}void from_{name[0]}(void) {{ {'helper(); ' * calls}}}\n")

    def labels(self, *arguments, options=()):
        """What follows each row's `helper`, by its number of calls."""
        start = self.write("main.c", "void from_a(void), from_b(void), from_c(void);\n"
                                     "int main(void) { from_a(); from_b(); from_c(); }\n")
        self.latent("record", self.build("gcc", start, *arguments))
        rows = re.findall(r"s +(\d)  .*s  helper \((.*)\)$",
                          self.latent("report", *options).stdout, re.MULTILINE)
        return {int(calls): label for calls, label in rows}

    def addresses(self):
        """Of the helpers, in the order in which they were linked."""
        symbols = self.call("nm", "-n", "prog").stdout.splitlines()
        return [hex(int(line.split()[0], 16)) for line in symbols if "helper" in line]

    def test_by_source_line(self):
        units = self.unit("a.c", 1), self.unit("b.c", 2), self.unit("c.c", 3, "\n" + HELPER)
        self.assertEqual(self.labels("-g", *units), {1: "a.c:1", 2: "b.c:1", 3: "c.c:2"})

    def test_by_module_and_within_one_by_address(self):
        library = self.build("gcc", "-shared", "-fPIC", self.unit("c.c", 3), out="libc3.so")
        for options in ((), ("--per-thread",)):
            labels = self.labels(self.unit("a.c", 1), self.unit("b.c", 2), library,
                                 options=options)
            first, second = self.addresses()
            self.assertEqual(labels, {1: f"prog+{first}", 2: f"prog+{second}", 3: "libc3.so"})

    def test_copies_from_a_header_by_address(self):
        include = f'#include "{self.write("helper.h", HELPER)}"\n'
        labels = self.labels("-g", self.unit("a.c", 1, include), self.unit("b.c", 2, include),
                             self.unit("c.c", 3))
        first, second, _ = self.addresses()
        self.assertEqual(labels, {1: f"helper.h:1, prog+{first}", 2: f"helper.h:1, prog+{second}",
                                  3: "c.c:1"})


if __name__ == "__main__":
    main()
