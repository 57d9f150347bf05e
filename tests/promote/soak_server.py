"""nginx as plain, retpoline and promoted builds, under pipelined load on the loopback interface.

Checks every answer, and prints the server's own CPU time for each request.
"""

import os
import shutil
import signal
import socket
import statistics
import time

import harness
from harness import LATENT, ROOT

FORMS = {"plain": "gcc", "retpoline": "gcc -mindirect-branch=thunk",
         "promoted": f"{LATENT} cc --promote gcc"}
CONFIG = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off; keepalive_requests 100000000;
    server {{ listen 127.0.0.1:{port}; location / {{ empty_gif; }} }}
}}
"""
LEFT_OUT = ("rewrite", "gzip", "proxy", "fastcgi", "uwsgi", "scgi", "grpc", "memcached")
REQUEST = b"GET /pixel HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n"
PIPELINE, BURSTS, ROUNDS = 100, 2000, 5


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server(harness.Case):
    def build_nginx(self, source, form):
        folder = self.dir / form
        shutil.copytree(source, folder)
        configure = "./configure" if (folder / "configure").exists() else "auto/configure"
        self.call(configure, f"--with-cc={FORMS[form]}", "--with-cc-opt=-O2 -g0 -Wno-error",
                  *[f"--without-http_{name}_module" for name in LEFT_OUT], cwd=folder)
        self.call("make", f"-j{os.cpu_count()}", "-f", "objs/Makefile", "binary", cwd=folder,
                  timeout=1200)

    def connect(self, server, port):
        while server.poll() is None:
            try:
                return socket.create_connection(("127.0.0.1", port))
            except ConnectionRefusedError:
                time.sleep(0.01)
        self.fail((self.dir / "errors").read_text())

    def serve(self, form, env=None):
        """Returns the user and system nanoseconds for a request, and what the server said."""
        port = free_port()
        self.write("nginx.conf", CONFIG.format(port=port))
        with open(self.dir / "errors", "w") as errors:
            server = self.start(f"{form}/objs/nginx", "-p", self.dir, "-c", "nginx.conf",
                                "-e", "stderr", env=env, stderr=errors)
        with self.connect(server, port) as client, client.makefile("rb") as answers:
            client.sendall(REQUEST)
            size = len(answers.peek())
            answers.read(size)
            for _ in range(BURSTS):
                client.sendall(REQUEST * PIPELINE)
                self.assertEqual(answers.read(size * PIPELINE).count(b"\r\n\r\nGIF89a"), PIPELINE)
        server.send_signal(signal.SIGTERM)
        _, status, usage = os.wait4(server.pid, 0)
        server.returncode = status
        self.assertEqual(status, 0)
        scale = 1e9 / (BURSTS * PIPELINE)
        return usage.ru_utime * scale, usage.ru_stime * scale, (self.dir / "errors").read_text()

    def test_nginx(self):
        self.need("make")
        fetched = self.call(ROOT / "scripts" / "debian-source", "nginx", status=None)
        if fetched.returncode:
            self.skipTest(f"no source of nginx: {fetched.stderr}")
        for form in FORMS:
            self.build_nginx(fetched.stdout.strip(), form)
        self.assertRegex(self.serve("promoted", {"LATENT_PROMOTE": "stats"})[2],
                         r"ngx_http_empty_gif_handler: [1-9]\d+ hits")

        rounds = [{form: self.serve(form) for form in FORMS} for _ in range(ROUNDS)]
        for form in FORMS:
            user = statistics.median(each[form][0] for each in rounds)
            total = statistics.median(each[form][0] + each[form][1] for each in rounds)
            print(f"{form:10} {user:6.0f} ns in user mode, {total:6.0f} ns in all, for a request")


if __name__ == "__main__":
    harness.main()
