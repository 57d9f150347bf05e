"""latent report on traces whose every time is known."""

import csv
import io
import sys

from harness import ROOT, Case, main

sys.path.append(str(ROOT / "tests" / "readers"))
import scripted  # noqa: E402


def server():
    """100 requests of 1 us. In the 71st, lock waits 50 us more while another thread compacts."""
    script, now = scripted.Script(threads=2, off_cpu=True), 0
    script.enter("main", 0)
    for number in range(100):
        wait = 50000 if number == 70 else 0
        script.enter("request", now, id=number)
        script.call("parse", now + 100, now + 400)
        script.enter("lock", now + 400)
        if wait:
            script.off_cpu(now + 450, now + 450 + wait)
        script.leave(now + 500 + wait)
        script.leave(now + 1000 + wait)
        now += 2000 + wait
    script.call("parse", now, now + 7)
    script.leave(now + 10)
    script.switch(1)
    script.call("idle", 0, 100000)
    script.call("compact", 130000, 195000)
    return script


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


class Report(Case):
    def setUp(self):
        super().setUp()
        server().save(self.dir)

    def names(self, *arguments):
        return [row["name"] for row in self.report(*arguments)["functions"]]

    def test_figures(self):
        done = self.latent("report")
        self.assertEqual(done.stderr, "")
        self.assertRegex(done.stdout,
                         r"150.000 us +60.000 us +50.000 us +100 +1.000 us .* request\n")
        row, = self.report("-F", "request", "-D", "1")["functions"]
        self.assertEqual(pick([row], "calls", "total_ns", "self_ns", "mean_ns", "min_ns", "max_ns"),
                         [(100, 150000, 150000, 1500, 1000, 51000)])
        self.assertAlmostEqual(row["p99_ns"], 1000, delta=1000 / 128)

    def test_sorting(self):
        self.assertEqual(self.names("-n", "3"), ["main", "request", "idle"])
        self.assertEqual(self.names("-s", "calls,name", "-n", "3"), ["parse", "lock", "request"])
        self.assertEqual(self.names("-s", "name"), sorted(self.names()))
        self.assertIn("p99", self.latent("report", "-s", "fastest", status=2).stderr)

    def test_per_thread(self):
        rows = self.report("--per-thread", "-n", "1")["functions"]
        self.assertEqual(pick(rows, "tid", "thread", "name"),
                         [(100, "worker0", "main"), (101, "worker1", "idle")])

    def test_filters(self):
        self.assertEqual(self.calls("-N", "request", "--thread", "100"), {"main": 1, "parse": 1})
        self.assertEqual(self.calls("--thread", "*1"), {"idle": 1, "compact": 1})
        self.assertEqual(self.calls("-t", "50us", "-F", "req*"), {"request": 1, "lock": 1})
        rows = self.report("-r", "150us~160us")["functions"]
        self.assertEqual(pick(rows, "name", "calls", "total_ns", "off_cpu_ns"),
                         [("compact", 0, 10000, 0), ("lock", 0, 10000, 10000),
                          ("main", 0, 10000, 10000), ("request", 0, 10000, 10000)])

    def test_filters_that_leave_nothing(self):
        for options, hint in ((["-F", "reqest"], "Did you mean 'request'"), (["-t", "1s"], ""),
                              (["--thread", "7"], "no thread"), (["-r", "1s~"], "after the end")):
            errors = self.latent("report", *options).stderr
            self.assertIn(hint, errors)
            self.assertIn("no calls", errors)
        for options in (["-r", "2s~1s"], ["-r", "5"], ["-D", "0"], ["--call", "1.2"], ["--explain"],
                        ["--slowest", "0"]):
            self.latent("report", *options, status=2)
        self.assertIn("has no call", self.latent("report", "--call", "1.1.1@5", status=1).stderr)

    def test_one_function(self):
        report = self.report("-f", "parse")
        self.assertEqual(pick(report["callers"], "name", "calls", "total_ns", "call_file"),
                         [("request", 100, 30000, "caller.c"), ("main", 1, 7, "caller.c")])
        self.assertEqual([row for row in pick(report["histogram"], "from_ns", "below_ns", "calls")
                          if row[2]], [(7, 8, 1), (256, 320, 100)])
        self.assertEqual(pick(self.report("-f", "request")["callees"], "name", "calls", "total_ns"),
                         [("lock", 100, 60000), ("parse", 100, 30000)])

    def test_slowest_call_can_be_shown_alone(self):
        slow, second = self.report("-f", "request", "--slowest", "2")["slowest"]
        self.assertEqual(pick([slow], "duration_ns", "start_ns", "off_cpu_ns", "arguments"),
                         [(51000, 140000, 50000, "id=70")])
        self.assertEqual(second["duration_ns"], 1000)
        self.assertEqual(self.calls("--call", slow["handle"]),
                         {"request": 1, "parse": 1, "lock": 1})
        self.assertIn("request(id=70)", self.latent("replay", "--call", slow["handle"]).stdout)

    def test_explain(self):
        report = self.report("-f", "request", "--explain")
        self.assertEqual((report["typical_calls"], report["typical_ns"]), (99, 1000))
        self.assertEqual(pick(report["path"], "name", "total_ns"), [("lock", 50100)])
        rows = report["differences"]
        self.assertEqual(pick(rows, "name", "extra_ns", "off_cpu_ns", "typical_calls"),
                         [("lock", 50000, 50000, 1), ("request", 0, 0, 1), ("parse", 0, 0, 1)])
        self.assertEqual(pick(report["meanwhile"], "tid", "name", "self_ns"),
                         [(101, "compact", 51000)])
        table = self.latent("report", "--explain", "--call", report["slowest"][0]["handle"]).stdout
        self.assertRegex(table, r"\+50.000 us .* lock\n(?s:.*)worker1 .* compact")

    def test_files_add_up(self):
        other = scripted.Script(module="/opt/prog")
        other.add("module", 1, b="ffff")  # another build, in which the functions have moved
        other.call("extra", 0, 1)
        other.call("request", 1, 90001)
        files = ["trace.latent", other.save(self.dir, "other.latent"), "trace.latent"]
        rows = [row for row in self.report(*files)["functions"] if row["name"] == "request"]
        self.assertEqual(pick(rows, "calls", "total_ns", "max_ns"), [(201, 390000, 90000)])
        rows = self.report("-F", "request", "--slowest", "1", *files)["slowest"]
        self.assertEqual(pick(rows, "trace"), [("other.latent",)])
        self.assertEqual(self.latent("report", "trace.latent", "absent", status=1).stdout, "")

    def test_names_stay_text(self):
        scripted.named([*scripted.AWKWARD, scripted.HOSTILE]).save(self.dir)
        self.assertLessEqual(set(scripted.AWKWARD), set(self.names()))
        table = csv.DictReader(io.StringIO(self.latent("report", "--format", "csv").stdout))
        self.assertLessEqual({'say "hi"', "pair<int, long>::swap", "'=1+1"},
                             {row["name"] for row in table})
        self.assertNotIn("\x1b", self.latent("report").stdout)

    def test_output_file_is_never_the_trace(self):
        self.latent("report", "-o", "out.txt")
        self.assertEqual((self.dir / "out.txt").read_text(), self.latent("report").stdout)
        self.latent("report", "-o", "trace.latent", status=1)
        self.assertEqual(self.calls()["request"], 100)


if __name__ == "__main__":
    main()
