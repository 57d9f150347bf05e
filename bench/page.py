"""Writes the figures of BUILD/bench.json into docs/performance.md, and draws its plot.

usage: page.py [BENCH_JSON]
"""

import json
import re
import sys
from html import escape
from pathlib import Path

from harness import ROOT, Figure
from run import row

PAGE = ROOT / "docs" / "performance.md"
PLOT = ROOT / "docs" / "performance.svg"
PLOTTED = "record"  # one benchmark, so that all bars are from the same rounds
LABELS, BARS, LINE = 250, 420, 26


def table(figures: list[Figure]) -> str:
    lines = ["| Figure | Median | Spread | Target |", "|---|--:|--:|---|"]
    for figure in figures:
        _, name, value, unit, spread, bounds, verdict = row(figure)
        target = f"{bounds}: {'**missed**' if figure.met is False else verdict}" if bounds else ""
        lines.append(f"| {name} | {value} {unit} | {spread} | {target} |")
    return "\n".join(lines)


def plot(figures: list[Figure]) -> str:
    """A bar for each cost of a call, cheapest first."""
    costs = {figure.name: figure.value for figure in figures
             if figure.benchmark == PLOTTED and figure.unit == "ns/call"
             and "threads" not in figure.name}
    height = LINE * (len(costs) + 2)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABELS + BARS + 70}" '
             f'height="{height}" font-family="sans-serif" font-size="14">',
             '<rect width="100%" height="100%" fill="white"/>',
             f'<text x="{LABELS}" y="20" font-weight="bold">Nanoseconds for each call</text>']
    for at, (name, cost) in enumerate(sorted(costs.items(), key=lambda item: item[1])):
        y, width = LINE * (at + 2), BARS * cost / max(costs.values())
        colour = "#1f6feb" if "latent" in name else "#9aa4b0"
        parts += [f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
                  f'<rect x="{LABELS}" y="{y - 14}" width="{width:.0f}" height="18" '
                  f'fill="{colour}"/>',
                  f'<text x="{LABELS + width + 6:.0f}" y="{y}">{cost:.1f}</text>']
    return "\n".join([*parts, "</svg>", ""])


def main() -> None:
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "build" / "bench.json"
    figures = [Figure(**{key: value for key, value in figure.items() if key != "met"})
               for figure in json.loads(path.read_text())["figures"]]

    def fill(match: re.Match[str]) -> str:
        own = [figure for figure in figures if figure.benchmark == match[1]]
        return f"<!-- {match[1]} -->\n{table(own)}\n<!-- end -->" if own else match[0]

    PAGE.write_text(re.sub(r"<!-- (\w+) -->\n.*?<!-- end -->", fill, PAGE.read_text(), flags=re.S))
    if any(figure.benchmark == PLOTTED for figure in figures):
        PLOT.write_text(plot(figures))


if __name__ == "__main__":
    main()
