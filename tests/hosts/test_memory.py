"""Linking and attaching take little of a program's limits on memory, and give it back."""

import platform
import re
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from harness import BUILD, LATENT, SUPPORT, Case, main

SOURCE = Path(__file__).with_name("memory.c")
MEGABYTE = 1024  # /proc counts in kilobytes
FORMS = {"shared": ["--link-runtime", "gcc"],
         "archive": ["gcc", "-Wl,-u,latent_module_init", BUILD / "liblatent.a"]}


def status(child, name):
    return int(re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())[1])


def ask(child, line):
    child.stdin.write(line + "\n")
    child.stdin.flush()
    return int(child.stdout.readline() or "-1")


class Memory(Case):
    def compile(self, *words, out="prog"):
        self.call(*words, "-O0", "-D_GNU_SOURCE", f"-I{SUPPORT}", SOURCE, "-o", out)
        return f"./{out}"

    def serve(self, *command):
        child = self.start(*command, stdin=subprocess.PIPE)
        self.assertEqual(ask(child, "ping"), 1)
        return child

    def test_linking(self):
        plain = self.serve(self.compile("gcc", out="plain"))
        for form, words in FORMS.items():
            with self.subTest(form):
                prog = self.compile(LATENT, "cc", *words)
                child = self.serve("prlimit", "--memlock=8388608", prog)
                for name in ("VmSize", "VmData"):
                    self.assertLess(status(child, name) - status(plain, name), MEGABYTE, name)
                self.assertEqual(ask(child, "lock"), 1)
                self.assertLess(status(child, "VmLck") - status(plain, "VmSize"), MEGABYTE)

    def test_starting_within_a_megabyte(self):
        plain = self.serve(self.compile("gcc", out="plain"))
        limits = [f"--{limit}={(status(plain, name) + MEGABYTE) * 1024}"
                  for limit, name in (("as", "VmPeak"), ("data", "VmData"))]
        self.serve("prlimit", *limits, self.compile(LATENT, "cc", *FORMS["shared"]))
        # Linking alone: `latent cc` would add its room for stubs to the same file.
        self.serve("prlimit", *limits, self.compile(*FORMS["archive"], out="archive"))

    def test_every_form_can_have_room_for_many_edges(self):
        for words in (FORMS["shared"], [*FORMS["archive"], "-Wl,-u,latent_large_space"],
                      ["--link-runtime", "gcc", "-static"]):
            with self.subTest(words):
                child = self.serve(self.compile(LATENT, "cc", *words, "-DOWN_RECORDING"))
                self.assertEqual(ask(child, "record"), 1)
                self.assertEqual(ask(child, "scan"), 1)
                self.assertEqual(self.callee_calls(), (20000, 0))

    def test_the_command_lends_its_room_to_the_archive(self):
        prog = self.compile(LATENT, "cc", *FORMS["archive"], "-DOWN_RECORDING")
        child = self.serve("env", f"LD_PRELOAD={BUILD}/libexec/latent/preload.so", prog)
        self.assertEqual(ask(child, "record"), 1)
        self.assertEqual(self.callee_calls(), (20000, 0))

    def test_without_the_large_space(self):
        shutil.copy(BUILD / "liblatent.so.0", self.dir)
        prog = self.compile(LATENT, "cc", *FORMS["shared"], "-DOWN_RECORDING",
                            "-Wl,-rpath,$ORIGIN")
        self.assertEqual(ask(self.serve(prog), "record"), 2)
        self.assertEqual(self.callee_calls(), (20000, 20000 - 8190))

    def callee_calls(self):
        """All of them, and those that were not timed."""
        rows = [row for row in self.report("own.latent")["functions"] if "callee" in row["name"]]
        return sum(row["calls"] for row in rows), sum(row["untimed"] for row in rows)

    def record(self, child, during):
        """Attaches twice, and checks what stays."""
        before = {name: status(child, name) for name in ("VmSize", "VmData", "VmLck")}
        depth = ask(child, "depth")
        for _ in range(2):
            recorder = self.start(LATENT, "record", "-p", child.pid)
            while ask(child, "depth") == depth and recorder.poll() is None:
                time.sleep(0.02)
            self.assertEqual(ask(child, during), 1)
            recorder.send_signal(signal.SIGINT)
            errors = recorder.communicate()[1]
            self.assertEqual(recorder.returncode, 0, errors)
            self.assertGreater(self.calls()["leaf"], 0)
            for name, size in before.items():
                self.assertLess(status(child, name) - size, 4 * MEGABYTE, name)

    def test_attach_within_a_limit(self):
        prog = self.compile(LATENT, "cc", "gcc")
        for limit, used in (("stack", 1), ("as", 300), ("data", 390)):
            with self.subTest(limit):
                child = self.serve("prlimit", f"--{limit}={400 << 20}", prog)
                self.assertEqual(ask(child, f"map {used}"), 1)
                self.record(child, f"map {used}")
        self.record(self.serve("prlimit", f"--as={24 << 20}", prog), "map 8")

    def test_attach_to_locked_memory(self):
        self.dir.chmod(0o755)
        child = self.serve("prlimit", "--memlock=8388608", self.compile(LATENT, "cc", "gcc"))
        self.assertEqual(ask(child, "lock"), 1)
        self.record(child, "map 2")

    def test_no_room_is_refused(self):
        prog = self.compile(LATENT, "cc", "gcc")
        for limit, size, options in (("as", 6, []), ("data", 2, []),
                                     ("as", 100, ["--buffer", "128M"])):
            child = self.serve("prlimit", f"--{limit}={size << 20}", prog)
            before = status(child, "VmSize")
            result = self.latent("record", "-p", child.pid, *options, status=1)
            self.assertIn(f"left under its RLIMIT_{limit.upper()}", result.stderr)
            self.assertEqual(status(child, "VmSize"), before)


