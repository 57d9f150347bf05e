"""A test of latent view's page in a browser, and what the page and replay each show."""

import base64
import os
import pty
import re
import shutil
import unittest
import zlib

from harness import Case

ROW = 18
NAMES = "#functions td:first-child"
OPENING = re.compile(r" (\d+)\.(\d{9})s \[ *(\d+)\] (?:\+(\d+) )?( *)(\w+)\(")

# Every box on the canvas, and every one that shares a spot with it.
DRAWN = """timeline.drawn.flatMap(({x, y, width, first, end}) =>
    Array.from({length: end - first}, (_, i) => first + i).map(box => ({
        x, y, width, box, alone: end - first === 1, kind: boxes.kindOf(box),
        name: trace.functions[boxes.fnOf(box)]?.name, label: describe.labelOf(box, 100),
        tid: boxes.threadOf(box).tid, depth: boxes.depthOf(box),
        start: boxes.starts[box], end: boxes.ends[box]})))"""
MODULES = ["boxes", "describe", "figures", "flame", "histogram", "timeline"]


def page_parts(page):
    """Its data, by name."""
    return {name: zlib.decompress(base64.b64decode(text))
            for name, text in re.findall(r'<script id="part-(\w+)"[^>]*>([^<]*)<', page)}


class PageCase(Case):
    """A subclass names the browser, which all its tests share."""

    driver = None

    @classmethod
    def setUpClass(cls):
        if not shutil.which(cls.driver.program):
            raise unittest.SkipTest(f"{cls.driver.program} is not installed")
        cls.page = cls.driver()
        cls.addClassCleanup(cls.page.close)
        cls.page.start()

    def setUp(self):
        super().setUp()
        self.page.resize(1280, 1700)
        self.page.events.clear()

    def tearDown(self):
        self.assertEqual(self.page.complaints(), [])
        self.assertEqual([address for address in self.page.fetched()
                          if not re.match(r"data:|about:|file:.*\.html(#|$)", address)], [])

    def show(self, script, *options):
        script.save(self.dir)
        return self.view(*options)

    def view(self, *options):
        self.latent("view", "-o", "page.html", *options)
        self.page.open((self.dir / "page.html").as_uri())
        return self.page

    def ask(self, expression):
        """The expression has `trace`, `state`, `update` and some modules by name."""
        imports = "".join(f"const {name} = await import('{name}');" for name in MODULES)
        return self.page.value(
            f"await (async () => {{{imports} const {{state, update}} = await import('state');"
            f"const {{trace}} = await import('trace'); return {expression}}})()")

    def state(self, *keys):
        return [self.ask("state")[key] for key in keys]

    def drawn(self):
        return self.ask(DRAWN)

    def all_drawn(self):
        """Scrolls through the whole timeline. Each `y` is from the top of the first lane."""
        found, top = {}, 0
        while True:
            top, height, boxes = self.ask(
                f"update({{top: {top}}}, 'move') ?? "
                f"[timeline.plot.top, timeline.plot.height, {DRAWN}]")
            found |= {box["box"]: {**box, "y": box["y"] + top} for box in boxes}
            if top + height >= self.ask("timeline.plot.frame.scrollHeight"):
                return list(found.values())
            top += height

    def pixels(self, y):
        """The colours of one line of the timeline, right of the lanes' names."""
        return self.ask(
            "(({canvas}) => { const copy = new OffscreenCanvas(canvas.width, 1).getContext('2d');"
            f"copy.drawImage(canvas, 0, {-y}); return [...new Uint32Array(copy.getImageData("
            "0, 0, canvas.width, 1).data.buffer)].slice(timeline.gutter()) })(timeline.plot)")

    def replayed(self, *options):
        """(tid, depth, start, name) of each call."""
        return sorted((int(tid), int(more or 0) + len(indent) // 2, int(seconds + ns), name)
                      for seconds, ns, tid, more, indent, name
                      in OPENING.findall(self.latent("replay", "--timestamps", *options).stdout))

    def assert_drawn_as_replayed(self, start, end, *options):
        self.ask(f"update({{from: {start}, to: {end}}})")
        boxes = [box for box in self.all_drawn() if "name" in box]
        self.assertEqual(sorted((box["tid"], box["depth"], max(box["start"], start), box["name"])
                                for box in boxes),
                         self.replayed("-r", f"{start}~{end}", *options))
        left, width = self.ask("[timeline.gutter(), timeline.plot.width - timeline.gutter()]")
        lane_tops = {}
        for box in boxes:
            lane_top = box["y"] - ROW * box["depth"]
            self.assertEqual(lane_top, lane_tops.setdefault(box["tid"], lane_top))
            for x, ns in (box["x"], box["start"]), (box["x"] + box["width"], box["end"]):
                share = min(max((ns - start) / (end - start), 0), 1)
                self.assertAlmostEqual(x, left + share * width,
                                       delta=1.01 if box["alone"] else 3.01)
        return boxes

    def assert_figures_as_reported(self, report):
        """The page keeps a call's overhead in single precision."""
        shown = self.ask(
            "figures.currentSum().rows.flatMap((row, fn) => [[trace.functions[fn].name, row.calls, "
            "row.total, row.max ?? 0, row.marks.match(/\\[.*?]/g) ?? [], row.self, row.overhead]])")
        reported = [[row["name"], row["calls"], row["total_ns"], row["max_ns"],
                     ["[in forked children]"] * row["inherited"]
                     + re.findall(r"\[.*?]", row["marks"]),
                     row["self_ns"], row["overhead_ns"]] for row in report]
        self.assertEqual(len(shown), len(reported))
        for ours, theirs in zip(sorted(shown), sorted(reported)):
            self.assertEqual(ours[:5], theirs[:5])
            for at in 5, 6:
                self.assertAlmostEqual(ours[at], theirs[at], delta=theirs[6] >> 22, msg=ours)

    def on_terminal(self, width, *arguments):
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as terminal:
            self.latent(*arguments, stdout=theirs,
                        env={"COLUMNS": str(width), "NO_COLOR": "1", "LATENT_PAGER": ""})
            os.write(theirs, b"\0")
            shown = b""
            while not shown.endswith(b"\0"):
                shown += terminal.read(65536)
        os.close(theirs)
        return shown.decode().splitlines()

    def frames(self, graph):
        """The boxes of a flame graph, by their paths."""
        return {";".join(frame["path"]): frame for frame in self.ask(
            f"await import('trace').then(({{functions}}) => flame.{graph}.drawn.map("
            "({frame, x, y, width}) => { const path = [];"
            "for (let at = frame; at; at = at.parent) path.unshift(functions[at.fn].name);"
            "return {path, x, y, width, total: frame.total, calls: frame.calls} }))")}

    def table(self):
        return {cells[0]: cells[1:] for cells in self.page.value(
            "[...document.querySelectorAll('#functions tr')]"
            ".map(row => [...row.cells].map(cell => cell.textContent))")}

    def search(self, text):
        """As if pasted."""
        self.page.value(f"(e => (e.focus(), e.select(), document.execCommand('insertText', false, "
                        f"{text!r})))(document.querySelector('#search'))")
        return self.page.texts(NAMES)

    def click_box(self, label):
        box = next(box for box in self.drawn() if label in box["label"])
        self.page.click("#timeline", box["x"] + box["width"] / 2, box["y"] + ROW / 2)
