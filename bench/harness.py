"""What a benchmark is given: ways to build, to measure, and to record figures and targets.

A benchmark is bench/NAME/bench.py with `def run(bench: Bench) -> None`. A target compares figures
of the same run, so it means the same on a fast machine and on a slow one.
"""

import hashlib
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Union

ROOT = Path(__file__).resolve().parents[1]
CLANG = "clang-19" if shutil.which("clang-19") else "clang"

Word = Union[str, int, Path]


class Skip(Exception):
    """The benchmark cannot run on this machine; the message says why."""


class Failure(Exception):
    """A command failed or gave a wrong result."""


@dataclass(frozen=True)
class Sample:
    """Repeated measurements of one thing."""

    values: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def spread(self) -> float:
        """The median distance from the median, as a fraction of it."""
        middle = self.median
        distance = statistics.median(abs(value - middle) for value in self.values)
        return distance / abs(middle) if middle else 0.0

    def scaled(self, factor: float) -> "Sample":
        return Sample([value * factor for value in self.values])

    def __truediv__(self, other: "Sample") -> "Sample":
        """Round by round, so that the machine's drift cancels."""
        return Sample([a / b for a, b in zip(self.values, other.values)])

    def __sub__(self, other: "Sample") -> "Sample":
        return Sample([a - b for a, b in zip(self.values, other.values)])


@dataclass(frozen=True)
class Result:
    """A finished command. The memory is its largest process's, and the CPU time all of theirs."""

    stdout: str
    stderr: str
    seconds: float
    peak_bytes: int
    cpu_seconds: float


@dataclass(frozen=True)
class Figure:
    """A row of the table. It is a target if it has a bound."""

    benchmark: str
    name: str
    value: float
    unit: str
    spread: Optional[float]
    at_most: Optional[float] = None
    at_least: Optional[float] = None

    @property
    def met(self) -> Optional[bool]:
        if self.at_most is None and self.at_least is None:
            return None
        return ((self.at_most is None or self.value <= self.at_most)
                and (self.at_least is None or self.value >= self.at_least))


class Bench:
    """One benchmark's view of the tree. Commands run in `dir`, which is build/bench/NAME."""

    def __init__(self, name: str, build: Path) -> None:
        self.name = name
        self.source = ROOT / "bench" / name
        self.build = build.resolve()
        self.latent = self.build / "latent"
        self.dir = self.build / "bench" / name
        self.dir.mkdir(parents=True, exist_ok=True)
        self.figures: list[Figure] = []

    def need(self, *programs: str) -> None:
        for program in programs:
            if not shutil.which(program):
                raise Skip(f"{program} is not installed")

    def call(self, *command: Word, env: Optional[Mapping[str, str]] = None,
             cwd: Optional[Path] = None, status: Optional[int] = 0) -> Result:
        """Runs a command and checks its exit status, unless that is None."""
        words = [str(word) for word in command]
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            start = time.perf_counter()
            child = subprocess.Popen(words, cwd=cwd or self.dir, env={**os.environ, **(env or {})},
                                     stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            _, wait_status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(wait_status)
            out.seek(0)
            err.seek(0)
            result = Result(out.read().decode(errors="replace"),
                            err.read().decode(errors="replace"), seconds, usage.ru_maxrss * 1024,
                            usage.ru_utime + usage.ru_stime)
        if status is not None and child.returncode != status:
            raise Failure(f"{' '.join(words)} exited with {child.returncode}\n"
                          f"{result.stderr[-2000:]}")
        return result

    def cc(self, out: str, *arguments: Word, compiler: str = "gcc", sites: bool = False,
           library: bool = False, promote: bool = False) -> Path:
        """Builds `out` with -O2, unless it is up to date, and returns its path.

        `sites` builds through `latent cc`; `library` adds latent's headers and liblatent.so.
        `promote` builds through `latent cc --promote`.
        """
        self.need(compiler)
        sites = sites or promote
        command: list[Word] = [self.latent, "cc"] if sites else []
        command += ["--promote"] if promote else []
        command += [compiler, "-O2", "-pthread", "-D_GNU_SOURCE", *arguments, "-o", out]
        inputs = [self.dir / str(word) for word in command[:-1]]
        inputs += [*self.source.glob("*.h"), *self.source.parent.glob("*.h")]
        if library:
            command += [f"-I{ROOT / 'include'}", f"-L{self.build}", "-llatent",
                        f"-Wl,-rpath,{self.build}"]
        if library or sites:
            inputs += (ROOT / "include").rglob("*.h")

        times = sorted((str(path), path.stat().st_mtime_ns) for path in inputs
                       if os.path.isfile(path))
        digest = hashlib.sha256(repr((command, times)).encode()).hexdigest()
        stamp = self.dir / f"{out}.stamp"
        if not ((self.dir / out).exists() and stamp.exists() and stamp.read_text() == digest):
            stamp.unlink(missing_ok=True)
            self.call(*command)
            stamp.write_text(digest)
        return self.dir / out

    def debian_source(self, package: str) -> Path:
        """The unpacked upstream source of a Debian package. It is shared: build elsewhere."""
        try:
            return Path(self.call(ROOT / "scripts" / "debian-source", package).stdout.strip())
        except Failure as failure:
            raise Skip(f"no source of {package}: {failure}") from failure

    def seconds(self, *command: Word,
                env: Optional[Mapping[str, str]] = None) -> Callable[[], float]:
        """For compare(): the wall time of a command."""
        return lambda: self.call(*command, env=env).seconds

    def printed(self, *command: Word,
                env: Optional[Mapping[str, str]] = None) -> Callable[[], float]:
        """For compare(): the number that a command prints last."""
        return lambda: float(self.call(*command, env=env).stdout.split()[-1])

    def compare(self, rivals: Mapping[str, Callable[[], float]], rounds: int = 7,
                warm_up: bool = True) -> dict[str, Sample]:
        """Measures each rival once a round, starting each round with another."""
        names = list(rivals)
        values: dict[str, list[float]] = {name: [] for name in names}
        for name in names if warm_up else []:
            rivals[name]()
        for turn in range(rounds):
            first = turn % len(names)
            for name in names[first:] + names[:first]:
                values[name].append(rivals[name]())
        return {name: Sample(values[name]) for name in names}

    def table(self, *command: Word, rounds: int = 7) -> dict[str, Sample]:
        """Repeats a command that prints lines of a name and then a number."""
        values: dict[str, list[float]] = {}
        for _ in range(rounds):
            for line in self.call(*command).stdout.splitlines():
                name, number = line.rsplit(None, 1)
                values.setdefault(name, []).append(float(number))
        return {name: Sample(numbers) for name, numbers in values.items()}

    def figure(self, name: str, value: Union[float, Sample], unit: str) -> None:
        self._record(name, value, unit, None, None)

    def target(self, name: str, value: Union[float, Sample], unit: str = "x", *,
               at_most: Optional[float] = None, at_least: Optional[float] = None) -> None:
        if at_most is None and at_least is None:
            raise ValueError(f"the target '{name}' needs at_most or at_least")
        self._record(name, value, unit, at_most, at_least)

    def _record(self, name: str, value: Union[float, Sample], unit: str,
                at_most: Optional[float], at_least: Optional[float]) -> None:
        spread = value.spread if isinstance(value, Sample) else None
        middle = value.median if isinstance(value, Sample) else value
        self.figures.append(Figure(self.name, name, middle, unit, spread, at_most, at_least))
