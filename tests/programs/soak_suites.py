"""Test suites and a server, built with `latent cc` and fully traced, give unchanged results."""

import re
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

from harness import LATENT, ROOT, Case, main

GTEST = Path("/usr/src/googletest/googletest")
HOUR = 3600
NGINX = """daemon off; worker_processes 3; pid nginx.pid; error_log stderr warn; events {{}}
http {{
    access_log off; client_body_temp_path body; keepalive_requests 50;
    server {{ listen 127.0.0.1:{port}; root {root}; }}
}}
"""
LEFT_OUT = ("rewrite", "gzip", "proxy", "fastcgi", "uwsgi", "scgi", "grpc", "memcached")
CLIENTS, REQUESTS = 4, 1000


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Suites(Case):
    def source(self, package):
        fetched = self.call(ROOT / "scripts" / "debian-source", package, status=None)
        if fetched.returncode:
            self.skipTest(f"no source of {package}: {fetched.stderr}")
        return Path(fetched.stdout.strip())

    def whole_trace(self):
        self.assertEqual(self.report()["lost_events"], 0)
        return self.calls()

    def test_googletest(self):
        if not GTEST.exists():
            self.skipTest("googletest is not installed")
        prog = self.build("g++", "-O0", f"-I{GTEST}", f"-I{GTEST}/include",
                          GTEST / "src/gtest-all.cc", GTEST / "src/gtest_main.cc",
                          GTEST / "test/gtest_all_test.cc", out="gtest_all_test")
        verdicts = re.compile(r"^\[ +(OK|FAILED|SKIPPED) +\] (\S+)", re.MULTILINE)
        for style in ("fast", "threadsafe"):
            with self.subTest(style=style):
                command = [prog, f"--gtest_death_test_style={style}"]
                plain = verdicts.findall(self.call(*command).stdout)
                self.assertGreater(len(plain), 500)
                self.assertEqual(verdicts.findall(self.latent("record", *command).stdout), plain)
                calls = self.whole_trace()
                self.assertGreater(calls["testing::Test::Run"], 500)
                self.assertGreater(calls["testing::internal::DeathTestImpl::Passed"], 20)

    def test_expat(self):
        self.need("cmake", "make")
        self.call("cmake", "-S", self.source("expat") / "expat", "-B", ".",
                  "-DEXPAT_BUILD_DOCS=OFF", "-DCMAKE_C_FLAGS=-O1",
                  env={"CC": f"{LATENT} cc gcc", "CXX": f"{LATENT} cc g++",
                       "CMAKE_C_COMPILER_LAUNCHER": "", "CMAKE_CXX_COMPILER_LAUNCHER": ""})
        self.call("cmake", "--build", ".", "-j1", "--target", "runtests", timeout=HOUR)
        plain = self.call("tests/runtests")
        checks = int(re.search(r"100%: Checks: (\d+), Failed: 0", plain.stdout)[1])
        traced = self.latent("record", "tests/runtests", timeout=HOUR)
        self.assertEqual((traced.stdout, traced.stderr), (plain.stdout, plain.stderr))
        calls = self.whole_trace()
        self.assertEqual(calls["srunner_run_all"], 1)
        self.assertGreaterEqual(calls["XML_ParserFree"], checks)

    def build_nginx(self):
        folder = self.dir / "nginx"
        shutil.copytree(self.source("nginx"), folder)
        configure = "./configure" if (folder / "configure").exists() else "auto/configure"
        self.call(configure, f"--with-cc={LATENT} cc gcc", "--with-cc-opt=-O1 -g0 -Wno-error",
                  *[f"--without-http_{name}_module" for name in LEFT_OUT], cwd=folder, timeout=HOUR)
        self.call("make", "-f", "objs/Makefile", "binary", cwd=folder, timeout=HOUR)
        return folder / "objs" / "nginx"

    def await_listener(self, server, port):
        while server.poll() is None:
            try:
                return socket.create_connection(("127.0.0.1", port)).close()
            except ConnectionRefusedError:
                time.sleep(0.01)
        self.fail(server.stderr.read())

    def load(self, port, page):
        def client(_):
            connection = HTTPConnection("127.0.0.1", port, timeout=60)
            for _ in range(REQUESTS):
                connection.request("GET", "/page.txt")
                self.assertEqual(connection.getresponse().read().decode(), page)
            connection.close()

        with ThreadPoolExecutor(CLIENTS) as clients:
            list(clients.map(client, range(CLIENTS)))

    def test_nginx(self):
        """Started by root, its workers also give up their privileges."""
        self.need("make")
        nginx, port, page = self.build_nginx(), free_port(), "a line of the page\n" * 500
        self.dir.chmod(0o755)
        self.write("page.txt", page)
        self.write("nginx.conf", NGINX.format(port=port, root=self.dir))
        server = self.start(LATENT, "record", nginx, "-p", self.dir, "-c", "nginx.conf", "-e",
                            "stderr")
        self.await_listener(server, port)
        self.load(port, page)
        server.send_signal(signal.SIGQUIT)
        self.assertEqual(server.communicate(timeout=60), ("", ""))
        self.assertEqual(server.returncode, 0)
        calls = self.whole_trace()
        self.assertEqual(calls["ngx_worker_process_cycle"], 3)
        self.assertEqual(calls["ngx_http_static_handler"], CLIENTS * REQUESTS)


main()
