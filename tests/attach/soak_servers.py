"""The README's attach command, hundreds of times, on Redis and on nginx under load."""

import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import servers
from attaching import changed_code, has_rings
from harness import main

STARTS, ATTACHES, CLIENTS = 20, 15, 2
PAGE = "a line of the page\n" * 20000


def ask_redis(port, done):
    """Pipelined requests whose every answer is known."""
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        answers, key, count = client.makefile("rb"), threading.get_ident(), 0
        while not done.is_set():
            value = b"%d" % count * 500
            client.sendall(b"SET %d %s\r\nGET %d\r\n" % (key, value, key) * 20)
            expected = b"+OK\r\n$%d\r\n%s\r\n" % (len(value), value) * 20
            assert answers.read(len(expected)) == expected
            count += 40
    return count


def ask_nginx(port, done):
    connection, count = HTTPConnection("127.0.0.1", port, timeout=60), 0
    while not done.is_set():
        connection.request("GET", "/page.txt")
        assert connection.getresponse().read().decode() == PAGE
        count += 1
    connection.close()
    return count


class UnderLoad(servers.Servers):
    requests = 0

    @contextmanager
    def load(self, client, port):
        done = threading.Event()
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(client, port, done) for _ in range(CLIENTS)]
            try:
                yield
            finally:
                done.set()
        self.requests += sum(each.result() for each in clients)

    def attach_often(self, pid, function):
        for _ in range(ATTACHES):
            self.latent("record", "-p", pid, "--ring", "8M", "--snapshot-when", f"{function}>1us",
                        "--snapshots", 1, timeout=120)
            snapshot, = self.dir.glob("trace.*.latent")
            self.assertGreater(self.calls(snapshot)[function], 0)
            snapshot.unlink()
        self.assertEqual((changed_code(pid), has_rings(pid)), (set(), False))

    def end(self, server, number):
        server.send_signal(number)
        self.assertEqual((server.communicate(timeout=60), server.returncode), (("", ""), 0))

    def tearDown(self):
        print(f"{STARTS * ATTACHES} attaches, {self.requests:,} requests")

    def test_redis(self):
        program = self.strip(self.build_redis())
        self.assertIn("malloc=jemalloc", self.call(program, "--version").stdout)
        for _ in range(STARTS):
            server, port = self.start_redis(program)
            with self.load(ask_redis, port):
                self.attach_often(server.pid, "processCommand")
            self.end(server, signal.SIGTERM)

    def test_nginx(self):
        program = self.strip(self.build_nginx())
        self.write("page.txt", PAGE)
        for _ in range(STARTS):
            server, port = self.start_nginx(program, workers=1)
            ask_once = HTTPConnection("127.0.0.1", port, timeout=60)
            ask_once.request("HEAD", "/page.txt")
            self.assertEqual(ask_once.getresponse().status, 200)
            ask_once.close()
            worker = int(Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text())
            with self.load(ask_nginx, port):
                self.attach_often(worker, "ngx_http_process_request_line")
            self.end(server, signal.SIGQUIT)


main()
