"""The rest of test_page.py, in Firefox, and more traces that are too large for the page."""

import base64
import json
import random

import scripted
from browser import Firefox
from harness import main
from page_case import PageCase
from test_page import Details
from test_view import PartsCase


class InFirefox(Details, PageCase):
    driver = Firefox


class TooLarge(PartsCase):
    def test_names_that_do_not_fit_leave_the_heaviest(self):
        dice = random.Random(1)
        scripted.named([f"{number}_{base64.b64encode(dice.randbytes(800)).decode()}"
                        for number in range(3000)]).save(self.dir)
        data = json.loads(self.parts()["summary"])
        self.assertEqual(data["functionCount"], 3001)
        self.assertIn(len(data["functions"]), range(1000, 3000))
        self.assertTrue(data["functions"][1]["name"].startswith("2999_"))
        self.assertEqual(sum(data["tree"][3::4]), data["duration"])

    def test_events_that_do_not_fit_are_folded_too(self):
        script, dice = scripted.Script(threads=3), random.Random(3)
        script.enter("main", 0)
        for number in range(1000):
            script.add("mark", scripted.ORIGIN + 100 * number, a=dice.randbytes(8000).hex())
            script.call("step", 100 * number, 100 * number + 1 + number // 10)
        script.leave(200_000)
        script.save(self.dir)
        parts = self.parts()
        tables = json.loads(parts["lanes"])
        self.assertIn(tables["foldedCalls"], range(1, 950))
        self.assertEqual(parts["texts"], b"")
        self.assertEqual([thread["tid"] for thread in tables["threads"]], [100])


if __name__ == "__main__":
    main()
