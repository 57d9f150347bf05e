"""A call whose end was not seen counts as a call, but says nothing of how long calls take."""

import scripted
from harness import Case, main

KEYS = "calls", "unfinished", "min_ns", "p50_ns", "mean_ns", "max_ns", "total_ns", "complete"


class CutCalls(Case):
    def row(self, ends, *options):
        """Whole calls take 500 ns, and the others are cut after 10."""
        script = scripted.Script()
        for number, end in enumerate(ends):
            script.enter("work", 1000 * number)
            script.leave(1000 * number + (500 if end == scripted.RETURN else 10), end)
        script.save(self.dir)
        row, = self.report(*options)["functions"]
        return [row[key] for key in KEYS]

    def test_they_stay_out_of_the_percentiles(self):
        ends = [scripted.RETURN, scripted.LOST, scripted.TAIL, scripted.UNFINISHED]
        self.assertEqual(self.row(ends), [4, 2, 500, 500, 500, 500, 530, False])
        self.assertEqual(sum(row["calls"] for row in self.report("-f", "work")["histogram"]), 1)

    def test_so_does_one_that_a_range_cuts(self):
        self.assertEqual(self.row([scripted.RETURN] * 2, "-r", "~1100"),
                         [2, 0, 500, 500, 500, 500, 600, False])
        self.assertIn("work [1 clipped]", self.latent("report", "-r", "~1100").stdout)

    def test_a_few_survivors_of_losses_are_not_typical(self):
        self.assertEqual(self.row([scripted.LOST, scripted.RETURN, scripted.LOST]),
                         [3, 2, 500, 0, 0, 500, 520, False])
        self.assertRegex(self.latent("report").stdout,
                         r"500 ns +- +- +500 ns +work \[2 unfinished\]")


if __name__ == "__main__":
    main()
