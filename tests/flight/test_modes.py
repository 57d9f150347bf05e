"""Every way of recording tells the same of one program, since all go through one pipeline."""

import json
import signal
import subprocess

from acting import HERE, Acting, await_events
from cores import Cores
from harness import LATENT, ROOT, main

COMMANDS = {
    "stream": ["record", "-T", "*"],
    "ring": ["record", "-T", "*", "--ring", "1M"],
    "snapshot": ["record", "-T", "*", "--snapshot-when", "last>0"],
    "top": ["top"],
    "metrics": ["metrics", "-o", "calls.prom"],
}
ATTACHED = {"attached": COMMANDS["stream"], "attached ring": COMMANDS["ring"]}
LAUNCHED = [*COMMANDS, "own", "core"]
TRACES = {"top": None, "metrics": None, "snapshot": "trace.1.latent"}
CALLS = {"brief": 1, "step": 1, "who_called": 1, "last": 1}


class Modes(Cores):
    def setUp(self):
        super().setUp()
        self.prog = self.build("gcc", f"-I{ROOT}", HERE / "modes.c")

    def each(self, check, *arguments, modes=LAUNCHED, before=()):
        """Calls check() with what the command printed, and the trace if the mode makes one."""
        for mode in modes:
            with self.subTest(mode):
                for old in self.dir.glob("*.latent"):
                    old.unlink()
                command = [*before, *([LATENT, *COMMANDS[mode]] if mode in COMMANDS else []),
                           self.prog, mode, *arguments]
                if mode == "core":
                    command = [*before, LATENT, "recover", self.gdb_core(*command)[0]]
                result = self.attached(mode) if mode in ATTACHED else self.call(*command)
                if mode == "metrics":
                    result.stdout = (self.dir / "calls.prom").read_text().replace('"', " ")
                check(result, TRACES.get(mode, "trace.latent"))

    def state_of(self, name, pid):
        items = json.loads(self.latent("list", "-p", pid, "--format", "json").stdout)["items"]
        return next(item["state"] for item in items if item["name"] == name)

    def attached(self, mode):
        program = self.start(self.prog, mode, stdin=subprocess.PIPE)
        program.stdout.readline()
        recorder = self.start(LATENT, *ATTACHED[mode], "-p", program.pid, "--max-overhead", "off")
        await_events(self, recorder, lambda: self.state_of("last", program.pid) == "on")
        program.communicate("")
        out, error = recorder.communicate()
        self.assertEqual((program.returncode, recorder.returncode), (0, 0), error)
        return subprocess.CompletedProcess(recorder.args, 0, out, error)

    def check_calls(self, result, trace):
        if trace:
            calls = self.calls(trace)
            self.assertEqual({name: calls[name] for name in CALLS}, CALLS)
        else:
            self.assertLessEqual(set(CALLS), set(result.stdout.split()))

    def test_threads_tracepoints_names_and_reasons(self):
        def check(result, trace):
            self.check_calls(result, trace)
            info = self.latent("info", trace).stdout if trace else result.stderr
            self.assertIn("only its entries recorded: the program has a hardware shadow", info)
            if not trace:
                return
            self.assertIn("who_called is untimed: it depends on its return address", info)
            self.assertIn("long gone", info)
            self.assertRegex(self.latent("replay", trace).stdout,
                             r'http:request\W+id=7, path="/slow"')
            for alias in "walk", "pace":
                self.assertEqual(sum(self.calls("-F", alias, trace).values()), 1)

        self.each(check, modes=[*LAUNCHED, *ATTACHED])

    def test_programs_that_ran_untraced(self):
        def check(result, trace):
            self.assertIn("alone is static", result.stderr)
            if trace:
                self.assertIn("alone is static", self.latent("info", trace).stdout)

        self.call("gcc", "-static", self.write("alone.c", "int main(void) { return 0; }"),
                  "-o", "alone")
        self.each(check, "./alone", modes=COMMANDS)

    def test_without_memfd_create(self):
        habits = self.build("gcc", ROOT / "tests/hosts/habits.c", out="habits")
        self.each(self.check_calls, before=[habits, "without", "memfd_create", "--"])


class Answers(Acting):
    def test_a_slow_answer_holds_up_no_other_thread(self):
        """The recorder can open the plugin only once a thread has gone through many rings."""
        self.call("gcc", "-shared", "-fPIC", HERE / "slow_open.c", "-o", "slow_open.so")
        self.build("gcc", "-fPIC", "-shared", ROOT / "tests/record/plugin.c", out="slow.so")
        prog = self.build("gcc", HERE / "meanwhile.c", "-ldl", out="meanwhile")
        result = self.latent("record", "--buffer", "1M", prog,
                             env={"LD_PRELOAD": "./slow_open.so",
                                  "ASAN_OPTIONS": "verify_asan_link_order=0"})
        calls = self.calls()
        self.assertEqual((result.stderr, calls["step"], calls["plugin_first"]), ("", 500000, 1))


class Watches(Acting):
    def test_a_call_from_an_earlier_attach_triggers_nothing(self):
        watch = ["--snapshot-when", "hold>1ns"]
        self.attach(*watch)
        self.do("hold")
        self.recorder.send_signal(signal.SIGINT)
        self.assertEqual(self.recorder.wait(), 0)
        self.attach(*watch, actor=self.actor)
        self.do("hold", "release")
        self.recorder.send_signal(signal.SIGINT)
        self.assertEqual(self.recorder.wait(), 0)
        self.assertEqual(self.files(), ["trace.1.latent", "trace.latent"])
        self.assertEqual(self.calls()["hold"], 1)


main()
