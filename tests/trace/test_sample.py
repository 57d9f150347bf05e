"""Files of every format version stay readable, and mean what they meant. sample.c made them."""

import json
import subprocess
from pathlib import Path

from harness import BUILD, Case, main

HERE = Path(__file__).parent
KEYS = ["name", "line", "calls", "unfinished", "untimed", "partial", "total_ns", "self_ns",
        "off_cpu_ns", "min_ns", "p50_ns", "max_ns"]
ROWS = [
    ["main", 10, 0, 0, 0, 1, 20000, 11000, 5000, 0, 0, 0],
    ["ns::parse", 20, 1, 0, 0, 0, 9000, 2100, 5000, 9000, 9000, 9000],
    ["wait_for", 50, 2, 1, 0, 0, 6400, 6400, 5000, 6000, 6000, 6000],
    ["serve", 90, 1, 1, 0, 1, 1500, 1450, 0, 0, 0, 0],
    ["task", 70, 1, 0, 0, 0, 1300, 500, 0, 1300, 1300, 1300],
    ["helper", 30, 52, 0, 0, 0, 950, 650, 0, 10, 10, 400],
    ["helper", 40, 1, 0, 0, 0, 300, 300, 0, 300, 300, 300],
    ["handler", 80, 1, 0, 1, 0, 100, 100, 0, 0, 0, 0],
    ["setjmp", 60, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0],
]
GROW = ["grow", 0, 2, 0, 0, 0, 500, 430, 0, 300, 300, 500]
MIX = ["mix", 0, 10, 0, 3, 0, 400, 293, 0, 40, 40, 160]
INFO = {
    "complete": False, "cut": False, "damaged_chunks": 0, "lost_events": 6,
    "command": "sample --all", "recorder": "latent 0.1.0", "options": "-A parse",
    "start_unix_ns": 17 * 10**17, "first_ns": 10**9, "duration_ns": 20000, "ending": "signal",
    "status": 6, "reason": "core dumped", "host": "example.org", "system": "Linux 6.1.0 x86_64",
    "cpu": "A CPU", "cpus": 4, "clock": "tsc", "resolution_ns": 10, "off_cpu": True, "calls": 60,
    "unfinished": 2, "untimed": 2, "partial": 2, "functions": 9, "max_depth": 4, "coroutines": 1,
    "marks": 2,
    "processes": [{"pid": 40, "parent_pid": 39, "name": "sample", "command": "sample --all"}],
    "threads": [
        {"pid": 40, "tid": 40, "calls": 57, "off_cpu_ns": 5000, "lost_events": 0, "name": "sample"},
        {"pid": 40, "tid": 41, "calls": 3, "off_cpu_ns": 1000, "lost_events": 6, "name": "worker"}],
    "modules": [{"build_id": "c0ffee", "path": "/usr/bin/sample"},
                {"build_id": "beef", "path": "/usr/lib/libio.so.1"}],
    "tracepoints": [{"hits": 2, "provider": "db", "name": "query"}],
}
MORE_INFO = {"calls": 72, "folded": 10, "untimed": 5, "functions": 11, "coroutines": 2,
             "overhead_ns": 152,
             "threads": [{**INFO["threads"][0], "calls": 69}, INFO["threads"][1]]}
ARGUMENTS = (r'''text="a \"b\""..., offset=-2, size=42, ratio=1.5, out=0x7f00, strict=true, '''
             r'''stop='\n', name=NULL, options={...}''')
WARNINGS = ["lost 6 events", "libold.so has no sites", "process 77 was not traced: it is setuid",
            "calls of 1 function"]


class Sample(Case):
    def check(self, path, version=1):
        report = self.report(path)
        rows = [[row[key] for key in KEYS] for row in report["functions"]]
        self.assertCountEqual(rows, ROWS + [GROW, MIX] * (version > 1))
        overhead = sum(row["overhead_ns"] for row in report["functions"])
        self.assertEqual((overhead, report["filters"]), (152, "-D 9") if version > 1 else (0, ""))
        self.assertEqual(report["functions"][2]["module"], "libio.so.1")
        self.assertEqual((report["lost_events"], report["max_depth"]), (6, 4))

        done = self.latent("info", "--format", "json", path)
        info = json.loads(done.stdout)
        wanted = INFO if version == 1 else {**INFO, **MORE_INFO}
        self.assertEqual({key: info[key] for key in wanted}, wanted)
        self.assertEqual(info["version"], version)
        self.assertEqual([note["kind"] for note in info["notes"]],
                         ["remark", "missing", "dropped", "untimed", "untraced"])
        for warning in WARNINGS:
            self.assertIn(warning, done.stderr)
        self.assertIn("helper was dropped at 13.200 us: it cost 9%",
                      self.latent("info", path).stdout)

        call, = self.report("-f", "ns::parse", path)["slowest"]
        self.assertEqual((call["arguments"], call["result"]), (ARGUMENTS, "FAILED"))
        self.assertIn("db:query(id=6, cost=0.1)", self.latent("replay", path).stdout)

    def test_compressed(self):
        self.check(HERE / "v1.latent")

    def test_plain(self):
        self.check(HERE / "v1-plain.latent")

    def test_version_2(self):
        self.check(HERE / "v2.latent", version=2)

    def test_written_today(self):
        with open(self.dir / "new.latent", "wb") as file:
            subprocess.run([BUILD / "tests/trace/sample-trace"], stdout=file, check=True)
        self.check("new.latent", version=2)

    def test_through_a_pipe(self):
        source = self.start("cat", HERE / "v1.latent")
        done = self.latent("report", "--format", "json", "-", stdin=source.stdout)
        self.assertEqual(json.loads(done.stdout), self.report(HERE / "v1.latent"))


if __name__ == "__main__":
    main()
