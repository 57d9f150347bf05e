"""The page of latent view, in Chromium and then in Firefox."""

import re
import shutil
import tempfile
import unittest
from pathlib import Path

import scripted
from browser import Chromium, Firefox
from harness import ROOT, Case, main
from page_case import NAMES, ROW, PageCase

PROGRAM = Path(__file__).with_name("requests.c")
CASES = ["coroutines", "fork_tree", "alternate_stack"]
LONG = ("testing::internal::TypeParameterizedTest<std::map<std::basic_string<char, "
        "std::char_traits<char> >, std::vector<long, std::allocator<long> > >, "
        "testing::internal::Types<int, long> >::Register")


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
    script.call("log", 0, 700_000)
    return script


class Recordings(Case):
    """Real traces, made once for both browsers."""

    folder = None

    @classmethod
    def get(cls, name):
        if not cls.folder:
            maker = cls()
            maker.dir = Path(tempfile.mkdtemp(prefix="latent-test-"))
            unittest.addModuleCleanup(shutil.rmtree, maker.dir)
            program = maker.build("gcc", "-g", PROGRAM)
            maker.latent("record", "-o", "large.latent", program, "20000", "1400000")
            maker.latent("view", "large.latent")
            maker.latent("record", "-o", "slow.latent", "--ring", "8M", "--snapshot-when",
                         "handle_request>99ms", "-A", "handle_request", program, "200", "1000")
            maker.latent("record", "-o", "folded.latent", "-t", "5us", program, "3000", "100000")
            for case in CASES:
                program = maker.build("gcc", *(ROOT / "tests/cases" / case).glob("*.c"),
                                      f"-I{ROOT}/tests/cases", "-lm")
                maker.latent("record", "-o", f"{case}.latent", program)
            maker.doCleanups()
            cls.folder = maker.dir
        return cls.folder / name


