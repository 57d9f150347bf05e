"""`latent record` as a command: its options, its exit status, its streams and its messages."""

import fcntl
import os
import pty
import signal
import subprocess
import termios
from pathlib import Path

from harness import LATENT, Case, main

HERE = Path(__file__).parent
WHOLE = {"main": 1, "load": 2, "parse_line": 6, "parse_word": 12}


class Command(Case):
    def setUp(self):
        super().setUp()
        self.prog = self.build("gcc", HERE / "tree.c")
        self.trace = self.dir / "trace.latent"

    def recorded(self, *options, arguments=()):
        result = self.latent("record", *options, "--", self.prog, *arguments)
        self.assertEqual((result.stdout, result.stderr), ("", ""))
        return dict(self.calls())

    def test_filters(self):
        for options, expected in [
            ([], WHOLE),
            (["-P", "parse_*"], {"parse_line": 6, "parse_word": 12}),
            (["-P", "main", "-P", "load@prog"], {"main": 1, "load": 2}),
            (["-U", "parse_line"], {"main": 1, "load": 2, "parse_word": 12}),
            (["-P", "parse_*", "-U", "*word"], {"parse_line": 6}),
            (["-F", "parse_line"], {"parse_line": 6, "parse_word": 12}),
            (["-N", "parse_line"], {"main": 1, "load": 2}),
            (["-P", "parse_word", "-F", "load"], {"load": 2, "parse_word": 12}),
            (["-D", "2"], {"main": 1, "load": 2}),
            (["-F", "load", "-D", "2"], {"load": 2, "parse_line": 6}),
        ]:
            with self.subTest(options=options):
                self.assertEqual(self.recorded(*options), expected)

    def test_a_pattern_takes_in_what_the_compiler_made_of_a_function(self):
        self.build("gcc", Path(__file__).with_name("variants.c"), out="variants")
        self.latent("record", "-P", "sum", "./variants")
        self.assertEqual(dict(self.calls()), {"sum.avx2": 1, "sum._omp_fn": 1})

    def test_time_filter(self):
        everything = self.recorded(arguments=["0", "slow"])
        self.assertEqual(self.recorded("-t", "290ms", arguments=["0", "slow"]), everything)
        self.assertEqual(self.calls("-t", "290ms"), {"main": 1, "wait_a_bit": 1, "doze": 1})

    def test_status_and_streams(self):
        self.latent("record", self.prog, "42", status=42)
        script = "./prog; cat; echo err >&2; kill -SEGV $$"
        child = self.start(LATENT, "record", "sh", "-c", script, stdin=subprocess.PIPE)
        self.assertEqual(child.communicate("in\n"), ("in\n", "err\n"))
        self.assertEqual(child.returncode, 128 + signal.SIGSEGV)
        self.assertEqual(self.calls(), WHOLE)
        self.assertEqual(self.trace.stat().st_mode & 0o777, 0o600)

    def test_command_inherits_signals_and_descriptors(self):
        probe = "grep ^Sig[BI] /proc/self/status; ls /proc/self/fd"
        for setup in ["", "trap '' INT PIPE CHLD;"]:
            plain = self.call("bash", "-c", f"{setup} exec bash -c '{probe}'")
            traced = self.call("bash", "-c", f"{setup} exec {LATENT} record bash -c '{probe}'")
            self.assertEqual(traced.stdout, plain.stdout)

    def test_signal_is_passed_on(self):
        child = self.start(LATENT, "record", "sh", "-c", "./prog; echo up; exec sleep 100")
        self.assertEqual(child.stdout.readline(), "up\n")
        child.send_signal(signal.SIGTERM)
        self.assertEqual(child.wait(60), 128 + signal.SIGTERM)
        self.assertEqual(self.calls(), WHOLE)

    def test_descendants_are_followed_to_their_end(self):
        self.latent("record", "sh", "-c", "(sleep 0.2; ./prog) & exit 3", status=3)
        self.assertEqual(self.calls(), WHOLE)

    def test_children_from_before_the_exec_are_not_waited_for(self):
        # bash makes cat a child of latent, and cat ends only after latent has.
        script = f"{LATENT} record sh -c '(sleep 0.2; ./prog) & exit 3' 2> >(cat)"
        self.call("bash", "-c", f"exec {script}", status=3, timeout=60)
        self.assertEqual(self.calls(), WHOLE)

    def on_terminal(self, *command):
        """Records as the leader of a terminal's session, until the command says that it is up."""
        script = "./prog; echo up; exec sleep 50"
        ours, theirs = pty.openpty()
        child = self.start(LATENT, "record", *command, "sh", "-c", script,
                           stdin=theirs, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(theirs)
        self.assertEqual(child.stdout.readline(), "up\n")
        terminal = open(ours, "wb", buffering=0)
        self.addCleanup(terminal.close)
        return child, terminal

    def test_a_hangup_reaches_the_command(self):
        child, terminal = self.on_terminal()
        terminal.close()
        self.assertEqual(child.wait(60), 128 + signal.SIGHUP)
        self.assertEqual(self.calls(), WHOLE)

    def test_ctrl_c_reaches_a_command_in_a_group_of_its_own(self):
        child, terminal = self.on_terminal("timeout", "50")
        terminal.write(b"\3")
        self.assertEqual(child.wait(60), 128 + signal.SIGINT)
        self.assertEqual(self.calls(), WHOLE)

    def test_nohup_keeps_a_daemon_recorded(self):
        daemon = "while kill -0 $$ 2>/dev/null; do sleep 0.01; done; echo up; read go <&3; ./prog"
        child = self.start("nohup", LATENT, "record", "sh", "-c", f"exec 3<&0; ({daemon}) &",
                           stdin=subprocess.PIPE)
        self.assertEqual(child.stdout.readline(), "up\n")
        child.send_signal(signal.SIGHUP)
        self.assertIn("has ended, but", child.stderr.readline())
        child.communicate("go\n")
        self.assertEqual(self.calls(), WHOLE)

    def test_closed_streams_stay_closed_and_spare_the_trace(self):
        probe = "./prog; for fd in 0 1 2; do test -e /proc/self/fd/$fd && echo $fd >&3; done; true"
        for closed, left in [("<&-", "1 2"), (">&-", "0 2"), ("2>&-", "0 1"), ("<&- >&- 2>&-", "")]:
            for options in ["-U nothing", "-U nothing --ring 1M"]:
                with self.subTest(closed=closed, options=options):
                    self.trace.unlink(missing_ok=True)
                    line = f"exec {LATENT} record {options} sh -c '{probe}' 3>&1 {closed}"
                    self.assertEqual(self.call("sh", "-c", line).stdout.split(), left.split())
                    self.assertEqual(self.calls(), WHOLE)
                    self.assertTrue(self.report()["complete"])

    def test_a_trace_can_go_to_a_descriptor(self):
        for options in [[], ["--ring", "1M"]]:
            with open(self.trace, "w") as out:
                self.latent("record", *options, "-o", "/dev/stdout", self.prog, stdout=out)
            self.assertEqual(self.calls(), WHOLE)

    def test_a_run_that_fails_keeps_the_older_trace(self):
        self.recorded()
        older = self.trace.read_bytes()
        self.call("gcc", f"-I{HERE.parent / 'support'}", HERE / "tree.c", "-o", "bare")
        self.write("text", "not a program")
        for arguments, status, message in [
            (["./absent"], 1, "cannot run ./absent: No such file"),
            (["prog"], 1, "write ./ before it"),
            (["./text"], 1, "Permission denied"),
            ([], 2, "needs a command"),
            (["-D", "0", self.prog], 2, "would keep nothing"),
            (["--buffer", "1K", self.prog], 2, "between 256K and 4G"),
            (["./bare", "5"], 5, "latent cc"),
            (["-P", "nothing*", self.prog], 0, "'nothing*' matches no function"),
        ]:
            with self.subTest(arguments=arguments):
                self.assertIn(message, self.latent("record", *arguments, status=status).stderr)
                self.assertEqual(self.trace.read_bytes(), older)

    def test_an_empty_trace_says_so(self):
        self.assertIn("empty", self.latent("record", "-P", "doze", self.prog).stderr)
        report = self.latent("report")
        self.assertIn("none of the chosen functions was called", report.stdout + report.stderr)

    def test_a_trace_that_the_filters_emptied_says_so(self):
        for options in [["-F", "doze"], ["-N", "main"]]:
            with self.subTest(options=options):
                self.assertIn("left no call", self.latent("record", *options, self.prog).stderr)
                self.assertIn("left no call", self.latent("report").stderr)
        self.assertEqual(self.latent("record", "-F", "load", self.prog).stderr, "")

    def test_bad_output_stops_before_the_command_runs(self):
        for output in ["absent/trace.latent", "."]:
            result = self.latent("record", "-o", output, "touch", "ran", status=1)
            self.assertIn(output, result.stderr)
        self.latent("record", "-o", "prog", self.prog, status=1)
        self.assertFalse((self.dir / "ran").exists())
        self.call(self.prog)


main()
