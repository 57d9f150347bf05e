"""The README's attach command, hundreds of times, on Redis and on nginx under load."""

import signal
from http.client import HTTPConnection
from pathlib import Path

from attaching import changed_code, has_rings
from harness import main
from loads import PAGE, Loaded, ask_nginx, ask_redis

STARTS, ATTACHES = 20, 15


class UnderLoad(Loaded):
    def attach_often(self, pid, function):
        for _ in range(ATTACHES):
            self.latent("record", "-p", pid, "--ring", "8M", "--snapshot-when", f"{function}>1us",
                        "--snapshots", 1, timeout=120)
            snapshot, = self.dir.glob("trace.*.latent")
            self.assertGreater(self.calls(snapshot)[function], 0)
            snapshot.unlink()
        self.assertEqual((changed_code(pid), has_rings(pid)), (set(), False))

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
