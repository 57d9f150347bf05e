"""latent top, in plain lines and on a terminal."""

import shlex

from acting import Acting
from harness import LATENT, main


def last_table(text):
    """The calls by function, in the order shown."""
    lines = text[text.rindex("Function"):].splitlines()[1:]
    rows = [line.partition(" [")[0].split() for line in lines]
    return {row[-1]: int(row[0].replace(",", "")) for row in rows if row and row[0][0].isdigit()}


class Plain(Acting):
    def table(self, *options, script="steps 5000\nothers 70\nrequest 200\n", status=0):
        with open(self.dir / self.write("script", script)) as stdin:
            result = self.latent("top", *options, self.prog, stdin=stdin, status=status)
        return last_table(result.stdout)

    def test_counts_sorting_and_filtering(self):
        self.assertEqual(list(self.table("-s", "calls", "-n", "2").items()),
                         [("step", 5000), ("other", 70)])
        self.assertEqual(list(self.table("--match", "ste", "-s", "name")), ["step", "steps"])
        self.assertEqual(list(self.table("--match", "*[pt]", "-s", "p99")), ["request", "step"])
        self.assertEqual(self.files(), [])

    def test_calls_into_libraries(self):
        self.assertEqual(self.table("--libcalls")["puts"], 3)

    def test_a_crash_keeps_its_status_and_its_table(self):
        self.assertEqual(self.table(script="others 3\ncrash\n", status=134)["other"], 3)

    def test_an_incomplete_row_is_marked(self):
        with open(self.dir / self.write("script", "crash\n")) as stdin:
            self.assertIn("main [1 unfinished]",
                          self.latent("top", self.prog, stdin=stdin, status=134).stdout)

    def test_attached_and_live(self):
        self.attach("-i", "20ms", command="top")
        self.do("others 70")
        self.assertTrue(any(line.endswith(" other\n") for line in self.recorder.stdout))
        self.recorder.terminate()
        self.assertEqual(last_table(self.recorder.stdout.read())["other"], 70)
        self.assertEqual((self.recorder.wait(), self.do("code")), (0, "same"))

    def test_mistakes(self):
        self.latent("top", status=2)
        self.latent("top", "-i", "0", self.prog, status=2)
        self.assertEqual(self.latent("top", "./absent", status=1).stdout, "")


class Terminal(Acting):
    def tmux(self, *arguments):
        return self.call("tmux", "-S", self.dir / "tmux", "-f", "/dev/null", *arguments).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, *names):
        self.until(lambda: "Function" in (text := self.screen())
                   and tuple(last_table(text)) == names)

    def test_keys(self):
        self.need("tmux")
        self.write("script", "steps 5000\nothers 70\nrequest 1\nrequest 600000\n")
        line = shlex.join([LATENT, "top", "-i", "50ms", "sh", "-c", "exec ./prog <script"])
        self.tmux("new-session", "-d", "-x", "100", "-y", "20",
                  f"{line}; echo status $?; sleep 600")
        self.addCleanup(self.tmux, "kill-server")
        self.until(lambda: "q quit" in self.screen())
        self.tmux("send-keys", "a", "c", "/", "te", "Enter")
        self.shows("step", "steps")
        self.tmux("send-keys", "/", "Enter", "n", "/", "[or][te][hq]*", "Enter")
        self.shows("other", "request")
        self.assertNotIn("ok", self.screen())
        self.tmux("send-keys", "q")
        self.until(lambda: "status 143" in self.screen())


main()
