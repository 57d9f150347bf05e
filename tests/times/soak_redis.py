"""With default options, each command of Redis takes as long as Redis itself says."""

import json
import re
import signal
import time

import servers
from harness import LATENT, main

QUICK = {"set": "SET key:__rand_int__ value", "get": "GET key:__rand_int__", "incr": "INCR counter",
         "hset": "HSET hash __rand_int__ value", "zadd": "ZADD ranks __rand_int__ __rand_int__",
         "lpush": "LPUSH list __rand_int__"}
SLOW = {"keys": "KEYS *none*", "sort": "SORT list LIMIT 0 1", "del": "DEL hash ranks list"}
REQUESTS = 50_000


class Redis(servers.Servers):
    def work(self, port):
        """Returns the calls and microseconds of each command, and the latest slow one's."""
        self.redis(port, "CONFIG", "SET", "slowlog-log-slower-than", 1000, "slowlog-max-len", 10**5)
        self.redis(port, "CONFIG", "RESETSTAT")
        for command in QUICK.values():
            self.call("redis-benchmark", "-p", port, "-n", REQUESTS, "-r", 10**8, "-c", 4, "-P", 10,
                      *command.split())
        slow = {}
        for name, command in {**SLOW, "bgsave": "BGSAVE"}.items():
            self.redis(port, *command.split())
            latest, = json.loads(self.redis(port, "--json", "SLOWLOG", "GET", 1))
            _, _, microseconds, words, *_ = latest
            if words[0].lower() == name:
                slow[name] = int(microseconds)
        while "rdb_bgsave_in_progress:1" in self.redis(port, "INFO", "persistence"):
            time.sleep(0.1)
        stats = re.findall(r"cmdstat_(\w+):calls=(\d+),usec=(\d+)",
                           self.redis(port, "INFO", "commandstats"))
        return {name: (int(calls), int(usec)) for name, calls, usec in stats}, slow

    def compare(self, stats, slow, names):
        """Redis reads its clock just outside the function, in whole microseconds."""
        rows = {row["name"]: row for row in self.report()["functions"] if not row["inherited"]}
        for name in names:
            row, (calls, usec) = rows[f"{name}Command"], stats[name]
            print(f"{name}: {calls} calls, {usec} us; latent: {row['calls']} calls, "
                  f"{row['total_ns'] // 1000} us {row['marks']}")
            self.assertEqual(row["calls"], calls, name)
            self.assertAlmostEqual(row["total_ns"] / 1000, usec, msg=name,
                                   delta=usec / 20 + calls / 2 + 100)
            if name in SLOW:
                self.assertAlmostEqual(row["max_ns"] / 1000, slow[name], msg=name,
                                       delta=slow[name] / 50 + 100)

    def test_launched(self):
        port = servers.free_port()
        recorder = self.start(LATENT, "record", self.build_redis(), "--bind", "127.0.0.1",
                              "--port", port, "--save", "", "--logfile", "redis.log")
        self.await_listener(recorder, port)
        stats, slow = self.work(port)
        self.redis(port, "SHUTDOWN", "NOSAVE")
        recorder.communicate()
        self.compare(stats, slow, [*QUICK, *SLOW, "bgsave"])

    def test_attached(self):
        """Calls may be dropped or lost here, but only in rows that say so."""
        server, port = self.start_redis(self.build_redis())
        recorder = self.start(LATENT, "record", "-p", server.pid)
        while not (self.dir / "trace.latent").exists():
            self.assertIsNone(recorder.poll())
            self.redis(port, "PING")
        time.sleep(1)
        stats, slow = self.work(port)
        recorder.send_signal(signal.SIGINT)
        recorder.communicate()
        rows = {row["name"]: row for row in self.report()["functions"] if not row["inherited"]}
        whole = [name for name in (*QUICK, *SLOW, "bgsave")
                 if rows[f"{name}Command"]["complete"]]
        self.assertLessEqual(set(SLOW), set(whole))
        self.compare(stats, slow, whole)
        for name in set(QUICK) - set(whole):
            row, (calls, usec) = rows[f"{name}Command"], stats[name]
            print(f"{name}: {calls} calls; latent: {row['calls']} calls {row['marks']}")
            self.assertTrue(row["marks"], name)
            self.assertLessEqual(row["calls"], calls, name)
            self.assertLessEqual(row["total_ns"] / 1000, usec + calls, name)


main()