@unittest.skipUnless(platform.machine() == "x86_64", "large.c has x86-64 instructions")
class Large(Case):
    MEASURES = ("VmSize", "VmData", "RssAnon")

    def serve(self, sites):
        words = [LATENT, "cc", "gcc", "-DSITES"] if sites else ["gcc"]
        self.call(*words, "-O0", "-pthread", "-D_GNU_SOURCE", f"-I{SUPPORT}",
                  SOURCE.with_name("large.c"), "-o", "prog")
        child = self.start("./prog", stdin=subprocess.PIPE)
        self.assertEqual([ask(child, line) for line in ("wait", "go", "timed")], [1, 1, 0])
        self.before = {name: status(child, name) for name in self.MEASURES}
        return child

    def growth_after(self, child, line):
        """Of the measure that grew most, after a recording that the line's thread outlasts."""
        recorder = self.start(LATENT, "record", "-p", child.pid, "--max-overhead", "off")
        while not ask(child, "timed") and recorder.poll() is None:
            time.sleep(0.02)
        self.assertEqual([ask(child, "round"), ask(child, line)], [1, 1])
        recorder.send_signal(signal.SIGINT)
        errors = recorder.communicate()[1]
        self.assertEqual(recorder.returncode, 0, errors)
        growth = {name: status(child, name) - self.before[name] for name in self.MEASURES}
        self.assertEqual([ask(child, "go"), ask(child, "timed")], [1, 0])
        self.assertGreater(self.calls()["add1"], 0)
        return max(growth.values())

    def check_sites_stay(self, child, line):
        """A thread that is held up in a stub, or in the runtime, still needs its site."""
        self.assertGreater(self.growth_after(child, line), 4 * MEGABYTE)

    def check_launch(self):
        """So many sites are asked about in a chain of blocks, and turned on without a batch."""
        recorder = self.start(LATENT, "record", "./prog", stdin=subprocess.PIPE)
        self.assertEqual(recorder.communicate("round\n")[0], "1\n")
        self.assertEqual({name for name in self.calls() if name.startswith("add")},
                         {f"add{number}" for number in range(0, 60000, 4)})

    def test_with_sites(self):
        child = self.serve(sites=True)
        self.assertLess(self.growth_after(child, "wait"), 4 * MEGABYTE)
        self.check_sites_stay(child, "stall 1")
        self.check_sites_stay(child, "stall 6")
        self.assertLess(self.growth_after(child, "wait"), 4 * MEGABYTE)
        self.check_sites_stay(child, "switch 1")
        self.check_launch()

    def test_without_sites(self):
        child = self.serve(sites=False)
        self.assertLess(self.growth_after(child, "wait"), 4 * MEGABYTE)
        self.check_sites_stay(child, "stall 1")
        self.assertLess(self.growth_after(child, "wait"), 4 * MEGABYTE)


main()
