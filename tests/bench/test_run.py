"""bench/run.py and its harness, on benchmarks whose figures are known."""

import json
import shutil
import sys

from harness import BUILD, ROOT, Case, main

KNOWN = """
def run(bench):
    slow, fast = iter([99, 30, 10, 20]), iter([99, 10, 5, 4])
    times = bench.compare({"slow": lambda: next(slow), "fast": lambda: next(fast)}, rounds=3)
    bench.figure("slow", times["slow"], "ns")
    bench.target("gain", times["slow"] / times["fast"], at_least=3)
    bench.target("cost", bench.table("echo", "two words 7")["two words"], at_most=6)
"""


class Run(Case):
    def run_benchmarks(self, *arguments, status, **benchmarks):
        for name, text in benchmarks.items():
            (self.dir / "bench" / name).mkdir(parents=True)
            self.write(f"bench/{name}/bench.py", text)
        for name in ("run.py", "page.py", "harness.py"):
            shutil.copy(ROOT / "bench" / name, self.dir / "bench")
        (self.dir / "build").mkdir(exist_ok=True)
        shutil.copy(BUILD / "liblatent.so", self.dir / "build")
        return self.call(sys.executable, "-B", "bench/run.py", *arguments, status=status)

    def results(self):
        return json.loads((self.dir / "build" / "bench.json").read_text())

    def test_figures_and_targets(self):
        self.assertRegex(self.run_benchmarks(status=0, known=KNOWN).stdout, r"cost .* MISSED")
        self.assertEqual([(row["name"], row["value"], row["met"])
                          for row in self.results()["figures"]],
                         [("slow", 20, None), ("gain", 3, True), ("cost", 7, False)])
        self.assertEqual(self.results()["figures"][0]["spread"], 0.5)
        self.run_benchmarks("--strict", status=1)
        self.assertIn("choose from known", self.run_benchmarks("other", status=2).stderr)

    def test_a_failure_keeps_the_other_figures(self):
        self.run_benchmarks(status=1, known=KNOWN,
                            absent="def run(bench): bench.need('no-such-program')",
                            broken="def run(bench): bench.call('false')")
        results = self.results()
        self.assertEqual(len(results["figures"]), 3)
        self.assertEqual(list(results["skipped"]), ["absent"])
        self.assertEqual(list(results["failed"]), ["broken"])

    def test_a_run_changes_only_its_own_column(self):
        def publish(kind, cost):
            run = self.results()
            run["machine"]["kind"], run["figures"][2]["value"] = kind, cost
            self.write("run.json", json.dumps(run))
            self.assertIn("'gone'", self.call(sys.executable, "-B", "bench/page.py",
                                              "run.json").stderr)
            return page.read_text().splitlines()[:3:2]

        self.run_benchmarks(status=0, known=KNOWN)
        (self.dir / "bench" / "figures").mkdir()
        page = self.dir / "docs" / "performance.md"
        page.parent.mkdir()
        page.write_text("| |\n|---|\n| Cost <!-- known: cost -->\n| Gone <!-- known: gone -->\n")
        publish("A", 5)
        publish("B", 4)
        self.assertEqual(publish("B", 8), ["| | A | B | Target |",
                                           "| Cost <!-- known: cost --> | 5x | **8x** | ≤ 6x |"])


if __name__ == "__main__":
    main()
