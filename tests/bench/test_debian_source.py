"""scripts/debian-source, against an archive in a local folder, in both of apt's list formats."""

import hashlib
import tarfile
from pathlib import Path

from harness import ROOT, Case, main

SCRIPT = ROOT / "scripts" / "debian-source"


class DebianSource(Case):
    def setUp(self):
        super().setUp()
        self.need("apt-get")
        self.archive = self.dir / "archive"
        index = self.archive / "dists" / "stable" / "main" / "source"
        index.mkdir(parents=True)
        (self.dir / "parts").mkdir()
        with tarfile.open(self.archive / "hello_1.orig.tar.gz", "w:gz") as tar:
            tar.add(self.dir / self.write("README", "upstream\n"), "hello-1/README")
        data = (self.archive / "hello_1.orig.tar.gz").read_bytes()
        (index / "Sources").write_text(
            "Package: hello\nBinary: hello\nVersion: 1-1\nDirectory: .\nChecksums-Sha256:\n"
            f" {hashlib.sha256(data).hexdigest()} {len(data)} hello_1.orig.tar.gz\n")
        self.write("apt.conf", f'Dir::Etc::SourceList "{self.dir}/sources.list";\n'
                               f'Dir::Etc::SourceParts "{self.dir}/parts";\n')

    def fetch(self, package, status=0):
        return self.call(SCRIPT, package, status=status, env={
            "APT_CONFIG": str(self.dir / "apt.conf"), "LATENT_CACHE": str(self.dir / "cache")})

    def check_fetch(self):
        folder = Path(self.fetch("hello").stdout.strip())
        self.assertEqual((folder / "README").read_text(), "upstream\n")

    def test_one_line_format(self):
        self.write("sources.list", f"# a comment\ndeb copy:{self.dir}/none stable-updates main\n"
                                   f"deb [trusted=yes] copy:{self.archive} stable main\n")
        self.check_fetch()
        self.assertIn("cannot fetch the source of absent", self.fetch("absent", 1).stderr)

    def test_stanza_format_and_cache(self):
        self.write("parts/system.sources",
                   f"# Types: of entry\n\nTypes: deb\nURIs: copy:{self.archive}\n"
                   "Suites: stable stable-updates\nComponents: main\nTrusted: yes\n")
        self.check_fetch()
        (self.archive / "hello_1.orig.tar.gz").unlink()
        self.check_fetch()

    def test_bad_input(self):
        self.assertIn("apt has no source", self.fetch("hello", 1).stderr)
        self.assertIn("not the name of a package", self.fetch("../hello", 2).stderr)


if __name__ == "__main__":
    main()
