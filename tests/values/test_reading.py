"""Values in reports, in snapshots and in the exports for scripts."""

import csv
import io
import json
import os

from harness import main
from served import SOURCES, Served, options

PATHS = ["/a", '/b "q"', "=1+1"]
IDS = [2**64 - 1 - n for n in range(10)]


class Reading(Served):
    def setUp(self):
        super().setUp()
        self.program = self.build("gcc", "-g", *SOURCES)

    def groups(self, by, *arguments, function="serve"):
        found = self.report("-f", function, "--by", by, *arguments)["groups"]
        return {group["value"]: group for group in found}

    def counts(self, *arguments, **which):
        return {value: group["calls"] for value, group in self.groups(*arguments, **which).items()}

    def test_groups(self):
        self.record(*options("--value", "(str)r->path", "r->next->count", "r->method"), "-A",
                    "serve", "-R", "serve", "-A", "descend", self.program)
        self.assertEqual(self.counts("r -> path"), {**dict.fromkeys(PATHS, 3), "NULL": 1})
        self.assertEqual(self.counts("r->method", "trace.latent", "trace.latent"),
                         {"GET": 10, "PUT": 10})
        self.assertEqual(self.counts("r->next->count"), {"0": 2, "<unreadable>": 8})
        self.assertEqual(self.counts("at"), {"{x=0, y=-4}": 5, "{x=1, y=-4}": 5})
        self.assertEqual(self.counts("at.x"), self.counts("return"))
        self.assertEqual(self.counts("n", "-f", "step")["(not recorded)"], 50010)
        self.assertRegex(self.latent("report", "--by", "n", "-f", "step", "-f", "serve").stderr,
                         r"50,010 of [\d,]+ calls lack the value")
        (slow,) = (row["duration_ns"] for row in self.rows() if row["values"]["n"] == 7)
        self.assertEqual(self.groups("(str)r->path")[PATHS[1]]["max_ns"], slow)
        self.assertTrue(all(group["total_ns"] == group["max_ns"] for group in
                            self.groups("depth", function="descend").values()))
        self.assertRegex(self.latent("report", "-f", "serve", "--by", "n", "-n", "1").stdout,
                         r"^ *Total .* p50 .* p99 .* n\n.* 7\n$")
        self.assertIn("'r->method'",
                      self.latent("report", "-f", "serve", "--by", "x", status=1).stderr)
        self.assertIn("--function", self.latent("report", "--by", "n", status=2).stderr)

    def test_a_condition_that_no_call_meets(self):
        self.assertIn("--when left no call",
                      self.latent("record", "--when", "serve=n < 0\r", self.program).stderr)

    def test_the_slow_call_is_named(self):
        record = ["record", "--snapshot-when", "serve>90ms", "--snapshots", "1",
                  *options("--value", "n", "r->path"), "--when", "serve=n == 7"]
        message = self.latent(*record, self.program).stderr
        self.assertRegex(message, r'serve took .*, with n=7, r->path="/b \\"q\\""\n')
        for how in (["--explain"], ["--slowest", "1"]):
            self.assertIn("n=7, r->path=",
                          self.latent("report", "-f", "serve", *how, "trace.1.latent").stdout)
        # However small the ring, it keeps the call's entry.
        self.assertRegex(self.latent(*record, "--ring", "64K", self.program).stderr,
                         r"serve took .*, with n=7")
        self.assertNotIn("took", self.latent(*record, "--when", "serve=0", self.program).stderr)

    def test_a_budget_rations_reads_but_not_for_slow_calls(self):
        rounds = 60000
        self.latent("record", "-P", "serve", "--max-overhead", "0.01", "--value", "serve=r->count",
                    "-A", "serve", "--when", "serve=n >= 0", self.program, rounds)
        values = self.values()
        read = [each for each in values if "r->count" in each]
        self.assertEqual([each["n"] for each in values], list(range(rounds)))
        self.assertTrue(all(each["r->count"] == each["n"] + 2 for each in read))
        self.assertTrue(0 < len(read) < rounds / 2, len(read))
        source = self.write("late.c", """#include <unistd.h>
            __attribute__((noipa)) void work(int *p) { if (++*p == 99999) usleep(60000); }
            int main(void) { static int count; while (count < 99999) work(&count); }""")
        message = self.latent("record", "--max-overhead", "0.01", "--snapshot-when", "work>50ms",
                              "--value", "work=*p", self.build("gcc", "-g", source)).stderr
        self.assertIn("with *p=99999 (at exit)", message)

    def record_for_export(self):
        self.record("-P", "serve", "-R", "serve",
                    *options("--value", "r->id", "r->path", "r->price", "r->delta"), self.program)

    def test_jq(self):
        self.need("jq")
        self.record_for_export()
        self.latent("export", "-o", "calls.jsonl")
        rows = [json.loads(line) for line in self.call(
            "jq", "-c", '[.values["r->id", "r->path", "r->price", "return"], .depth, .duration_ns]',
            "calls.jsonl").stdout.splitlines()]
        self.assertEqual([row[:5] for row in rows], [
            [str(IDS[n]), PATHS[n % 3] if n < 9 else None, n - 2.5, n % 2, 0] for n in range(10)])
        self.assertEqual(sum(row[5] for row in rows), self.report()["functions"][0]["total_ns"])

    def test_sqlite(self):
        self.need("sqlite3")
        self.record_for_export()
        self.latent("export", "-o", "calls.csv")
        found = self.call("sqlite3", ":memory:", ".import --csv calls.csv calls",
                          'select "values.r->id", "values.r->path", "values.r->delta" + 1 '
                          "from calls")
        self.assertEqual(found.stdout.splitlines()[:3],
                         [f"{IDS[0]}|/a|-2", f'{IDS[1]}|/b "q"|-2', f"{IDS[2]}|'=1+1|-2"])

    def test_pandas(self):
        python = "/usr/bin/python3"
        if not os.path.exists(python) or self.call(python, "-c", "import pandas",
                                                   status=None).returncode:
            self.skipTest("pandas is not installed")
        self.record_for_export()
        self.latent("export", "-o", "calls.csv")
        self.latent("export", "-o", "calls.jsonl")
        found = self.call(python, "-c", """if True:
            import json, pandas
            table = pandas.read_csv("calls.csv")
            lines = pandas.json_normalize(pandas.read_json("calls.jsonl", lines=True)["values"])
            print(json.dumps([[int(each) for each in column] for column in
                              (table["values.r->id"], lines["r->id"])] +
                             [list(lines["r->path"][:3])]))
            """)
        self.assertEqual(json.loads(found.stdout), [IDS, IDS, PATHS])

    def test_values_can_be_left_out(self):
        self.record_for_export()
        for form in ("jsonl", "csv", "chrome", "perfetto"):
            for flags in ([], ["--no-values"]):
                self.latent("export", "--format", form, *flags, "-o", "out")
                self.assertEqual(b"=1+1" in (self.dir / "out").read_bytes(), not flags, form)
        table = self.latent("export", "--format", "csv", "--no-values").stdout
        self.assertEqual([row["name"] for row in csv.DictReader(io.StringIO(table))],
                         ["serve"] * 10)


if __name__ == "__main__":
    main()
