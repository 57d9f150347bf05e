"""Reads linked files without latent's help, so that tests can check its answers."""

import re
import struct
from pathlib import Path

from harness import Case

PROGRAMS = Path(__file__).parent / "programs"
SMALL = PROGRAMS / "small.c"
EXTRA = PROGRAMS / "extra.c"
ENTRIES, STUB_SPACE, UNTIMED = 2, 3, 14
NOP = bytes.fromhex("0f1f4400")
ENDBR = bytes.fromhex("f30f1efa")
STARTUP = re.compile(r"^(_start|_init|_fini|frame_dummy|_dl_.*|__.*|latent_.*|.*_tm_clones)$"
                     r"|\.cold|\$plt|_PROCEDURE")


class Elf:
    def __init__(self, path):
        self.data = Path(path).read_bytes()
        offset, = struct.unpack_from("<Q", self.data, 32)
        count, = struct.unpack_from("<H", self.data, 56)
        self.segments = [struct.unpack_from("<IIQQQQQQ", self.data, offset + 56 * i)
                         for i in range(count)]

    def read(self, address, size):
        for kind, _, offset, start, _, length, _, _ in self.segments:
            if kind == 1 and start <= address < start + length:
                return self.data[offset + address - start:][:size]
        raise ValueError(f"{address:#x} is not in the file")

    def table(self, note):
        """The start and stop of the one table that a note of this type names."""
        header = struct.pack("<III8sI", 7, 12, note, b"latent", 1)
        found = []
        for kind, _, offset, start, _, length, _, _ in self.segments:
            for match in re.finditer(re.escape(header), self.data[offset:offset + length]
                                     if kind == 4 else b""):
                first, second = struct.unpack_from("<ii", self.data, offset + match.end())
                found.append((start + match.end() + first, start + match.end() + 4 + second))
        (table,) = found
        return table

    def sites(self):
        start, stop = self.table(ENTRIES)
        offsets = struct.unpack(f"<{(stop - start) // 4}i", self.read(start, stop - start))
        return [start + 4 * i + offset for i, offset in enumerate(offsets) if offset]


class BuildCase(Case):
    def functions(self, path):
        """The program's own function symbols, by address."""
        rows = [line.split() for line in self.call("readelf", "-sW", path).stdout.splitlines()]
        return {int(row[1], 16): row[7] for row in rows
                if len(row) > 7 and row[3] == "FUNC" and row[6] != "UND"
                and not STARTUP.search(row[7])}

    def assert_every_function_has_a_site(self, path, least, functions=None, but=()):
        elf = Elf(self.dir / path)
        functions = functions or self.functions(path)
        wanted = [address + (4 if elf.read(address, 4) == ENDBR else 0)
                  for address, name in functions.items() if name.split(".")[0] not in but]
        self.assertEqual(sorted(elf.sites()), sorted(wanted), functions)
        self.assertGreaterEqual(len(wanted), least)
        for site in wanted:
            self.assertEqual(elf.read(site, 4), NOP)

    def dynamic(self, path):
        """The libraries and run paths that the file names."""
        text = self.call("readelf", "-dW", path).stdout
        return re.findall(r"\((NEEDED|RUNPATH|RPATH)\).*\[(.*)\]", text)

    def relative_relocations(self, path):
        text = self.call("readelf", "-rW", "--use-dynamic", path).stdout
        return len(re.findall(r"_RELATIVE|_NONE|^[0-9a-f]{16}$", text, re.M))
