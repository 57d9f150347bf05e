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
SLACK = 2 << 20
KEYS = 500_000


def resident(pid, kind="Anon"):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"Rss{kind}:\s*(\d+)", status)[1]) << 10


class LeaveOn(servers.Servers):
    def setUp(self):
        super().setUp()
        self.need("redis-benchmark")
        self.server, self.port = self.start_redis(self.build_redis())
        self.benchmark = ("redis-benchmark", "-p", self.port, "-r", KEYS)

    def soak(self, seconds, *command):
        """The shared rings fill slowly, up to their pool. A snapshot takes memory for a while."""
        self.call(*self.benchmark, "-t", "set", "-P", 16, "-n", 4 * KEYS)
        self.redis(self.port, "KEYS", "*none*")
        untraced = resident(self.server.pid)
        tracer = self.start(LATENT, *command, "-p", self.server.pid, "--tree")
        self.start(*self.benchmark, "-t", "get", "-P", 16, "-l", stdout=subprocess.DEVNULL)
        sizes = {"Redis": [], "latent": []}
        for look in range(LOOKS):
            self.redis(self.port, *(["KEYS", "*none*"] if look % 5 else ["BGSAVE"]))
            time.sleep(seconds / LOOKS)
            sizes["Redis"].append(resident(self.server.pid))
            sizes["latent"].append(resident(tracer.pid))
        rings = max(resident(self.server.pid, "Shmem"), resident(tracer.pid, "Shmem"))
        tracer.terminate()
        print(rings >> 10, tracer.communicate()[1],
              {name: [size >> 10 for size in seen] for name, seen in sizes.items()})
        self.assertEqual(tracer.returncode, 0)
        self.assertLess(max(sizes["Redis"]) - untraced + rings, 64 << 20)
        for name, seen in sizes.items():
            self.assertLess(min(seen[-LOOKS // 4:]) - min(seen[LOOKS // 4:LOOKS // 2]), SLACK, name)

    def test_snapshots(self):
        self.soak(SECONDS, "record", "--snapshot-when", "call>30ms")
        self.assertTrue(any("keysCommand" in self.latent("report", "-f", "call", "--explain",
                                                         path).stdout
                            for path in self.dir.glob("trace.*.latent")))

    def test_metrics(self):
        self.soak(SECONDS / 4, "metrics", "-o", "redis.prom")
        self.assertIn('function="readQueryFromClient"', (self.dir / "redis.prom").read_text())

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
        self.assertEqual(tracer.wait(), 0)
        for command in "set", "get", "incr":
            calls = re.search(rf"cmdstat_{command}:calls=(\d+)", stats)[1]
            self.assertIn(f'_count{{function="call",value="{command}"}} {calls}\n',
                          path.read_text(), re.findall(r".*(?:_count|lost).*", path.read_text()))


main()
