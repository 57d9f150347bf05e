"""What latent view puts in its page. test_page.py looks at the page in browsers."""

import json
import random

import scripted
from harness import Case, main
from page_case import page_parts


class PartsCase(Case):
    def parts(self, *options):
        self.latent("view", *options)
        page = (self.dir / "trace.html").read_text()
        self.assertLess(len(page.encode()), 10_000_000)
        return page_parts(page)


class Data(PartsCase):
    def test_figures_are_those_of_the_trace(self):
        forest = scripted.Forest(seed=7, calls=12000)
        forest.script.save(self.dir)
        data = json.loads(self.parts()["summary"])
        report = {each["name"]: each for each in self.report()["functions"]}
        self.assertEqual(data["callCount"], 12000)
        self.assertEqual(len(data["functions"]), 6)
        for function in data["functions"]:
            name = function["name"]
            durations = [each[3] for each in forest.slices if each[4] == name]
            for key in "total", "self", "max", "p50", "p99":
                self.assertEqual(function[key], report[name][f"{key}_ns"])
            self.assertEqual(sum(count for _, _, count in function["histogram"]), len(durations))
            for low, high, count in function["histogram"]:
                self.assertEqual(sum(low <= ns < high for ns in durations), count)

    def test_values_that_do_not_fit_fold_the_shortest_calls(self):
        script, dice = scripted.Script(), random.Random(2)
        for number in range(5000):
            script.enter("put", 10_000 * number, key=dice.randbytes(1500).hex())
            script.leave(10_000 * number + 1 + number)
        script.save(self.dir)
        parts = self.parts()
        tables = json.loads(parts["lanes"])
        self.assertEqual(tables["foldedCalls"], tables["minNs"] - 1)
        self.assertEqual(parts["texts"].count(b"key="), 5000 - tables["foldedCalls"])
        self.assertIn(tables["foldedCalls"], range(1, 4500))

    def test_a_sleep_that_seems_to_begin_before_its_wait_for_a_lock(self):
        script = scripted.Script(threads=2, off_cpu=True)

        def hit(number, name, at, **values):
            script.add("tracepoint", number, 1, a="latent", b=name)
            script.add("hit", number, scripted.ORIGIN + at, a=script.payload(
                scripted.TRACEPOINT, number, {"lock": 8, "name": "table", **values}))

        script.enter("lookup", 0)
        script.off_cpu(1000, 9000)
        hit(1, "lock_waited", 9100, ns=8000)
        script.leave(9200)
        script.switch(1)
        script.enter("compact", 0)
        hit(2, "lock_held", 8900, ns=8800, function="compact")
        script.leave(9000)
        script.save(self.dir)
        self.assertIn(b"`table`, held by thread 101 in `compact`", self.parts()["texts"])

    def test_values_can_be_left_out(self):
        scripted.everything().save(self.dir)
        for secret in b'a \\"b\\"', b'"ok"', b"select":
            self.assertIn(secret, self.parts()["texts"])
            self.assertNotIn(secret, b"".join(self.parts("--no-values").values()))


if __name__ == "__main__":
    main()
