"""Files the figures of BUILD/bench.json under this CPU, and rewrites docs/performance.md.

usage: page.py [BENCH_JSON]

bench/figures has a file for each kind of CPU, with the latest run of each benchmark. In the page, a
row that starts with `| Label <!-- benchmark: figure -->` gets that figure for each CPU.
"""

import json
import re
import sys
from html import escape
from pathlib import Path
from typing import Any, Optional

from harness import ROOT

PAGE = ROOT / "docs" / "performance.md"
PLOT = ROOT / "docs" / "performance.svg"
FIGURES = ROOT / "bench" / "figures"
PLOTTED = "record"  # one benchmark, so that all bars are from the same rounds
LABELS, BARS, LINE = 250, 420, 26
ROW = r"\| [^|\n]*<!-- (\w+): ([^|\n]*) -->"
WIDE_SPREAD = 0.1

Json = dict[str, Any]


def load(path: Path) -> Json:
    return dict(json.loads(path.read_text()))


def file_run(run: Json) -> None:
    """A benchmark that failed or did not run keeps its earlier figures."""
    machine = run["machine"]
    path = FIGURES / (re.sub(r"\W+", "-", machine["kind"].lower()).strip("-") + ".json")
    cpu = load(path) if path.exists() else {"kind": machine["kind"], "benchmarks": {}}
    for name in {figure["benchmark"] for figure in run["figures"]} - set(run["failed"]):
        cpu["benchmarks"][name] = {
            "commit": run["commit"], "date": run["date"], "cores": machine["cores"],
            "figures": {figure["name"]: {key: round(value, 6) if type(value) is float else value
                                         for key, value in figure.items() if value is not None
                                         and key not in ("benchmark", "name", "met")}
                        for figure in run["figures"] if figure["benchmark"] == name}}
    cpu["benchmarks"] = dict(sorted(cpu["benchmarks"].items()))
    # A line for each figure.
    text = re.sub(r'\{\s+"value"[^{}]*\}', lambda match: " ".join(match[0].split()),
                  json.dumps(cpu, indent=1))
    path.write_text(text + "\n")


def amount(value: float, unit: str) -> str:
    digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    unit = unit.split("/")[0] if unit.startswith("ns/") else unit
    return f"{digits}{'' if unit in ('x', '%', '') else ' '}{unit}"


def cell(figure: Optional[Json], target: Json) -> str:
    if not figure:
        return ""
    value = figure["value"]
    text = amount(value, figure["unit"])
    if not target.get("at_least", value) <= value <= target.get("at_most", value):
        text = f"**{text}**"
    return text + (f" ±{figure['spread']:.0%}" if figure.get("spread", 0) >= WIDE_SPREAD else "")


def find(cpu: Json, row: re.Match[str]) -> Optional[Json]:
    figure: Optional[Json] = cpu["benchmarks"].get(row[1], {}).get("figures", {}).get(row[2])
    return figure


def table_row(cpus: list[Json], row: re.Match[str]) -> list[str]:
    """The target is the one that the figure was last held to."""
    runs = sorted((cpu for cpu in cpus if find(cpu, row)),
                  key=lambda cpu: str(cpu["benchmarks"][row[1]]["date"]))
    target = (find(runs[-1], row) if runs else None) or {}
    bounds = [f"{sign} {amount(target[key], target['unit'])}"
              for sign, key in (("≥", "at_least"), ("≤", "at_most")) if key in target]
    return [row[0][2:], *(cell(find(cpu, row), target) for cpu in cpus), ", ".join(bounds)]


def table(cpus: list[Json], old: str) -> str:
    rows = list(re.finditer(ROW, old))
    cpus = [cpu for cpu in cpus if any(find(cpu, row) for row in rows)]
    lines = [["", *(cpu["kind"] for cpu in cpus), "Target"], ["---", *["--:"] * (len(cpus) + 1)],
             *(table_row(cpus, row) for row in rows)]
    if not any(line[-1] for line in lines[2:]):
        lines = [line[:-1] for line in lines]
    return "".join("|" + "|".join(f" {text} " if text else " " for text in line) + "|\n"
                   for line in lines)


def columns(cpus: list[Json]) -> str:
    def all_of(cpu: Json, key: str) -> str:
        return ", ".join(sorted({str(run[key]) for run in cpu["benchmarks"].values()}))

    return "| Column | Cores | Measured at commit |\n|---|--:|---|\n" + "".join(
        f"| {cpu['kind']} | {all_of(cpu, 'cores')} | {all_of(cpu, 'commit')} |\n" for cpu in cpus)


def plot(run: Json) -> str:
    """A bar for each cost of a call, cheapest first."""
    costs = {figure["name"]: float(figure["value"]) for figure in run["figures"]
             if figure["benchmark"] == PLOTTED and figure["unit"] == "ns/call"
             and "threads" not in figure["name"]}
    height = LINE * (len(costs) + 2)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABELS + BARS + 70}" '
             f'height="{height}" font-family="sans-serif" font-size="14">',
             '<rect width="100%" height="100%" fill="white"/>',
             f'<text x="{LABELS}" y="20" font-weight="bold">Nanoseconds for each call, on '
             f'{escape(run["machine"]["kind"])}</text>']
    for at, (name, cost) in enumerate(sorted(costs.items(), key=lambda item: item[1])):
        y, width = LINE * (at + 2), BARS * cost / max(costs.values())
        colour = "#1f6feb" if "latent" in name else "#9aa4b0"
        parts += [f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
                  f'<rect x="{LABELS}" y="{y - 14}" width="{width:.0f}" height="18" '
                  f'fill="{colour}"/>',
                  f'<text x="{LABELS + width + 6:.0f}" y="{y}">{cost:.1f}</text>']
    return "\n".join([*parts, "</svg>", ""])


def main() -> None:
    run = load(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "build" / "bench.json")
    measured = {(figure["benchmark"], figure["name"]) for figure in run["figures"]
                if figure["benchmark"] not in run["failed"]}
    ran = {benchmark for benchmark, _ in measured}
    if ran:
        file_run(run)
    cpus = [load(path) for path in sorted(FIGURES.glob("*.json"))]
    text = re.sub(rf"(?m)^\|.*\n\| ?-.*\n(?:{ROW}.*\n)+", lambda old: table(cpus, old[0]),
                  PAGE.read_text())
    PAGE.write_text(re.sub(r"(?m)^\| Column \|.*\n(?:\|.*\n)*", lambda _: columns(cpus), text))
    if PLOTTED in ran:
        PLOT.write_text(plot(run))
    for benchmark, name in re.findall(ROW, text):
        if benchmark in ran and (benchmark, name) not in measured:
            print(f"the page asks for '{name}', which {benchmark} did not give", file=sys.stderr)


if __name__ == "__main__":
    main()
