"""Ten minutes on a busy Redis grow neither it nor latent, and the figures are Redis's own."""

import os
import re
import subprocess
import time
from pathlib import Path

import servers
from harness import LATENT, main

SECONDS = int(os.environ.get("LATENT_SOAK_SECONDS", 600))
LOOKS = 40
KEYS = 500_000
GROWTH = 512 << 10
REDIS_GROWTH = 1 << 20  # its own heap wanders, with its clients' buffers and its slow log
RING = 8 << 20
BESIDE_RING = 4 << 20  # the tables, and the ring of a BGSAVE
TOTAL = 64 << 20
PRESENT = 0x80


def resident(pid, kind):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"Rss{kind}:\s*(\d+)", status)[1]) << 10


def mappings(pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return [[int(end, 16) for end in line.split()[0].split("-")]
            for line in lines if line.split()[1] == "rw-p"]


def resident_outside(pid, ranges):
    """The private memory at other addresses. The runtime maps its own, and never calls malloc()."""
    page, total = os.sysconf("SC_PAGESIZE"), 0
    with open(f"/proc/{pid}/pagemap", "rb", buffering=0) as pagemap:
        for start, end in mappings(pid):
            entries = os.pread(pagemap.fileno(), (end - start) // page * 8, start // page * 8)
            total += sum(not any(low <= start + at * page < high for low, high in ranges)
                         for at, flags in enumerate(entries[7::8]) if flags & PRESENT)
    return total * page


def growth(sizes):
    """From the second quarter to the last. A snapshot takes memory for a while, hence the least."""
    return min(sizes[-LOOKS // 4:]) - min(sizes[LOOKS // 4:LOOKS // 2])


class LeaveOn(servers.Servers):
    def setUp(self):
        super().setUp()
        self.need("redis-benchmark")
        self.server, self.port = self.start_redis(self.build_redis())
        self.benchmark = ("redis-benchmark", "-p", self.port, "-r", KEYS)

    def soak(self, seconds, *command, leak=0):
        """Returns what has grown. Redis is made to keep @leak more bytes at each look."""
        self.call(*self.benchmark, "-t", "set", "-P", 16, "-n", 4 * KEYS)
        self.redis(self.port, "KEYS", "*none*")
        untraced = resident(self.server.pid, "Anon")
        own = mappings(self.server.pid)
        tracer = self.start(LATENT, *command, "-p", self.server.pid, "--tree")
        load = self.start(*self.benchmark, "-t", "get", "-P", 16, "-l", stdout=subprocess.DEVNULL)
        pids = {"Redis": self.server.pid, "latent": tracer.pid}
        sizes = {(name, kind): [] for name in pids for kind in ("Anon", "Shmem")}
        start, runtime = time.monotonic(), []
        for look in range(LOOKS):
            self.redis(self.port, *(["KEYS", "*none*"] if look % 5 else ["BGSAVE"]))
            if leak:
                self.redis(self.port, "SETRANGE", f"leak{look}", leak, "x")
            time.sleep(max(start + seconds * (look + 1) / LOOKS - time.monotonic(), 0))
            for (name, kind), seen in sizes.items():
                seen.append(resident(pids[name], kind))
            runtime.append(resident_outside(self.server.pid, own))
        sizes["the runtime", "Anon"] = runtime
        self.assertEqual((load.poll(), tracer.poll()), (None, None))
        tracer.terminate()
        print(tracer.communicate()[1])
        for key, seen in sizes.items():
            print(*key, "in K:", *(size >> 10 for size in seen))
        self.assertEqual(tracer.returncode, 0)
        self.shared = max(sizes["Redis", "Shmem"] + sizes["latent", "Shmem"])
        self.assertLess(max(sizes["Redis", "Anon"]) - untraced + self.shared, TOTAL)
        return {key for key, seen in sizes.items()
                if growth(seen) > (REDIS_GROWTH if key == ("Redis", "Anon") else GROWTH)}

    def test_snapshots(self):
        """The ring takes its pages as it fills, which may last longer than this does."""
        grown = self.soak(SECONDS, "record", "--snapshot-when", "call>30ms")
        self.assertLessEqual(grown, {("Redis", "Shmem"), ("latent", "Shmem")})
        self.assertLess(self.shared, RING + BESIDE_RING)
        self.assertTrue(any("keysCommand" in self.latent("report", "-f", "call", "--explain",
                                                         path).stdout
                            for path in self.dir.glob("trace.*.latent")))

    def test_nothing_grows_once_the_ring_is_full(self):
        self.assertEqual(self.soak(SECONDS / 4, "record", "--snapshot-when", "call>30ms",
                                   "--ring", "256K"), set())

    def test_metrics(self):
        self.assertEqual(self.soak(SECONDS / 4, "metrics", "-o", "redis.prom"), set())
        self.assertIn('function="readQueryFromClient"', (self.dir / "redis.prom").read_text())

    def test_a_leak_would_be_seen(self):
        grown = self.soak(10, "metrics", "-o", "redis.prom", leak=256 << 10)
        self.assertIn(("Redis", "Anon"), grown)

    def test_metrics_by_command_agree_with_commandstats(self):
        name, path = "c->cmd->fullname", self.dir / "redis.prom"
        tracer = self.start(LATENT, "metrics", "-p", self.server.pid, "-o", path, "-P", "call",
                            "--value", f"call={name}", "--by", name, "--max-overhead", "off")
        while not (path.exists() and "latent_up 1" in path.read_text()):
            self.assertIsNone(tracer.poll())
            time.sleep(0.1)
        self.call(*self.benchmark, "-t", "set,get,incr", "-n", 20000)
        stats = self.redis(self.port, "INFO", "commandstats")
        tracer.terminate()
        print(tracer.communicate()[1])
        self.assertEqual(tracer.returncode, 0)
        for command in "set", "get", "incr":
            calls = re.search(rf"cmdstat_{command}:calls=(\d+)", stats)[1]
            self.assertIn(f'_count{{function="call",value="{command}"}} {calls}\n',
                          path.read_text(), re.findall(r".*(?:_count|lost).*", path.read_text()))


main()
