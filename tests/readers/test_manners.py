"""What every reader does about terminals, pipes, output files, bad input and deep stacks."""

import fcntl
import gzip
import json
import os
import pty
import re
import resource
import struct
import termios
from pathlib import Path

import scripted
from harness import LATENT, Case, main
from page_case import page_parts

TEXT_READERS = [["replay"], ["graph"], ["graph", "-i"], ["diff", "empty.latent"],
                ["export", "--format", "folded"]]
READERS = TEXT_READERS + [["view"]] + [["export", "--format", name]
                                       for name in ("chrome", "perfetto", "pprof")]
LONG = "std::map<std::basic_string<char, std::char_traits<char> >, std::vector<long> >::find"
STYLE = re.compile(r"\x1b\[\d*m")


class Manners(Case):
    def setUp(self):
        super().setUp()
        scripted.named([LONG, scripted.HOSTILE]).save(self.dir)
        scripted.Script().save(self.dir, "empty.latent")

    def on_terminal(self, *arguments, status=0, **env):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        env = {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": "", "LATENT_PAGER": "", **env}
        child = self.start(LATENT, *arguments, stdout=theirs, stderr=theirs, env=env)
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal:
            try:
                while more := terminal.read(65536):
                    shown += more
            except OSError:
                pass
            self.assertEqual(child.wait(), status, shown)
        return shown.decode().replace("\r\n", "\n")

    def test_colour_and_short_names_only_on_a_terminal(self):
        for command in "replay", "graph":
            shown = self.on_terminal(command)
            self.assertRegex(shown, STYLE)
            self.assertRegex(shown, r"std::map<.*>::find")
            self.assertLessEqual(max(map(len, STYLE.sub("", shown).splitlines())), 80)
            self.assertEqual(self.on_terminal(command, NO_COLOR="1"), STYLE.sub("", shown))
            self.assertNotIn("\x1b", self.on_terminal(command, TERM="dumb"))
            piped = self.latent(command, env={"LATENT_PAGER": "echo paged"}).stdout
            self.assertIn(LONG, piped)
            self.assertNotIn("\x1b", piped)

    def test_a_mark_does_not_crowd_out_the_name(self):
        script = scripted.Script()
        script.enter("server::connection_pool::detail::wait_for_work", 0)
        script.call("leaf", 1000, 2000000)
        script.save(self.dir)
        self.assertIn("wait_for_work [1 unfinished]", self.on_terminal("report", NO_COLOR="1"))

    def test_control_characters_never_reach_a_terminal(self):
        for reader in TEXT_READERS + [["export", "--format", "chrome"]]:
            shown = self.on_terminal(*reader, "trace.latent", NO_COLOR="1")
            self.assertIn("bell", shown)
            self.assertNotRegex(shown, "[\x07\x1b]")
        self.assertIn(r"a\x1b[2J", self.latent("replay", "a\x1b[2J", status=1).stderr)
        self.assertIn("-o trace.pftrace",
                      self.on_terminal("export", "--format", "perfetto", status=2))

    def test_pager(self):
        paged = self.on_terminal("graph", LATENT_PAGER="sed s/^/paged:/")
        self.assertEqual([line[:6] for line in paged.splitlines()], ["paged:"] * 4)
        self.assertIn("main", self.on_terminal("graph", LATENT_PAGER="no-such-pager"))
        scripted.recursion(5000).save(self.dir)
        self.assertEqual(self.on_terminal("replay", LATENT_PAGER="true"), "")

    def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(self):
        for reader in READERS:
            command = [*reader, "-o", "-", "trace.latent"]
            gone, pipe = os.pipe()
            os.close(gone)
            with open(pipe, "w") as closed, open("/dev/full", "w") as full:
                self.assertEqual(self.latent(*command, stdout=closed).stderr, "")
                self.assertIn("No space left", self.latent(*command, stdout=full, status=1).stderr)

    def test_failure_leaves_the_old_output(self):
        self.write("out", "precious")
        self.write("text", "This is no trace, whatever its name may suggest.\n")
        before = sorted(self.dir.iterdir())
        for reader in READERS:
            for bad in "text", "missing", ".":
                self.assertIn(bad, self.latent(*reader, "-o", "out", bad, status=1).stderr)
            self.assertIn("cannot write out", self.latent(
                *reader, "-o", "out", "trace.latent", status=1,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))).stderr)
            self.assertIn("no/out", self.latent(*reader, "-o", "no/out", "trace.latent",
                                                status=1).stderr)
        self.assertEqual((self.dir / "out").read_text(), "precious")
        self.assertEqual(sorted(self.dir.iterdir()), before)

    def test_the_input_is_never_overwritten(self):
        trace = (self.dir / "trace.latent").read_bytes()
        (self.dir / "link").symlink_to("trace.latent")
        for reader in READERS:
            for output in "./trace.latent", "link":
                self.assertIn("overwrite", self.latent(*reader, "-o", output, "trace.latent",
                                                       status=1).stderr)
        for reader in READERS + [["report"]]:
            with open(self.dir / "trace.latent") as source:
                self.assertIn("overwrite", self.latent(*reader, "-o", "trace.latent", "-",
                                                       stdin=source, status=1).stderr)
        self.assertEqual((self.dir / "trace.latent").read_bytes(), trace)

    def test_a_named_descriptor_is_written_and_not_replaced(self):
        graph = self.latent("graph").stdout
        with open(self.dir / self.write("log", "older\n"), "a+") as log:
            self.latent("graph", "-o", "/dev/stderr", stderr=log)
            (self.dir / "log").unlink()
            for folder in "/dev/fd", "/proc/self/fd":
                self.latent("graph", "-o", f"{folder}/{log.fileno()}", pass_fds=[log.fileno()])
            log.seek(0)
            self.assertEqual(log.read(), "older\n" + 3 * graph)
        self.assertIn("cannot write", self.latent("graph", "-o", "/dev/fd/99", status=1).stderr)

    def test_messages_for_a_closed_stream_stay_out_of_the_output(self):
        self.call("sh", "-c", f"exec {LATENT} replay -F nothing -o out <&- 2>&-")
        self.assertEqual((self.dir / "out").read_text(), "")

    def test_suggested_commands_work_in_a_shell(self):
        name = "it's a $trace"
        (self.dir / "trace.latent").rename(self.dir / name)
        for operand in name, "-":
            with open(self.dir / name) as source:
                report = self.latent("report", "--slowest", "1", operand, stdin=source).stdout
            for line in report.splitlines()[-2:]:
                with open(self.dir / name) as source:
                    self.call("sh", "-c", line.replace("latent", LATENT, 1), stdin=source)

    def test_replacing_follows_links_and_keeps_permissions(self):
        (self.dir / self.write("private", "old")).chmod(0o600)
        (self.dir / "link").symlink_to("private")
        self.latent("graph", "-o", "link")
        self.assertIn("main", (self.dir / "private").read_text())
        self.assertEqual((self.dir / "private").stat().st_mode & 0o777, 0o600)
        self.latent("graph", "-o", "/dev/null")

    def test_empty_and_cut_traces_say_so(self):
        scripted.Forest(seed=8).script.save(self.dir)
        whole = (self.dir / "trace.latent").read_bytes()
        (self.dir / "cut.latent").write_bytes(whole[:-40])
        for reader in READERS:
            for name in "empty.latent", "cut.latent":
                self.assertRegex(self.latent(*reader, "-o", "out", name).stderr,
                                 f"warning: .*{name}")
        chrome = self.latent("export", "--format", "chrome", "empty.latent").stdout
        self.assertEqual(json.loads(chrome)["traceEvents"], [])

    def test_every_reader_takes_the_filters(self):
        scripted.named(["wheat", "chaff"]).save(self.dir)
        for reader in READERS:
            self.latent(*reader, "-N", "chaff", "-o", "out", "trace.latent")
            written = (self.dir / "out").read_bytes()
            written = gzip.decompress(written) if "pprof" in reader else written
            written = page_parts(written.decode())["summary"] if "view" in reader else written
            self.assertEqual(set(re.findall(b"wheat|chaff", written)), {b"wheat"}, reader)

    def test_a_very_deep_stack_takes_linear_room(self):
        scripted.recursion(200_000).save(self.dir)
        for reader in READERS:
            self.latent(*reader, "-o", "out", "trace.latent")
            self.assertLess((self.dir / "out").stat().st_size, 200_000 * 250, reader)

    def test_a_timeline_too_big_for_viewers_comes_with_a_filter_that_fits(self):
        self.latent("record", self.build("gcc", Path(__file__).with_name("many_calls.c")))
        export = ["export", "--format", "chrome", "-o", os.devnull]
        advice = re.search(r"(?s)has 2,1\d\d,\d\d\d slices.* -t (\w+)", self.latent(*export).stderr)
        self.assertEqual(self.latent(*export, "-t", advice[1]).stderr, "")

    def test_wrong_usage(self):
        for arguments, advice in [
                (["repaly"], "did you mean 'replay'"), (["graph", "--invert"], "'--inverted'"),
                (["export"], "--format perfetto"), (["export", "--format=svg"], "folded or pprof"),
                (["graph", "a", "b"], "one trace"), (["diff", "a"], "two traces"),
                (["top", "--max-overhead", "0", "true"], "every function"),
                (["replay", "-t", "soon"], "5ms"), (["--verison"], "'--version'")]:
            done = self.latent(*arguments, status=2)
            self.assertIn(advice, done.stderr)
            self.assertEqual(done.stdout, "")

    def test_every_command_has_help_with_examples(self):
        names = re.findall(r"^  (\w+)  ", self.latent("--help").stdout, re.M)
        self.assertLessEqual({"replay", "graph", "diff", "export", "view"}, set(names))
        for name in names:
            self.assertRegex(self.latent(name, "--help").stdout,
                             rf"(?s)^usage: latent {name} .*Examples:\n.*latent")
        self.assertRegex(self.latent("--version").stdout, r"^latent \d+\.\d+\.\d+\n$")


if __name__ == "__main__":
    main()
