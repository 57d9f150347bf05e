"""What it costs to leave latent on a busy Redis, and whether it explains the slow commands."""

import csv
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from harness import Bench, Failure, Sample, Word

REQUESTS = 400_000
ENDLESS = 10**9
KEYS = 1_000_000
ROUNDS = 7
SETTLING_SECONDS = 1
WINDOW_SECONDS = 0.6
# What the snapshot of each slow command must name.
SLOW = {"KEYS *none*": "keysCommand", "DEL large": "delCommand|delGenericCommand",
        "BGSAVE": "redisFork|rdbSaveBackground"}
FILL_SET = "for i = 1, 1000000 do redis.call('SADD', 'large', 'member' .. i) end"
UPROBES = ("uprobe:{0}:call {{ @start[tid] = nsecs }} "
           "uretprobe:{0}:call /@start[tid]/ {{ @ns = hist(nsecs - @start[tid]) }}")


def build_redis(bench: Bench) -> Path:
    folder = bench.dir / "redis"
    program = folder / "src" / "redis-server"
    if not program.exists():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(bench.debian_source("redis"), folder, symlinks=True)
        bench.call("make", f"-j{os.cpu_count()}", f"CC={bench.latent} cc gcc", "redis-server",
                   cwd=folder)
    return program


@contextmanager
def running(bench: Bench, *command: Word,
            settling: float = SETTLING_SECONDS) -> Iterator["subprocess.Popen[bytes]"]:
    with open(bench.dir / f"{Path(str(command[0])).name}.log", "w") as log:
        child = subprocess.Popen([str(word) for word in command], cwd=bench.dir,
                                 stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        time.sleep(settling)
        yield child
    finally:
        child.send_signal(signal.SIGINT)
        child.wait()


def cpu_ns(pid: int) -> int:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


class Redis:
    def __init__(self, bench: Bench, pid: int, port: int) -> None:
        self.bench, self.pid, self.port = bench, pid, port
        self.untraced: list[float] = []
        self.first_second: dict[str, list[float]] = {}
        self.reckoned: dict[str, list[float]] = {}
        self.tracer_share: dict[str, list[float]] = {}

    def ask(self, *words: Word) -> str:
        return self.bench.call("redis-cli", "-p", self.port, *words).stdout

    def gets(self, requests: int) -> list[Word]:
        return ["redis-benchmark", "-p", self.port, "-t", "get", "-P", 16, "-r", KEYS, "-n",
                requests, "--csv"]

    def watch(self, seconds: float) -> float:
        """The server's nanoseconds of CPU time for each request of a load that is running."""
        def totals() -> list[int]:
            served = self.ask("INFO", "stats").split("total_commands_processed:")[1].split()[0]
            return [cpu_ns(self.pid), int(served)]

        before = totals()
        time.sleep(seconds)
        ns, requests = (now - then for now, then in zip(totals(), before))
        return ns / requests

    def is_attached(self) -> bool:
        return "/memfd:latent " in Path(f"/proc/{self.pid}/maps").read_text()

    def measure_cpu(self, name: str, tracer: Sequence[Word]) -> float:
        """Against the moments before and after, of one load. Separate loads differ by a tenth."""
        with running(self.bench, *self.gets(ENDLESS), settling=0.3):
            before = self.watch(WINDOW_SECONDS)
            with running(self.bench, *tracer, settling=0) as child:
                while (tracer[0] == self.bench.latent and not self.is_attached()
                       and child.poll() is None):
                    time.sleep(0.002)
                self.first_second.setdefault(name, []).append(self.watch(1) / before)
                own, start = cpu_ns(child.pid), time.monotonic_ns()
                traced = self.watch(WINDOW_SECONDS)
                self.check_running(name, child)
                self.tracer_share.setdefault(name, []).append(
                    100 * (cpu_ns(child.pid) - own) / (time.monotonic_ns() - start))
            after = self.watch(WINDOW_SECONDS)
        log = (self.bench.dir / f"{Path(str(tracer[0])).name}.log").read_text()
        for percent in re.findall(r"recording added about ([\d.]+)%", log):
            self.reckoned.setdefault(name, []).append(1 + float(percent) / 100)
        self.untraced += [before, after]
        return 2 * traced / (before + after)

    def measure_p99(self, name: str, tracer: Sequence[Word]) -> float:
        """In milliseconds, once the tracer has met the load."""
        with ExitStack() as tracing:
            with running(self.bench, *self.gets(ENDLESS), settling=0.1):
                child = tracing.enter_context(running(self.bench, *tracer))
            row, = csv.DictReader(self.bench.call(*self.gets(REQUESTS)).stdout.splitlines())
            self.check_running(name, child)
        return float(row["p99_latency_ms"])

    def check_running(self, name: str, child: "subprocess.Popen[bytes]") -> None:
        if child.poll() is not None:
            raise Failure(f"{name} ended early; see its log in {self.bench.dir}")


def can_probe(bench: Bench, script: str, pid: int) -> bool:
    return bool(shutil.which("bpftrace")) and "@ns" in bench.call(
        "bpftrace", "-p", pid, "-e", script + " interval:ms:1 { @ns = hist(0); exit() }",
        status=None).stdout


def cost(bench: Bench, redis: Redis, program: Path) -> None:
    tracers: dict[str, list[Word]] = {
        "--snapshot-when": [bench.latent, "record", "-p", redis.pid, "--tree", "--snapshot-when",
                            "call>30ms", "-v"],
        "metrics": [bench.latent, "metrics", "-p", redis.pid, "-o", "redis.prom"],
    }
    if can_probe(bench, UPROBES.format(program), redis.pid):
        tracers["bpftrace on call alone"] = ["bpftrace", "-p", redis.pid, "-e",
                                             UPROBES.format(program)]
    # A tracer that does nothing gives the p99 to compare with, and shows the method's own error.
    tracers["no tracer"] = ["sleep", "infinity"]
    cpus, p99s = (bench.compare({name: partial(measure, name, command)
                                 for name, command in tracers.items()}, ROUNDS, warm_up=False)
                  for measure in (redis.measure_cpu, redis.measure_p99))
    bench.figure("untraced", Sample(redis.untraced), "ns/request")
    for name, command in tracers.items():
        cpu, p99 = cpus[name], p99s[name] / p99s["no tracer"]
        if command[0] != bench.latent:
            bench.figure(f"{name}: CPU / untraced", cpu, "x")
            if name != "no tracer":
                bench.figure(f"{name}: p99 / untraced", p99, "x")
            continue
        bench.target(f"{name}: CPU / untraced", cpu, at_most=1.05)
        if name in redis.reckoned:
            bench.figure(f"{name}: the same as latent reckons it, with the first second",
                         Sample(redis.reckoned[name]), "x")
        bench.target(f"{name}: p99 / untraced", p99, at_most=1.1)
        bench.target(f"{name}: CPU / untraced, in the first second",
                     Sample(redis.first_second[name]), at_most=1.25)
        bench.target(f"{name}: latent's own CPU", Sample(redis.tracer_share[name]), "% of a core",
                     at_most=5)


def explained(bench: Bench, redis: Redis) -> int:
    """How many of the slow commands a snapshot explains. A fork takes only some milliseconds."""
    folder = bench.dir / "snapshots"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    redis.ask("EVAL", FILL_SET, 0)
    with running(bench, bench.latent, "record", "-p", redis.pid, "--tree", "--snapshot-when",
                 "call>1ms", "--snapshots", 1000, "-o", folder / "trace.latent"
                 ), running(bench, *redis.gets(ENDLESS)):
        for command in SLOW:
            redis.ask(*command.split())
            time.sleep(SETTLING_SECONDS)
    texts = [bench.call(bench.latent, "report", "-f", "call", "--explain", path).stdout
             for path in folder.glob("trace.*.latent")]
    return sum(any(re.search(names, text) for text in texts) for names in SLOW.values())


def run(bench: Bench) -> None:
    bench.need("make", "redis-benchmark", "redis-cli")
    program = build_redis(bench)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (bench.dir / "dump.rdb").unlink(missing_ok=True)
    with running(bench, program, "--bind", "127.0.0.1", "--port", port, "--save", "") as server:
        redis = Redis(bench, server.pid, port)
        # These are the keys that redis-benchmark asks for.
        bench.call("redis-benchmark", "-p", port, "-t", "set", "-P", 16, "-r", KEYS, "-n",
                   3 * KEYS)
        cost(bench, redis, program)
        bench.target("slow commands explained, of KEYS, DEL and BGSAVE", explained(bench, redis),
                     "", at_least=len(SLOW))
