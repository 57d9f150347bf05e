"""Real servers from Debian's sources, built with `latent cc` and started on the loopback interface.

Each is built once for each build of latent, in that build's folder.
"""

import os
import shutil
import socket
import time

from harness import BUILD, LATENT, ROOT, Case

HOUR = 3600
NGINX_LEFT_OUT = ("rewrite", "gzip", "proxy", "fastcgi", "uwsgi", "scgi", "grpc", "memcached")
NGINX_CONFIG = """daemon off; worker_processes {workers}; pid nginx.pid; error_log stderr warn;
events {{}}
http {{
    access_log off; client_body_temp_path body;
    server {{ listen 127.0.0.1:{port}; root {root}; }}
}}
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Servers(Case):
    def built(self, package, program, *commands):
        """Runs the commands in a copy of the package's source, unless the program is there."""
        folder = BUILD / "servers" / package
        if (folder / program).exists():
            return folder / program
        self.need("make")
        fetched = self.call(ROOT / "scripts" / "debian-source", package, status=None)
        if fetched.returncode:
            self.skipTest(f"no source of {package}: {fetched.stderr}")
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(fetched.stdout.strip(), folder, symlinks=True)
        for command in commands:
            self.call("sh", "-c", command, cwd=folder, timeout=HOUR)
        return folder / program

    def build_redis(self):
        """With its own jemalloc linked in, as its makers ship it."""
        return self.built("redis", "src/redis-server",
                          f"make -j{os.cpu_count()} CC='{LATENT} cc gcc' redis-server")

    def build_nginx(self):
        left_out = " ".join(f"--without-http_{name}_module" for name in NGINX_LEFT_OUT)
        return self.built(
            "nginx", "objs/nginx",
            f"$(ls configure auto/configure 2>/dev/null | sed 's,^,./,;q') {left_out} "
            f"--with-cc='{LATENT} cc gcc' --with-cc-opt='-O2 -Wno-error'",
            f"make -j{os.cpu_count()} -f objs/Makefile binary")

    def strip(self, program):
        """A stripped copy, with its debug file beside it."""
        self.call("objcopy", "--only-keep-debug", program, f"{program.name}.debug")
        self.call("objcopy", "--strip-all", f"--add-gnu-debuglink={program.name}.debug", program,
                  program.name)
        return self.dir / program.name

    def await_listener(self, server, port):
        while server.poll() is None:
            try:
                return socket.create_connection(("127.0.0.1", port)).close()
            except ConnectionRefusedError:
                time.sleep(0.01)
        self.fail(server.stderr.read())

    def start_redis(self, program):
        """Returns the process and its port."""
        port = free_port()
        server = self.start(program, "--bind", "127.0.0.1", "--port", port, "--save", "",
                            "--logfile", "redis.log")
        self.await_listener(server, port)
        return server, port

    def redis(self, port, *command):
        return self.call("redis-cli", "-p", port, *command).stdout

    def start_nginx(self, program, workers):
        """It serves the test's folder. Returns the master and its port."""
        port = free_port()
        self.dir.chmod(0o755)
        self.write("nginx.conf", NGINX_CONFIG.format(port=port, root=self.dir, workers=workers))
        server = self.start(program, "-p", self.dir, "-c", "nginx.conf", "-e", "stderr")
        self.await_listener(server, port)
        return server, port
