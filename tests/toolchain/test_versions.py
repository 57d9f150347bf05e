"""This build of latent with other toolchains: the oldest and newest gcc, or LATENT_TOOLCHAINS."""

import os
from pathlib import Path

from elf import PROGRAMS, SMALL, BuildCase, Elf
from harness import ROOT, links_with, main

CACHE = Path(os.environ.get("LATENT_CACHE") or Path.home() / ".cache/latent") / "toolchains"
SOURCES = [PROGRAMS / "matrix_main.cc", PROGRAMS / "matrix_other.cc"]


class Toolchain(BuildCase):
    name = None

    def setUp(self):
        super().setUp()
        self.root = CACHE / self.name
        if not (self.root / "path").exists():
            self.skipTest(f"{self.name} is not in {CACHE}; run scripts/fetch-toolchain {self.name}")
        self.cc = str(self.root / "path" / (self.name if "clang" in self.name else "gcc"))
        self.cxx = str(self.root / "path" / Path(self.cc).name.replace("gcc", "g++")
                       .replace("clang", "clang++"))


class Native:
    def linkers(self):
        """gcc learnt the names of the other linkers late, and test_matrix.py tries them."""
        names = ["bfd", "lld", "mold"] if "clang" in self.name else ["bfd"]
        return [f"-fuse-ld={name}" for name in names if links_with(self.cc, name)]

    def test_every_function_has_a_site(self):
        for flags in (["-fPIC", "-g"], ["-fcf-protection", "-ffunction-sections"], ["-masm=intel"]):
            self.latent("cc", self.cxx, "-O2", "-fno-exceptions", *flags, "-c", *SOURCES)
            for linker in self.linkers():
                with self.subTest(flags=flags, linker=linker):
                    self.build(self.cc, "matrix_main.o", "matrix_other.o", linker,
                               "-Wl,--gc-sections")
                    self.assert_every_function_has_a_site("prog", 7)
                    self.call("./prog")

    def test_calls_are_counted(self):
        self.latent("record", self.build(self.cc, PROGRAMS / "deep.c", "-O1"))
        self.assertEqual(self.calls(), {"main": 1, "down": 5001, "small": 1})

    def test_sites_alone_need_nothing_new(self):
        for linker in self.linkers():
            with self.subTest(linker):
                self.call(self.cc, SMALL, linker, "-o", "plain")
                self.latent("cc", self.cc, SMALL, linker, "-o", "prog")
                self.assertEqual(self.dynamic("prog"), self.dynamic("plain"))

    def test_the_headers_assemble(self):
        for name in ("alternative", "call", "key", "smp", "tracepoint"):
            # The sites of keys need binutils 2.35.
            plain = self.name == "gcc-8" and name in ("key", "tracepoint")
            said = self.latent("cc", self.cc, "-O2", "-c", ROOT / f"examples/{name}.c",
                               "-DLATENT_FALLBACK" if plain else "-ULATENT_FALLBACK")
            self.assertEqual(said.stderr, "")


class Aarch64:
    def test_properties_survive(self):
        self.write("bare.c", "void bare(void) {}")
        flags = ["-mbranch-protection=standard", "-nostdlib", "-shared", "bare.c"]
        self.latent("cc", self.cc, *flags)
        self.assertEqual(len(Elf(self.dir / "a.out").sites()), 1)
        notes = self.call(self.root / "bin/aarch64-conda-linux-gnu-readelf", "-n", "a.out").stdout
        self.assertIn("BTI, PAC, GCS", notes)


for name in os.environ.get("LATENT_TOOLCHAINS", "gcc-8 gcc-16").split():
    globals()[name] = type(name, (Aarch64 if "aarch64" in name else Native, Toolchain),
                           {"name": name})

main()
