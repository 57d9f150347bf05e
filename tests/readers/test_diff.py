"""latent diff."""

import csv
import io
import json

import scripted
from harness import Case, main


class Diff(Case):
    def setUp(self):
        super().setUp()
        self.save("old", [("same", 900), ("slower", 100), ("faster", 700), ("dropped", 50)])
        self.save("new", [("added", 20), ("faster", 200), ("slower", 150), ("slower", 250),
                          ("same", 900)])

    def save(self, name, calls):
        script, now = scripted.Script(module=f"/bin/prog-{name}"), 0
        script.enter("main", 0)
        for function, duration in calls:
            script.call(function, now, now + duration)
            now += duration
        script.leave(now + 10)
        script.save(self.dir, name)

    def diff(self, *options):
        return json.loads(self.latent("diff", "--format", "json", *options).stdout)

    def test_the_largest_effect_comes_first(self):
        self.assertEqual(self.latent("diff", "old", "new").stdout, """\
old: 1.760 us in 5 calls, old
new: 1.530 us in 6 calls, new

       SELF      CHANGE      %      TOTAL      CHANGE      CALLS      CHANGE  FUNCTION
     200 ns     -500 ns   -71%     200 ns     -500 ns          1           0  faster
     400 ns     +300 ns  +300%     400 ns     +300 ns          2          +1  slower
       0 ns      -50 ns   gone       0 ns      -50 ns          0          -1  dropped
      20 ns      +20 ns    new      20 ns      +20 ns          1          +1  added
      10 ns           0    +0%   1.530 us     -230 ns          1           0  main
     900 ns           0    +0%     900 ns           0          1           0  same
""")

    def test_other_orders_and_filters(self):
        rows = self.diff("--sort", "total", "-N", "faster", "old", "new")["functions"]
        self.assertEqual([(row["name"], row["delta_total_ns"]) for row in rows], [
            ("slower", 300), ("main", -230), ("dropped", -50), ("added", 20), ("same", 0)])

    def test_random_traces(self):
        old, new = scripted.Forest(seed=9), scripted.Forest(seed=10)
        found = self.diff(old.script.save(self.dir, "old"), new.script.save(self.dir, "new"))
        for key, field in ("self_ns", "own"), ("calls", "calls"):
            before, after = (scripted.by_function(getattr(each, field)) for each in (old, new))
            self.assertEqual(found["new"][key], sum(after.values()))
            self.assertEqual({row["name"]: row[f"delta_{key}"] for row in found["functions"]},
                             {name: after[name] - before[name] for name in after})

    def test_names_stay_text_and_are_no_formulas(self):
        scripted.named(scripted.AWKWARD).save(self.dir, "odd")
        rows = self.diff("odd", "odd")["functions"]
        self.assertCountEqual([row["name"] for row in rows], ["main", *scripted.AWKWARD])
        table = self.latent("diff", "--format=csv", "odd", "odd").stdout
        cells = csv.DictReader(io.StringIO(table))
        self.assertEqual(list(cells), [
            {**{key: str(value) for key, value in row.items()},
             "name": "'" * (row["name"][0] in "=@") + row["name"]} for row in rows])


if __name__ == "__main__":
    main()
