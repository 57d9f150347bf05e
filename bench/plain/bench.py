"""Programs without sites: the share traced, a call's cost, attaching, and the time of analysis."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import ROOT, Bench, Failure, Sample, Skip

CALLS, PEER_CALLS = 20_000_000, 1_000_000
FUNCTIONS = 14_000
NOT_ALLOWED = 77
FOREVER = "do $$ begin loop perform 1; end loop; end $$\n"


def installed(pattern: str) -> Path:
    found = [path for path in sorted(Path("/usr").glob(pattern)) if path.is_file()]
    if not found:
        raise Skip(f"/usr/{pattern} is not installed")
    return found[-1].resolve()


def functions_of(bench: Bench, path: Path) -> Any:
    return json.loads(bench.call(bench.latent, "list", "--format", "json", path).stdout)["items"]


def shares(bench: Bench) -> None:
    for pattern in ("bin/git", "lib/*/libsqlite3.so.0", "bin/python3", "bin/cmake",
                    "lib/postgresql/*/bin/postgres"):
        path = installed(pattern)
        states = [row["state"] for row in functions_of(bench, path)]
        bench.target(f"functions traced: {Path(pattern).name}",
                     100 * states.count("off") / len(states), "%", at_least=99)
    python = installed("bin/python3")
    said = bench.call("uftrace", "record", "-v", "-P", ".", "--no-libcall", python, "-V",
                      status=None).stderr
    patched = re.search(r"patched: +(\d+)", said)
    if patched:
        bench.figure("functions traced: python3, by uftrace",
                     100 * int(patched[1]) / len(functions_of(bench, python)), "%")


def call_cost(bench: Bench) -> None:
    source = bench.source / "calls.c"
    plain, sites = bench.cc("plain", source), bench.cc("sites", source, sites=True)
    step = next(row["address"] for row in functions_of(bench, plain) if row["name"] == "step")
    probed = [bench.cc("uprobe", bench.source / "uprobe.c"), step, plain, PEER_CALLS]

    def uftrace() -> float:
        result = bench.call("uftrace", "record", "-P", "step", "--no-libcall", plain, PEER_CALLS)
        shutil.rmtree(bench.dir / "uftrace.data")
        return float(result.stdout)

    rivals = {
        "a site": bench.printed(bench.latent, "record", "-P", "step", sites, CALLS),
        "a moved entry": bench.printed(bench.latent, "record", "-P", "step", plain, CALLS),
        "uftrace -P": uftrace,
    }
    if subprocess.run([*map(str, probed)], capture_output=True).returncode != NOT_ALLOWED:
        rivals["a uprobe and its return probe"] = bench.printed(*map(str, probed))
    ns = bench.compare(rivals)
    for name, sample in ns.items():
        bench.figure(f"a call: {name}", sample, "ns/call")
    bench.target("a moved entry / a site", ns["a moved entry"] / ns["a site"], at_most=1.1)
    if len(ns) > 3:
        bench.target("a moved entry / uprobes",
                     ns["a moved entry"] / ns["a uprobe and its return probe"], at_most=0.1)


def first_event_ms(bench: Bench, pid: int, pattern: str, cached: bool) -> float:
    cache = bench.dir / "cache"
    if not cached:
        shutil.rmtree(cache, ignore_errors=True)
    start = time.monotonic_ns()
    bench.call(bench.latent, "record", "-p", pid, "-P", pattern, "--duration", "10ms",
               env={"XDG_CACHE_HOME": str(cache)})
    info = json.loads(bench.call(bench.latent, "info", "--format", "json").stdout)
    return float(info["first_ns"] - start) / 1e6


def attach_to_postgres(bench: Bench) -> None:
    postgres = installed("lib/postgresql/*/bin/postgres")
    user = None if os.getuid() else "nobody"
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        if subprocess.run([postgres.with_name("initdb"), "--no-sync", "data"], cwd=folder,
                          user=user, capture_output=True).returncode:
            raise Failure("initdb failed")
        with subprocess.Popen([postgres, "--single", "-D", "data", "postgres"], cwd=folder,
                              user=user, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                              text=True) as server:
            print(FOREVER, file=server.stdin, flush=True)
            time.sleep(1)
            try:
                for name, pattern, cached, bound in (
                        ("every function", "*", False, 1000),
                        ("every function, from the cache", "*", True, 100),
                        ("a few functions", "ExecResult*,SPI_exec*", False, 100),
                        ("a few functions, from the cache", "ExecResult*,SPI_exec*", True, 100)):
                    times = [first_event_ms(bench, server.pid, pattern, cached) for _ in range(7)]
                    bench.target(f"PostgreSQL, attach to first event: {name}", Sample(times), "ms",
                                 at_most=bound)
            finally:
                server.kill()


def pause_ms(bench: Bench, program: Path) -> float:
    done = bench.dir / "done"
    done.unlink(missing_ok=True)
    with subprocess.Popen([program, "spin", done], stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout
        child.stdout.readline()
        try:
            bench.call(bench.latent, "record", "-p", child.pid, "--duration", "10ms")
        finally:
            done.touch()
        return float(child.stdout.readline()) * 1e3


def pauses(bench: Bench) -> None:
    """The functions are as far apart as PostgreSQL's, since the pages are what takes time."""
    source = bench.dir / "functions.c"
    if not source.exists():
        source.write_text("".join(f"long f{i}(long x) {{ return x * {i}; }}\n"
                                  for i in range(FUNCTIONS)))
    program = bench.cc("many", "-O0", "-falign-functions=512", ROOT / "bench/attach/many.c", source)
    bench.target("14,000 functions: longest pause",
                 Sample([pause_ms(bench, program) for _ in range(11)]), "ms", at_most=5)


def analysis(bench: Bench) -> None:
    def ms_per_megabyte(path: Path) -> float:
        shutil.rmtree(bench.dir / "cache", ignore_errors=True)
        done = bench.call(bench.latent, "check", path,
                          env={"XDG_CACHE_HOME": str(bench.dir / "cache")})
        return done.seconds * 1e3 / (path.stat().st_size / 1e6)

    small, large = installed("bin/cmake"), installed("lib/*/libLLVM*.so.*")
    ms = bench.compare({"cmake": lambda: ms_per_megabyte(small),
                        "LLVM": lambda: ms_per_megabyte(large)}, rounds=3)
    for name, sample in ms.items():
        bench.figure(f"analysis: {name}", sample, "ms/MB")
    bench.target("analysis of a megabyte: LLVM / cmake", ms["LLVM"] / ms["cmake"], at_most=1.5)


def run(bench: Bench) -> None:
    bench.need("uftrace")
    for part in (shares, call_cost, attach_to_postgres, pauses, analysis):
        part(bench)
