"""latent view: its data, and the page in a real browser."""

import json
import re
import unittest

import scripted
from browser import CHROMIUM, Browser
from harness import Case, main

NAMES = "tbody td:first-child"


def server():
    """100 requests of 10 us, of which one waits for a lock, and a logger on another thread."""
    script, now = scripted.Script(threads=2), 0
    script.enter("main", 0)
    for number in range(100):
        script.enter("serve", now)
        script.call("parse", now + 1000, now + 8000)
        if number == 60:
            script.call("lock", now + 8000, now + 508_000)
            now += 500_000
        now += 10_000
        script.leave(now)
    script.leave(now)
    script.switch(1)
    script.call("log", 0, 100_000)
    return script


class Data(Case):
    def data(self, *options):
        self.latent("view", *options)
        self.page = (self.dir / "trace.html").read_bytes()
        return json.loads(re.search(rb'application/json">(.*?)</script>', self.page, re.S)[1])

    def test_figures_are_those_of_the_trace(self):
        forest = scripted.Forest(seed=7, calls=12000)
        forest.script.save(self.dir)
        data = self.data()
        report = {each["name"]: each for each in self.report()["functions"]}
        self.assertEqual(data["callCount"], 12000)
        self.assertEqual(len(data["functions"]), 6)
        for index, function in enumerate(data["functions"]):
            name = function["name"]
            durations = sorted((each[3] for each in forest.slices if each[4] == name), reverse=True)
            for key in "total", "self", "max", "p50", "p99":
                self.assertEqual(function[key], report[name][f"{key}_ns"])
            self.assertEqual(sum(count for _, _, count in function["histogram"]), len(durations))
            for low, high, count in function["histogram"]:
                self.assertEqual(sum(low <= ns < high for ns in durations), count)
            self.assertEqual([call[3] for call in data["calls"] if call[0] == index][:5],
                             durations[:5])

    def test_a_huge_trace_makes_a_small_page_that_says_so(self):
        scripted.named([f"{number}{'</' * 300}" for number in range(12000)]).save(self.dir)
        data = self.data()
        self.assertLess(len(self.page), 10_000_000)
        self.assertEqual(data["functionCount"], 12001)
        self.assertTrue(data["functions"][1]["name"].startswith("11999"))
        self.assertIn("12,001 functions", " ".join(data["warnings"]))


@unittest.skipUnless(CHROMIUM, "chromium is not installed")
class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def show(self, script):
        script.save(self.dir)
        self.latent("view", "-o", "page.html")
        self.browser.open(self.dir / "page.html")
        return self.browser

    def tearDown(self):
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown", "Log.entryAdded",
                                           "Page.javascriptDialogOpening"), [])
        self.assertEqual([each["request"]["url"]
                          for each in self.browser.seen("Network.requestWillBeSent")],
                         [(self.dir / "page.html").as_uri()])

    def box(self, panel, kind, name):
        return self.browser.value(
            f"(({{x, y, width}}) => [x + width / 2, y + 9, width])"
            f"({panel}.boxes.find(box => box.{kind}.fn?.name === {name!r}))")

    def test_table_sorts_and_search_narrows(self):
        page = self.show(server())
        self.assertEqual(page.texts("tbody tr:first-child td")[:4],
                         ["parse", "100", "700 µs", "700 µs"])
        page.click("th:nth-child(3) button")
        self.assertEqual(page.texts(NAMES)[2:], ["parse", "lock", "log"])
        page.click("th:nth-child(3) button")
        self.assertEqual(page.texts(NAMES)[:3], ["log", "lock", "parse"])
        page.click("#search")
        page.send("Input.insertText", text="LO")
        self.assertEqual(page.texts(NAMES), ["log", "lock"])
        self.assertEqual(page.texts("#matches"), ["2 functions, 37.5% of the time"])

    def test_flame_graph_zooms(self):
        page = self.show(server())
        full = page.value("$('flame').clientWidth")
        x, y, width = self.box("flame", "node", "lock")
        self.assertAlmostEqual(width, full * 500 / 1600)
        pixel = f"[...$('flame').getContext('2d').getImageData({x}, %d, 1, 1).data][3]"
        self.assertEqual(page.value(pixel % y), 255)
        page.mouse("Moved", "#flame", x, y)
        page.click("#flame", x, y)
        self.assertEqual(page.texts("#tooltip div")[:2], ["lock", "500 µs in total, 31.3% of all"])
        self.assertEqual(self.box("flame", "node", "lock")[2], full)
        self.assertEqual(page.texts("#detail-name"), ["lock"])
        page.click("#flame-reset")
        self.assertEqual(self.box("flame", "node", "lock")[2], width)

    def test_from_the_slowest_call_to_its_replay(self):
        page = self.show(server())
        page.click("tbody tr:nth-child(3)")
        self.assertEqual(page.texts("#slowest button")[:2], ["510 µs", "10 µs"])
        self.assertEqual(page.value("detail.boxes.map(box => box.count)"), [99, 1])
        replay = self.latent(*page.texts("#replay")[0].split()[1:]).stdout
        self.assertEqual(re.findall(r"(\w+)\(\)", replay), ["serve", "parse", "lock"])
        page.click("#slowest button")
        self.assertEqual(page.value("[timeline.from, timeline.to]"), [345_000, 1_365_000])
        x, y, width = self.box("timeline", "call", "lock")
        page.click("#timeline", x, y)
        self.assertEqual(page.texts("#detail-name"), ["lock"])
        page.mouse("Pressed", "#timeline", x - width / 2, y)
        page.mouse("Moved", "#timeline", x + width / 2, y)
        page.mouse("Released", "#timeline", x + width / 2, y)
        self.assertAlmostEqual(page.value("timeline.to - timeline.from"), 500_000, delta=5000)

    def test_names_stay_text(self):
        page = self.show(scripted.named(scripted.AWKWARD))
        self.assertCountEqual(page.texts(NAMES), ["main", *scripted.AWKWARD])
        for row in range(len(scripted.AWKWARD)):
            page.click(f"tbody tr:nth-child({row + 1})")
            self.assertEqual(page.texts("#detail-name"), [scripted.AWKWARD[-1 - row]])
        self.assertEqual(page.value("[document.images.length, document.scripts.length]"), [0, 2])

    def test_a_lossy_trace_says_so(self):
        page = self.show(scripted.everything())
        self.assertIn("42", " ".join(page.texts("#warnings li")))
        for row in range(len(page.texts(NAMES))):
            page.value(f"document.querySelectorAll('tbody tr')[{row}].click()")
            self.assertNotRegex(page.value("document.body.innerText"), "NaN|undefined|null")

    def test_an_empty_trace_says_so(self):
        self.assertIn("no calls", " ".join(self.show(scripted.Script()).texts("#warnings li")))

    def test_a_deep_trace_opens(self):
        page = self.show(scripted.recursion(20000))
        self.assertIn("20,000", page.texts("dd"))
        self.assertGreater(page.value("flame.boxes.length"), 100)


if __name__ == "__main__":
    main()
