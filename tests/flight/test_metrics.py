"""latent metrics, as read by Prometheus itself."""

import json
import os
import re
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request

from acting import Acting
from harness import LATENT, ROOT, main
from servers import free_port

COUNT = 'latent_call_duration_seconds_count{function="%s"}'
CALLS = 'latent_calls_total{function="%s"}'
PROMETHEUS = """scrape_configs:
  - {job_name: latent, scrape_interval: 200ms, static_configs: [targets: ['127.0.0.1:%d']]}
"""


def fetch(port, path="/metrics", **request):
    """The text, the status of a refusal, or nothing while nobody listens."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://127.0.0.1:{port}{path}", **request) as response:
            return response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code
    except (urllib.error.URLError, ConnectionError):
        return ""


def samples(text):
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a series appears twice"
    return {name: float(value) for name, value in pairs}


class Metrics(Acting):
    def published(self):
        path = self.dir / "out.prom"
        return samples(path.read_text() if path.exists() else "")

    def lint(self):
        self.need("promtool")
        with open(self.dir / "out.prom") as text:
            self.call("promtool", "check", "metrics", stdin=text)


class File(Metrics):
    def test_counts_and_buckets(self):
        self.launch("-o", "out.prom", "--buckets", "1ms, 20ms,1h", "--count", "other",
                    command="metrics")
        self.do("steps 300000", "request 25", "others 7")
        self.until(lambda: self.published().get(COUNT % "step") == 300000)
        self.assertEqual(self.published()["latent_up"], 1)
        self.assertEqual(self.finish(), "")
        seen = self.published()
        self.assertEqual([seen['latent_call_duration_seconds_bucket{function="request",le="%s"}'
                               % bound] for bound in ("0.001", "0.02", "3600", "+Inf")],
                         [0, 0, 1, 1])
        self.assertGreater(seen['latent_call_duration_seconds_sum{function="request"}'], 0.025)
        self.assertEqual((seen[CALLS % "other"], seen[COUNT % "other"]), (7, 0))
        self.assertEqual(seen["latent_up"], 0)
        self.assertEqual(sorted(os.listdir(self.dir)), ["out.prom", "prog"])
        self.lint()

    def test_a_reader_keeps_the_file_that_it_opened(self):
        self.launch("-o", "out.prom", "-i", "10ms", command="metrics")
        with open(self.dir / "out.prom") as old:
            self.do("others 1")
            self.until(lambda: CALLS % "other" in self.published())
            self.assertEqual(samples(old.read()).keys() & {CALLS % "other", "latent_up"},
                             {"latent_up"})

    def test_series_are_bounded(self):
        self.launch("-o", "out.prom", "--max-histograms", "1", "-U", "main", command="metrics")
        self.do("request 500", "others 1")
        self.finish()
        seen = self.published()
        self.assertEqual([name for name in seen if "_count" in name], [COUNT % "request"])
        self.assertGreaterEqual(seen["latent_omitted_histograms"], 2)

    def test_a_counted_function_needs_no_place_among_the_histograms(self):
        self.launch("-o", "out.prom", "--max-histograms", "1", "-U", "main", "--count", "other",
                    command="metrics")
        self.do("request 50", "others 3")
        self.finish()
        self.assertEqual(self.published()[CALLS % "other"], 3)

    def test_an_unpatched_function_has_no_series(self):
        self.attach("-o", "out.prom", "-i", "10ms", command="metrics", budget=())
        self.do("others 5", "busy 1")
        self.until(lambda: (seen := self.published())["latent_unpatched_functions"]
                   and CALLS % "step" not in seen and seen.get(CALLS % "other") == 5)

    def test_a_trial_that_no_process_takes_up_shows_nothing(self):
        self.attach("-o", "out.prom", "-i", "10ms", "-P", "step", command="metrics", budget=())
        self.do("busy 1")
        self.until(lambda: self.published()["latent_unpatched_functions"])
        time.sleep(2)
        self.assertNotIn(CALLS % "step", self.published())

    def test_names_and_values_stay_text(self):
        self.write("odd.c", r"""
            __attribute__((noipa)) void odd(const char *key) { (void)key; }
            int main(void)
            {
                const char *keys[] = { "a\"} 1\n", "a\\", "", "\xff", "x", "y", "a\\" };
                for (int i = 0; i < 7; i++)
                    odd(keys[i]);
            }""")
        self.build("gcc", "-g", "odd.c", out="odd")
        self.call("objcopy", "--redefine-sym", 'odd=o"d\\d', "odd")
        self.latent("metrics", "-o", "out.prom", "-A", "o*=key:str", "--by", "key", "--max-values",
                    "4", "./odd")
        by_value = {match[1]: count for name, count in self.published().items()
                    if (match := re.fullmatch(r'latent_calls_total{function="o\\"d\\\\d",'
                                              r'value="(.*)"}', name))}
        self.assertEqual(by_value, {r'a\"} 1\\x0a': 1, r"a\\": 2, r'\"\"': 1, r"\\xff": 1,
                                    "(others)": 2})
        self.lint()
        said = self.latent("metrics", "-o", "out.prom", "-A", "o*=key:str", "--by", "kye", "./odd",
                           status=1).stderr
        self.assertIn("'key'", said)

    def test_wrong_usage(self):
        self.write("words.pid", "none\n")
        for options, status, cause in (
                (["true"], 2, "-o FILE or --listen"),
                (["-o", "x"], 2, "one of a command"),
                (["-o", "x", "--by", "key", "true"], 2, "go together"),
                (["-o", "x", "--buckets", "0.1,1", "true"], 2, "with units"),
                (["-o", "x", "--buckets", "2s,1s", "true"], 2, "rising"),
                (["--listen", "70000", "true"], 2, "[HOST:]PORT"),
                (["-o", "no/such", "true"], 1, "no/such"),
                (["-o", "prog", "true"], 1, "is a program"),
                (["-o", "x", "--pid-file", "words.pid"], 1, "process id")):
            with self.subTest(options):
                self.assertIn(cause, self.latent("metrics", *options, status=status).stderr)


class PidFile(Metrics):
    def start_service(self):
        self.actor = self.start(self.prog, stdin=subprocess.PIPE)
        self.do("steps 0")
        self.write("service.pid", f"{self.actor.pid}\r\n")

    def watch(self):
        return self.start(LATENT, "metrics", "--pid-file", "service.pid", "-o", "out.prom", "-i",
                          "10ms")

    def test_a_restarted_service_is_found_again(self):
        watcher = self.watch()
        for calls in 30, 7:
            self.until(lambda: self.published().get("latent_up") == 0)
            self.start_service()
            self.until(lambda: self.published()["latent_up"])
            self.do(f"others {calls}")
            self.until(lambda: self.published().get(COUNT % "other") == calls)
            if calls == 30:
                self.actor.kill()
        watcher.send_signal(signal.SIGTERM)
        self.assertEqual(watcher.wait(), 0)
        self.assertEqual(self.do("code"), "same")

    def test_a_stale_file_names_nobody(self):
        self.start_service()
        os.utime(self.dir / "service.pid", (0, 0))
        self.assertIn("waiting for", self.watch().stderr.readline())
        self.assertEqual(self.do("code"), "same")

    def test_the_example_unit_runs(self):
        unit = (ROOT / "examples/latent-metrics@.service").read_text()
        words = re.search(r"(?m)^ExecStart=latent (.*)", unit)[1]
        words = re.sub(r"/var/\S*", "out.prom", words).replace("${PID_FILE}", "service.pid")
        self.start_service()
        self.start(LATENT, *words.replace("$OPTIONS", "--tree").split())
        self.until(lambda: self.published().get("latent_up"))


class Http(Metrics):
    def setUp(self):
        super().setUp()
        self.port = free_port()
        self.attach("--listen", self.port, command="metrics", budget=())

    def test_manners(self):
        with socket.create_connection(("127.0.0.1", self.port)) as silent:
            silent.send(b"GET /met")
            self.assertEqual(samples(fetch(self.port))["latent_up"], 1)
        self.assertEqual(fetch(self.port, "/other"), 404)
        self.assertEqual(fetch(self.port, data=b""), 405)
        self.assertIn("in use", self.latent("metrics", "--listen", self.port, "true",
                                            status=1).stderr)
        with open("/proc/net/tcp") as sockets:
            self.assertIn(f" 0100007F:{self.port:04X} 00000000:0000 0A", sockets.read())

    def test_prometheus_finds_the_quantile(self):
        self.need("prometheus")
        port = free_port()
        self.write("prometheus.yml", PROMETHEUS % self.port)
        self.start("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                   f"--web.listen-address=127.0.0.1:{port}", stderr=subprocess.DEVNULL)
        self.do(*["request 0"] * 90, *["request 50"] * 10)

        def query(text):
            reply = fetch(port, "/api/v1/query?query=" + urllib.parse.quote(text))
            results = isinstance(reply, str) and reply and json.loads(reply)["data"]["result"]
            return float(results[0]["value"][1]) if results else None

        self.until(lambda: query(COUNT % "request") == 100)
        quantile = 'histogram_quantile(%s, latent_call_duration_seconds_bucket{function="request"})'
        self.assertLess(query(quantile % 0.5), 0.001)
        self.assertGreaterEqual(query(quantile % 0.95), 0.05)


main()
