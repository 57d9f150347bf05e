"""How fast the page of a Duktape trace with 5 M calls opens and redraws, in both browsers.

They run headless and without a GPU. Opening lasts from asking for the file to the first frame. A
redraw is the slowest of a zoom from the whole trace to a microsecond, with a search marking calls,
up to reading its pixels back.
"""

import csv
import sys
import time
from pathlib import Path

from harness import ROOT, Bench, Failure, Sample, Skip

sys.path.append(str(ROOT / "tests" / "readers"))
from browser import Browser, Chromium, Firefox  # noqa: E402

DUKTAPE = Path("/usr/share/duktape")
PROGRAMS = ROOT / "tests" / "programs"
CALLS = 5_000_000
ROUNDS = 5

REDRAW = """await (async () => {
    const {LAST_NS, update} = await import('state'), {plot} = await import('timeline');
    const copy = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
    let slowest = 0;

    update({search: 'regexp', top: 150});
    for (let span = LAST_NS - 2; span > 1000; span /= 2) {
        await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
        const start = performance.now();

        update({from: (LAST_NS - span) / 2, to: (LAST_NS + span) / 2}, 'move');
        copy.drawImage(plot.canvas, 0, 0);
        copy.getImageData(0, 0, 1, 1);
        slowest = Math.max(slowest, performance.now() - start);
    }
    return slowest;
})()"""


def make_page(bench: Bench) -> Path:
    duk = bench.cc("duk", DUKTAPE / "duktape.c", PROGRAMS / "duk.c", "-lm", sites=True)
    rounds, calls = 10, 0
    for _ in range(2):
        rounds = rounds * (CALLS + CALLS // 20) // calls + 1 if calls else rounds
        bench.call(bench.latent, "record", duk, PROGRAMS / "work.js", str(rounds))
        rows = bench.call(bench.latent, "report", "--format", "csv").stdout.splitlines()
        calls = sum(int(row["calls"]) for row in csv.DictReader(rows))
    bench.figure("calls", calls / 1e6, "M")
    bench.figure("making the page", bench.call(bench.latent, "view").seconds, "s")
    page = bench.dir / "trace.html"
    bench.target("page", page.stat().st_size / 1e6, "MB", at_most=10)
    return page


def measure(bench: Bench, browser: Browser, page: Path) -> None:
    opening, redraw, summing = [], [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        browser.open(page.as_uri())
        browser.settle()
        opening.append(time.perf_counter() - start)
        redraw.append(browser.value(REDRAW))
        start = time.perf_counter()
        browser.value("(await import('state')).update({start: 0, end: Infinity, search: ''})")
        summing.append(time.perf_counter() - start)
    if browser.value("(await import('boxes')).tables.count") < CALLS:
        raise Failure(f"the page has fewer than {CALLS} calls")
    bench.target(f"{browser.program}: opening", Sample(opening), "s", at_most=2)
    bench.target(f"{browser.program}: redraw", Sample(redraw), "ms", at_most=50)
    bench.figure(f"{browser.program}: a range with every call", Sample(summing), "s")


def run(bench: Bench) -> None:
    bench.need(Chromium.program, Firefox.program)
    if not DUKTAPE.exists():
        raise Skip("duktape-dev is not installed")
    page = make_page(bench)
    for driver in Chromium, Firefox:
        browser = driver()
        try:
            browser.start()
            browser.resize(1920, 1080)
            measure(bench, browser, page)
        finally:
            browser.close()
