"""Indirect branches as plain code, behind retpolines, and promoted. Learning is in every time."""

from typing import Optional

from harness import ROOT, Bench, Failure, Sample, Word
from promote.forms import build, judge

ROUNDS = 5
EXPAT_CONFIG = ["-DBYTEORDER=1234", "-DXML_NS", "-DXML_DTD", "-DXML_GE=1",
                "-DXML_CONTEXT_BYTES=1024", "-DHAVE_GETRANDOM"]


def compare(bench: Bench, name: str, programs: dict[str, Word], *arguments: Word,
            won_back: Optional[float] = None) -> None:
    if len({bench.call(program, *arguments).stdout for program in programs.values()}) != 1:
        raise Failure(f"the forms of {name} print different results")
    rivals = {form: bench.seconds(program, *arguments) for form, program in programs.items()}
    times = bench.compare(rivals, rounds=3 * ROUNDS, warm_up=False)
    judge(bench, name, {form: time.scaled(1000) for form, time in times.items()}, "ms", won_back)


def sites(bench: Bench) -> None:
    programs = build(bench, "sites", bench.source / "sites.c", f"-I{ROOT}/tests/support")
    tables: dict[str, dict[str, Sample]] = {
        form: bench.table(program, rounds=ROUNDS) for form, program in programs.items()}
    bench.target("time to adapt to a new target", tables["promoted"].pop("adaptation"), "ms",
                 at_most=10)
    for name in tables["promoted"]:
        judge(bench, name, {form: table[name] for form, table in tables.items()}, "ns",
              90 if name.startswith(("1 target", "2 targets", "5 targets")) else None)


def expat(bench: Bench) -> None:
    lib = next(bench.debian_source("expat").rglob("xmlparse.c")).parent
    (bench.dir / "expat_config.h").touch()
    sources = [lib / f"{name}.c" for name in ("xmlparse", "xmlrole", "xmltok")]
    programs = build(bench, "expat", bench.source / "parse.c", *sources, f"-I{lib}", "-I.",
                     *EXPAT_CONFIG)
    compare(bench, "expat", programs, won_back=90)


def lua(bench: Bench) -> None:
    folder = next(bench.debian_source("lua5.4").rglob("lvm.c")).parent
    sources = sorted(path for path in folder.glob("l*.c") if path.name != "luac.c")
    programs = build(bench, "lua", *sources, "-DLUA_USE_POSIX", "-lm")
    compare(bench, "Lua", programs, bench.source / "work.lua", won_back=70)


def run(bench: Bench) -> None:
    sites(bench)
    compare(bench, "virtual calls",
            build(bench, "virtual", bench.source / "virtual.cc", compiler="g++"))
    expat(bench)
    lua(bench)
