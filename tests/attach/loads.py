"""Clients that keep Redis and nginx busy, and check every answer."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection

import servers

CLIENTS = 2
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


class Loaded(servers.Servers):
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

    def end(self, server, number):
        server.send_signal(number)
        self.assertEqual((server.communicate(timeout=60), server.returncode), (("", ""), 0))
