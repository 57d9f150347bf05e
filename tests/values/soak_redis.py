"""On a running Redis, one command names a slow KEYS, and --by agrees with its commandstats."""

import re
import signal
import time

import servers
from harness import LATENT, main

COMMAND = "c->cmd->fullname"
REQUESTS = {"set": 3000, "get": 2000, "incr": 1000}


class Redis(servers.Servers):
    def setUp(self):
        super().setUp()
        self.server, self.port = self.start_redis(self.build_redis())

    def attach(self, *options):
        return self.start(LATENT, "record", "-p", self.server.pid, *options)

    def test_the_slow_command_is_named(self):
        self.redis(self.port, "EVAL",
                   "for i = 1, 300000 do redis.call('SET', 'user:' .. i, i) end", 0)
        recorder = self.attach("--snapshot-when", "call>10ms", "--snapshots", 1,
                               "--value", f"call={COMMAND}", "--value", "call=c->argv[1]->ptr")
        while recorder.poll() is None:
            self.redis(self.port, "KEYS", "user:1234*")
            time.sleep(0.2)
        values = f'{COMMAND}="keys", c->argv[1]->ptr="user:1234*"'
        self.assertIn(values, recorder.communicate(timeout=120)[1])
        explained = self.latent("report", "-f", "call", "--explain", "trace.1.latent").stdout
        self.assertIn(values, explained)
        self.assertIn("keysCommand", explained)

    def test_groups_agree_with_commandstats(self):
        self.compare_with_commandstats("-P", "call")

    def test_groups_agree_while_the_budget_lowers_other_functions(self):
        self.compare_with_commandstats()

    def compare_with_commandstats(self, *options):
        recorder = self.attach(*options, "--value", f"call={COMMAND}")
        while not (self.dir / "trace.latent").exists():
            self.assertIsNone(recorder.poll())
            self.redis(self.port, "PING")
        time.sleep(1)
        for name, count in REQUESTS.items():
            self.call("redis-benchmark", "-p", self.port, "-n", count, "-c", 1, "-t", name)
        stats = re.findall(r"cmdstat_(\w+):calls=(\d+),usec=(\d+)",
                           self.redis(self.port, "INFO", "commandstats"))
        recorder.send_signal(signal.SIGINT)
        recorder.communicate()
        groups = {group["value"]: group
                  for group in self.report("-f", "call", "--by", COMMAND)["groups"]}
        self.assertLessEqual(set(REQUESTS), {name for name, _, _ in stats})
        for name, calls, usec in (row for row in stats if row[0] in REQUESTS):
            total = groups[name]["total_ns"] // 1000
            print(f"{name}: {calls} calls, {usec} us; latent: {groups[name]['calls']}, {total} us")
            self.assertEqual(groups[name]["calls"], int(calls))
            # Redis times only a part of call(), in whole microseconds.
            self.assertGreater(total, int(usec) - int(calls) / 2)


main()
