"""The installed manual pages through man, and the completion scripts in their shells."""

import re

from complete import Shell
from described import HEADERS, commands, declared
from harness import BUILD, Case, main


class Installed(Case):
    def setUp(self):
        super().setUp()
        self.call("cmake", "--install", BUILD, "--prefix", self.dir / "usr", env={"DESTDIR": ""})
        self.share = self.dir / "usr/share"


class Manual(Installed):
    def man(self, *arguments):
        self.need("man")
        if "minimized" in self.call("man", "--version").stdout:
            self.skipTest("man is a stub on this system")
        result = self.call("man", "-M", self.share / "man", *arguments,
                           env={"MANWIDTH": "120", "LC_ALL": "C.UTF-8", "MANPAGER": "cat"})
        self.assertEqual(result.stderr, "", arguments)
        return result.stdout

    def test_commands(self):
        overview = self.man("--warnings", "latent")
        self.assertIn("record", commands())
        for name, options in commands().items():
            self.assertIn(f"latent-{name}(1)", overview)
            page = self.man("--warnings", f"latent-{name}")
            for option in set(options) - {"-h", "--help"}:
                self.assertRegex(page, rf"(?m)^ +(-\w, )?{option}\b")

    def test_api(self):
        names, _ = declared(self.dir)
        for header in HEADERS:
            text = header.read_text()
            names.update(re.findall(r"(?m)^#define (latent_\w+|LATENT_DE(?:FINE|CLARE)_\w+)", text))
            for pair in re.findall(r"(?m)^LATENT_FRAME_ACCESS\(\w+, (\w+), (\w+)", text):
                names.update(f"latent_frame_{name}" for name in pair)
        names.update(("latent_smp_add", "latent_key_enabled", "LATENT_ALTERNATIVE",
                      "LATENT_HOOK_FAST", "LATENT_X86_AVX2"))
        names = sorted(names)
        paths = self.man("-w", "3", *names).split()
        pages = {path: self.man("--warnings", "-l", path) for path in set(paths)}
        self.assertEqual(len(paths), len(names))
        for name, path in zip(names, paths):
            self.assertRegex(pages[path], rf"\b{name}\b")
        self.assertIn("-ESTALE", self.man("latent_key_enable"))


class Completion(Installed):
    def check(self, name):
        self.need(name)
        self.write("some.latent", "")
        shell = Shell(self, name, self.share)
        for typed, rest in (
                ("latent recor", "d"), ("latent --vers", "ion"), ("latent help repl", "ay"),
                ("latent record --on-f", "ull"), ("latent record --on-full d", "rop"),
                ("latent report --format=j", "son"), ("latent report --format csv so", "me.latent"),
                ("latent record -o so", "me.latent"), ("latent record -t so", ""),
                ("latent cc --promote readel", "f"), ("latent record -P x -- readel", "f"),
                ("latent record ./prog --on-f", ""), ("latent record ./prog so", "me.latent"),
                ("latent set -p 1 key of", "f"), ("latent completion z", "sh")):
            self.assertEqual(shell.complete(typed), typed + rest)
        for command in commands():
            self.assertEqual(shell.complete(f"latent {command} --hel"), f"latent {command} --help")

    def test_bash(self):
        self.check("bash")

    def test_zsh(self):
        self.check("zsh")


if __name__ == "__main__":
    main()