class Essentials:
    """What every run tries in both browsers."""

    def test_boxes_are_replays_calls_at_their_depths(self):
        forest = scripted.Forest(seed=3)
        self.show(forest.script)
        duration = self.ask("trace.duration")
        boxes = self.assert_drawn_as_replayed(0, duration)
        self.assertCountEqual([(box["tid"], box["depth"], box["start"], box["end"] - box["start"],
                                box["name"]) for box in boxes], forest.slices)
        self.assertGreater(len(self.assert_drawn_as_replayed(duration // 3, duration // 2)), 300)
        self.view("-F", "f1", "-N", "f2", "-t", "1us")
        box = self.assert_drawn_as_replayed(0, duration, "-F", "f1", "-N", "f2", "-t", "1us")[-1]
        self.assertIn(f"--call {self.ask('boxes.handleOf(%d)' % box['box'])}",
                      self.latent("replay", "--handles").stdout)

    def test_a_trace_too_large_keeps_its_slow_call_whole_and_folds_the_rest(self):
        trace = Recordings.get("large.latent")
        self.assertLess(trace.with_suffix(".html").stat().st_size, 10_000_000)
        self.page.open(trace.with_suffix(".html").as_uri())
        self.assertRegex(self.page.texts("#warnings li")[0], r"every call of \d.* folded time")
        self.assertEqual(self.ask("boxes.tables.foldedCalls + boxes.labels.reduce((sum, _, box) =>"
                                  " sum + !boxes.kindOf(box), 0)"), self.ask("trace.callCount"))

        self.search("compact")
        self.page.press("Enter")
        start, end = self.ask("[boxes.starts[state.box], boxes.ends[state.box]]")
        self.assertEqual(self.ask("boxes.parents.filter(box => box === state.box).length"), 1400000)
        start = self.ask("boxes.starts[boxes.parents.indexOf(state.box) + 700000]")
        self.assertGreater(len(self.assert_drawn_as_replayed(start, start + 20_000, trace)), 3)

        # Elsewhere every call is there if it is long enough, and lies in folded time if not.
        least = self.ask("boxes.tables.minNs")
        request = self.ask(f"boxes.boxesBetween(1, {end}, Infinity)[0] + 500")
        start, end = self.ask(f"[boxes.starts[{request}], boxes.ends[{request + 5}]]")
        self.ask(f"update({{from: {start}, to: {end}}})")
        boxes = self.drawn()
        kept = {(box["tid"], box["depth"], max(box["start"], start), box.get("name"))
                for box in boxes}
        folds = [box for box in boxes if box.get("kind") == "folded"]
        self.assertLessEqual(set(self.replayed("-r", f"{start}~{end}", "-t", least, trace)), kept)
        left_out = set(self.replayed("-r", f"{start}~{end}", trace)) - kept
        self.assertTrue(left_out)
        for _, depth, ns, _ in left_out:
            self.assertTrue(any(fold["depth"] <= depth and fold["start"] <= ns <= fold["end"]
                                for fold in folds))
        self.search(" ")
        self.ask(f"update({{start: {start}, end: {end}}})")
        self.assertIn("[folded calls]", self.table())
        self.assertRegex(" ".join(self.table()), r"walk( \[[^]]*\])* \[incomplete\]")

        self.ask("update({start: 0, end: 0})")
        self.search("seldom")
        self.page.press("Enter")
        self.assertEqual(self.page.texts("#call div")[0], "seldom")
        self.assertIn("seldom;handle_request;main", self.frames("callers"))

    def test_many_short_calls_fill_their_lane(self):
        script = scripted.Script()
        script.enter("hold_lock", 0)
        for number in range(5000):
            script.call("step", 1000 * number, 1000 * number + 900)
        script.leave(5_000_000)
        self.show(script)
        self.assertEqual(len(self.drawn()), 5001)
        colours = self.pixels(ROW + 3)
        self.assertEqual(len(set(colours)), 1)
        self.assertEqual(colours[0] >> 24, 255)
        self.assertEqual(self.pixels(2 * ROW + 9)[10], 0)

    def test_every_thread_and_level(self):
        script = scripted.Script(threads=401)
        for thread in range(401):
            script.switch(thread)
            depth = 102 if thread == 400 else 1
            for level in range(depth):
                script.enter(f"level{level}", level)
            for level in range(depth):
                script.leave(1000 + level)
        page = self.show(script)
        self.assertEqual(len(self.assert_drawn_as_replayed(0, 1101)), 400 + 102)
        self.ask("update({top: 0})")
        page.value("document.querySelector('#timeline').scrollTop = 1e6")
        page.settle()
        self.assertEqual(self.drawn()[-1]["name"], "level101")

    def test_wheel_and_keys_zoom_and_pan(self):
        page = self.show(server())
        place = page.point("#timeline", 600, 30)
        under = self.ask("timeline.timeAt(600)")
        page.wheel(place, 0, -400)
        page.settle()
        start, end = self.state("from", "to")
        self.assertLess(end - start, 750_000)
        self.assertAlmostEqual(self.ask("timeline.timeAt(600)"), under, delta=3000)
        page.wheel(place, -100, 0)
        page.settle()
        self.assertLess(self.state("from")[0], start)
        page.press("0", "w", "w", "d")
        self.assertEqual(self.state("from", "to"), [656_250, 1_031_250])
        page.press(*"w" * 20, "s")
        self.assertEqual(self.ask("state.to - state.from"), 20)

    def explanation(self):
        return self.page.texts("#explanation:not([hidden]) td:first-child")

    def test_a_snapshot_opens_on_its_call(self):
        trace = Recordings.get("slow.1.latent")
        page = self.view(trace)
        explained = self.report("-f", "handle_request", "--explain", trace)
        call = explained["slowest"][0]
        self.assertRegex(page.texts("#facts div")[-1], "^Snapshothandle_request took")
        self.assertRegex(page.texts("#call div")[0], r"^handle_request\(")
        self.assertIn(f"--call {call['handle']} ", page.texts("#replay")[0])
        start, end = self.state("from", "to")
        self.assertLess(end - start, 1.2 * call["duration_ns"])
        self.assertEqual(self.explanation(),
                         [row["name"] for row in explained["path"] + explained["differences"]])

    def test_a_snapshot_that_lost_its_calls_start(self):
        script = scripted.Script()
        script.add("snapshot", a="serve took 1.520 s in thread 100")
        script.enter("worker", 0, how="partial")
        script.enter("serve", 0, how="partial")
        script.call("step", 10, 20)
        script.leave(5000)
        script.call("serve", 6000, 7000)
        page = self.show(script)
        self.assertEqual(page.texts("#call div")[:2], ["serve", "≥ 5 µs, at 0 ns"])
        self.assertIn("lacks this call", page.texts("#explanation")[0])
        self.assertIn("worker [partial]", page.texts(NAMES))

    def test_search_goes_to_a_small_function_and_its_callers(self):
        script = scripted.named([f"big{number}" for number in range(3000)])
        for start, caller, name in (5e9, "up", "tiny1"), (6e9, "down", "tiny1"), \
                                   (7e9, "up", "tiny2"):
            script.enter(caller, start)
            script.enter(name, start + 10)
            script.call("leaf", start + 11, start + 12)
            script.leave(start + (40 if caller == "down" else 20))
            script.leave(start + 50)
        page = self.show(script)
        page.press("/", *"tiny", "Enter")
        self.assertEqual(page.texts("#call div")[:2], ["tiny1", "30 ns, at 6.00000001 s"])
        self.assertGreater({box["name"]: box["width"] for box in self.drawn()}["tiny1"], 400)
        self.assertEqual({path: frame["total"] for path, frame in self.frames("callers").items()},
                         {"tiny1": 40, "tiny1;down": 30, "tiny1;up": 10})
        self.assertEqual({path: frame["calls"] for path, frame in self.frames("callees").items()},
                         {"tiny1": 2, "tiny1;leaf": 2})
        page.press("Enter")
        self.assertEqual(page.texts("#call div")[0], "tiny2")
        self.assertRegex(page.texts("#matches")[0], "^2 of 2 functions")
        page.press("Enter", shift=True)
        page.click("#call-previous")
        self.assertEqual(page.texts("#call div")[:2], ["tiny1", "10 ns, at 5.00000001 s"])

    def test_the_address_holds_the_view(self):
        def view():
            return [self.ask("state"), self.drawn(), self.table(), page.texts("#call div"),
                    self.frames("flame"), page.value("document.querySelector('#search').value")]

        page = self.show(server())
        steps = [lambda: page.press("w"), lambda: page.click("#headings th:nth-child(2) button"),
                 lambda: self.click_box("lock"), lambda: page.press("r"),
                 lambda: page.click("#flame", 9, ROW + 9), lambda: self.search("l&#=%+")]
        views = [view()]
        for step in steps:
            step()
            views.append(view())
            self.assertNotEqual(views[-1], views[-2])
        address = page.value("location.href")
        for earlier in reversed(views[:-1]):
            page.travel(-1)
            self.assertEqual(view(), earlier)
        page.travel(3)
        self.assertEqual(view(), views[3])
        page.open(address)
        self.assertEqual(view(), views[-1])
        page.open(address.split("#")[0] + "#from=x&to=-1&top=1e99&fn=77&box=0.5&sort=no&flame=9.z")
        self.assertEqual(page.texts(NAMES)[-1], "main")
        self.assertEqual(self.state("fn", "box"), [-1, -1])

    def test_any_width_and_a_screenshot_of_the_whole_page(self):
        page = self.show(server())
        page.click("#functions tr:nth-child(4)")
        for width in 80, 30, 1, 700:
            page.resize(width, 500)
            page.settle()
            self.assertEqual(self.ask("histogram.bars.length"), 2)
        picture = page.screenshot()
        self.assertGreater(int.from_bytes(picture[20:24], "big"), 1500)


class Details:
    """soak_page.py tries these in Firefox."""

    def test_an_event_or_a_match_stands_out_among_short_calls(self):
        script = scripted.Script()
        for number in range(5000):
            script.call("rare" if number == 1234 else "step", 1000 * number, 1000 * number + 900)
            if number == 3333:
                script.add("lost", 7, scripted.ORIGIN + 1000 * number + 950)
        self.show(script)
        self.search("rare")
        self.assertEqual([label for label in self.ask(
            "timeline.drawn.map(({box}) => describe.labelOf(box, 99))") if label != "step"],
            ["rare", "7 events lost"])

    def test_going_to_a_call_fits_the_lanes_to_it(self):
        script = server()
        script.switch(0)
        for level in range(50):
            script.enter("deep", 2_000_000 + level)
        page = self.show(script)
        self.assertNotIn("log", [box["name"] for box in self.drawn()])
        self.search("lock")
        page.press("Enter")
        self.assertIn("log", [box["name"] for box in self.drawn()])

    def test_values_events_and_waits_are_in_place(self):
        script = scripted.everything()
        script.off_cpu(50, 80, preempted=True)
        page = self.show(script)
        self.assertLessEqual({
            ('open(path="a \\"b\\"", mode=-2, ratio=1.5, create=true) = 3', 1, 100, 300),
            ('db:query(id=7, text="select")', 2, 1100, 1100), ("mark: half way", 2, 1200, 1200),
            ("off the CPU: waiting", 3, 3000, 8000), ("42 events lost", 0, 14500, 14500),
            ("setjmp", 2, 1300, 1300), ("step", 1, 11200, 11300),
            ("off the CPU: preempted", 0, 50, 80),
        }, {(box["label"], box["depth"], box["start"], box["end"]) for box in self.all_drawn()})
        self.assertIn("42", " ".join(page.texts("#warnings li")))
        for box in range(self.ask("boxes.tables.count")):
            text = self.ask(f"update({{box: {box}, fn: boxes.fnOf({box})}}, 'step') ?? "
                            "document.body.innerText")
            self.assertNotRegex(text, "NaN|undefined|null")

    def test_a_range_recomputes_the_table_and_the_flame_graph(self):
        page = self.show(scripted.Forest(seed=5).script)
        page.drag(page.point("#timeline", 300, 30), page.point("#timeline", 500, 30))
        start, end = self.state("start", "end")
        self.assertAlmostEqual(end, self.ask("timeline.timeAt(500)"), delta=(end - start) / 100)
        report = self.report("-r", f"{start}~{end}")["functions"]
        self.assert_figures_as_reported(report)
        self.assertEqual({name.split()[0]: cells[0] for name, cells in self.table().items()},
                         {row["name"]: f"{row['calls']:,}" for row in report})
        stacks = [line.split() for line in self.latent(
            "export", "--format", "folded", "-r", f"{start}~{end}").stdout.splitlines()]
        frames = self.frames("flame")
        self.assertGreater(len(frames), 50)
        for path, frame in frames.items():
            self.assertEqual(frame["total"], sum(int(ns) for stack, ns in stacks
                                                 if f"all;{stack};".startswith(f"{path};")))

    def test_a_range_of_everything_has_the_figures_of_real_programs(self):
        for case in CASES:
            with self.subTest(case):
                trace = Recordings.get(f"{case}.latent")
                self.view(trace)
                report, whole = self.report(trace)["functions"], self.frames("flame")
                self.assertTrue(any(row["overhead_ns"] for row in report))
                self.assert_figures_as_reported(report)
                self.page.press("r")
                self.assert_figures_as_reported(report)
                for path, frame in self.frames("flame").items():
                    if path.count(";") < 2:
                        self.assertEqual(frame["total"], whole[path]["total"], path)

    def test_calls_that_were_folded_while_recording_are_folded_time(self):
        trace = Recordings.get("folded.latent")
        self.view(trace)
        whole = self.frames("flame")
        self.assertRegex(self.page.texts("#warnings li")[0], "-t 5us. Shorter calls count")
        self.assertEqual({box.get("kind") for box in self.drawn()}, {None, "folded"})
        self.page.press("r")
        calls = {name: int(cells[0].replace(",", "")) for name, cells in self.table().items()}
        self.assertGreater(calls["[folded calls]"], 100_000)
        self.assertEqual(sum(calls.values()), sum(self.calls(trace).values()))
        for path in "all", "all;main;handle_request;compact":
            self.assertAlmostEqual(self.frames("flame")[path]["total"], whole[path]["total"],
                                   delta=10)

    def test_a_page_of_a_time_range_opens_on_it(self):
        page = self.show(server(), "-r", "602us~700us")
        self.assertEqual(self.state("from", "to"), [602_000, 700_000])
        self.click_box("serve")
        self.assertEqual(page.texts("#replay"), [""])
        self.click_box("lock")
        self.assertIn("lock()", self.latent(*page.texts("#replay")[0].split()[1:]).stdout)

    def test_a_parked_coroutine_gains_no_self_time_in_a_range(self):
        script = scripted.Script()
        script.switch(0, script.new_stack(scripted.COROUTINE))
        script.enter("task", 0)
        script.add("suspended", scripted.ORIGIN + 1000, scripted.ORIGIN + 9000)
        script.call("step", 9000, 9500)
        script.leave(10000)
        self.show(script).press("r")
        self.assertEqual(self.table()["task"][:3], ["1", "10 µs", "1.5 µs"])
        self.assertEqual([(box["start"], box["end"]) for box in self.drawn()
                          if box["label"] == "suspended"], [(1000, 9000)])

    def test_from_a_function_to_its_slowest_call_and_its_page(self):
        page = self.show(server())
        page.click("#functions tr:nth-child(4)")
        self.assertEqual(page.texts("#slowest button")[:2], ["510 µs", "10 µs"])
        self.assertEqual(self.ask("histogram.bars.map(bar => bar.count)"), [99, 1])
        page.click("#slowest button")
        self.assertEqual(self.state("from", "to"), [574_500, 1_135_500])
        command = page.texts("#replay")[0].split()[1:]
        self.assertEqual(re.findall(r"(\w+)\(\)", self.latent(*command).stdout),
                         ["serve", "parse", "lock"])
        self.click_box("lock")
        self.assertEqual(page.texts("#detail-name"), ["lock"])

        self.view(*command[1:])
        self.assertEqual(page.texts("#call div")[:2], ["serve", "510 µs, at 600 µs"])
        self.assertEqual(page.texts("#explanation td")[:6],
                         ["lock", "500 µs", "lock", "+500 µs", "1", "0"])
        self.assertEqual(page.texts("#explanation td")[-3:], ["log", "100 µs", "101"])
        page.click("#explanation button")
        self.assertEqual(page.texts("#call div")[0], "lock")

    def test_table_sorts_and_search_narrows(self):
        page = self.show(server())
        self.assertEqual(self.table()["parse"][:3], ["100", "700 µs", "700 µs"])
        page.click("#headings th:nth-child(6) button")
        self.assertEqual(page.texts(NAMES), ["main", "log", "lock", "serve", "parse"])
        page.click("#headings th:nth-child(6) button")
        self.assertEqual(page.texts(NAMES), ["parse", "serve", "lock", "log", "main"])
        self.assertEqual(self.search("LO"), ["lock", "log"])
        self.assertRegex(page.texts("#matches")[0], "2 functions, 54.5% of the time$")

    def test_a_row_says_what_it_lacks_and_what_recording_cost(self):
        page = self.show(scripted.everything())
        self.assertIn("main [partial] [events lost]", page.texts(NAMES))
        self.assertEqual(self.table()["serve [1 unfinished] [events lost]"][3:], ["–"] * 3)
        self.assertNotIn("Overhead", page.texts("#headings th"))
        self.view(Recordings.get("folded.latent"))
        self.assertIn("Overhead", page.texts("#headings th"))
        self.assertIn("Recording cost", page.texts("#facts dt"))

    def test_flame_graph_zooms(self):
        page = self.show(server())
        full, lock = (self.frames("flame")[path] for path in ("all", "all;main;serve;lock"))
        self.assertAlmostEqual(lock["width"], full["width"] * 500 / 2200)
        page.click("#flame", lock["x"] + 9, lock["y"] + 9)
        self.assertEqual(page.texts("#tooltip div")[:2], ["lock", "500 µs in total, 22.7% of all"])
        self.assertEqual(self.frames("flame")["all;main;serve;lock"]["width"], full["width"])
        self.assertEqual(page.texts("#detail-name"), ["lock"])
        page.click("#flame-reset")
        self.assertEqual(self.frames("flame")["all;main;serve;lock"], lock)

    def test_names_are_shortened_told_apart_and_found(self):
        script = scripted.named([LONG, "first", "second"])
        script.add("function", script.edge("first") + 1, 1, 30, a="put", b="prog.c")
        script.add("function", script.edge("second") + 1, 1, 40, a="put", b="prog.c")
        script.enter(LONG, 9000)
        script.call("leaf", 9001, 9002)
        page = self.show(script)
        names = page.texts(NAMES)
        self.assertLessEqual({"put (prog.c:30)", "put (prog.c:40)"}, set(names))
        short = next(name for name in names if "Register" in name)
        self.assertRegex(short, r"^.{9,60}::Register \[1 unfinished\]$")
        self.assertEqual(page.value(
            "await Promise.all([import('names'), import('trace')]).then(([n, t]) => "
            "[8, 20, 32].map(room => "
            "n.fitName(t.functions.findIndex(fn => fn.name.length > 99), room)))"),
            ["Register", "…Register", "testing::...izedTest<>::Register"])
        for width in 60, 100, 140, 400:
            row = next(line for line in self.on_terminal(width, "report") if "Register" in line)
            self.assertEqual(self.search(row.split("  ")[-1]), [short])
        self.assertEqual(self.search("TypeParameterizedTest::Register"), [short])
        self.assertEqual(self.search("put (prog.c:40)"), ["put (prog.c:40)"])

    def test_a_shortened_lambda_is_found(self):
        lambdas = [f"server::Session::start::{{lambda()#{number}}}::operator()::Waiter::await_more"
                   for number in (1, 2)]
        page = self.show(scripted.named(lambdas))
        found = []
        for line in self.on_terminal(100, "report"):
            if "await_more" in line:
                self.assertRegex(line, "#[0-9a-f]{4}$")
                self.assertEqual(len(self.search(line.split("  ")[-1])), 1)
                page.press("Enter")
                found += page.texts("#detail-name")
        self.assertCountEqual(found, lambdas)

    def test_names_stay_text(self):
        page = self.show(scripted.named(scripted.AWKWARD))
        self.assertCountEqual(page.texts(NAMES), ["main", *scripted.AWKWARD])
        for name in scripted.AWKWARD:
            self.assertIn(name, self.search(name))
            page.press("Enter")
            self.assertEqual(page.texts("#detail-name"), [name])
        self.assertEqual(page.value("document.images.length"), 0)

    def test_the_keyboard_alone(self):
        def tab_to(name):
            for _ in range(30):
                page.press("Tab")
                if page.value("document.activeElement.id") == name:
                    return
            self.fail(f"Tab does not reach {name}")

        page = self.show(server())
        tab_to("timeline")
        page.press("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowDown", "Enter")
        self.assertEqual(page.texts("#call div")[:2], ["parse", "7 µs, at 21 µs"])
        page.press("n", "ArrowUp")
        self.assertEqual(page.texts("#call div")[:2], ["serve", "10 µs, at 30 µs"])
        page.press("ArrowDown", shift=True)
        self.assertEqual(page.texts("#call div")[0], "log")
        tab_to("table")
        page.press("ArrowDown", "ArrowDown")
        self.assertEqual(page.texts("#detail-name"), ["lock"])
        tab_to("flame")
        page.press("ArrowDown", "ArrowRight", "Enter")
        self.assertEqual(list(self.frames("flame")), ["all", "all;log"])
        page.press("Escape")
        self.assertEqual(self.state("from", "to", "flame"), [0, 1_500_000, ""])

    def test_an_empty_trace_says_so(self):
        page = self.show(scripted.Script())
        page.click("#timeline")
        page.press("ArrowDown", "w", "r", "n", "f", "/", "x", "Enter")
        self.assertIn("no calls", " ".join(page.texts("#warnings li")))

    def test_a_deep_trace_opens(self):
        page = self.show(scripted.recursion(20000))
        self.assertIn("20,000", page.texts("#facts dd"))
        self.ask("update({top: 1e9, start: 1, end: 40000})")
        self.assertEqual(self.drawn()[-1]["depth"], 19999)
        self.assertEqual(self.frames("flame")["all;pong;ping"]["total"], 39998)


class InChromium(Essentials, Details, PageCase):
    driver = Chromium


class InFirefox(Essentials, PageCase):
    driver = Firefox


if __name__ == "__main__":
    main()
