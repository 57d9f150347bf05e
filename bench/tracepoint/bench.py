"""A recorded tracepoint with two integers, beside LTTng-UST's."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from harness import Bench, Failure, Skip

EVENTS = 5_000_000


@contextmanager
def session_daemon(env: dict[str, str]) -> Iterator[None]:
    """A daemon of our own. It signals when it is ready, and ends if the user has one already."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    with subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet", "--sig-parent"],
                          env={**os.environ, **env}) as daemon:
        try:
            if not signal.sigtimedwait([signal.SIGUSR1], 5) or daemon.poll() is not None:
                raise Skip("lttng-sessiond did not start; another may be running")
            yield
        finally:
            daemon.terminate()
            daemon.wait()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def run(bench: Bench) -> None:
    bench.need("lttng", "lttng-sessiond")
    source = bench.source / "events.c"
    ours = bench.cc("ours", source, library=True)
    theirs = bench.cc("theirs", source, "-DLTTNG", f"-I{bench.source}", "-llttng-ust", "-ldl")
    env = {"LTTNG_HOME": str(bench.dir)}
    output = bench.dir / "lttng-trace"

    def latent() -> float:
        result = bench.call(bench.latent, "record", "-T", "bench:pair", ours, EVENTS)
        if result.stderr:
            raise Failure(f"the trace is not whole: {result.stderr}")
        return float(result.stdout)

    def lttng() -> float:
        for words in (["create", "bench", f"--output={output}"],
                      ["enable-channel", "-u", "--subbuf-size=4M", "--num-subbuf=8", "channel"],
                      ["enable-event", "-u", "-c", "channel", "bench:pair"], ["start"]):
            bench.call("lttng", "--no-sessiond", *words, env=env)
        result = bench.call(theirs, EVENTS, env=env)
        bench.call("lttng", "--no-sessiond", "destroy", env=env)
        shutil.rmtree(output)
        return float(result.stdout)

    with session_daemon(env):
        ns = bench.compare({"latent": latent, "LTTng-UST": lttng}, rounds=5, warm_up=False)
    for name, sample in ns.items():
        bench.figure(name, sample, "ns/event")
    bench.target("LTTng-UST / latent", ns["LTTng-UST"] / ns["latent"], at_least=4)
