"""A call that is half done when latent comes ends as it does in a process that is left alone."""

import errno
import os
import signal
import socket
import struct
import termios
import time
import tty

from attaching import Attaching
from harness import LATENT, main

ALL = 32 << 20


def unix(kind=socket.SOCK_STREAM):
    return socket.socketpair(socket.AF_UNIX, kind)


def tcp():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return socket.create_connection(server.getsockname()), server.accept()[0]


def udp():
    ends = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(2)]
    for end in ends:
        end.bind(("127.0.0.1", 0))
    for end, other in (ends, reversed(ends)):
        end.connect(other.getsockname())
    return ends


def files(descriptors):
    return [open(fd, "wb", buffering=0) for fd in descriptors]


def pipe():
    return files(os.pipe())


def terminal(vmin=1, vtime=0):
    ours, theirs = files(os.openpty())
    tty.setraw(theirs)
    modes = termios.tcgetattr(theirs)
    modes[6][termios.VMIN], modes[6][termios.VTIME] = vmin, vtime
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    return ours, theirs


def low_water(ends):
    ends[1].setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 10)
    return ends


def sends(*parts):
    return lambda ours, service: [os.write(ours.fileno(), part) for part in parts]


def reset(ours, service):
    ours.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    ours.close()


def interrupt(ours, service):
    service.send_signal(signal.SIGUSR1)


class Halfway(Attaching):
    def begin(self, way, ends, first=b""):
        ours, theirs = ends
        self.addCleanup(ours.close)
        with theirs:
            if first:
                os.write(ours.fileno(), first)
            service = self.start(self.build_service("sites", "halfway.c"), way, stdin=theirs)
        self.assertEqual(service.stdout.readline(), "0\n")
        self.await_sleep(service)
        return service

    def check(self, way, connect, first, then, result, pending=0, text=""):
        """A result of None is any that is short."""
        for visits in (0, 2):
            with self.subTest(way=way, visits=visits, ends=repr(ends := connect())):
                service = self.begin(way, ends, first)
                for _ in range(visits):
                    self.latent("record", "-p", service.pid, "--duration", "1ms")
                    self.await_sleep(service)
                then(ends[0], service)
                output = service.communicate(timeout=60)[0]
                self.assertEqual(service.returncode, 0)
                got, rest = output.split(" ", 1)
                self.assertIn(int(got), range(1, ALL) if result is None else [result])
                self.assertEqual(rest, f"{pending} {text}\n")

    def test_a_read_waits_for_its_low_water_mark(self):
        for way, connect in [("read", lambda: low_water(unix())),
                             ("readv", lambda: low_water(unix())),
                             ("read", lambda: terminal(vmin=10)),
                             ("read", lambda: terminal(vmin=10, vtime=255))]:
            self.check(way, connect, b"01", sends(b"23456789"), 10, text="0123456789")
        self.check("peek", lambda: low_water(tcp()), b"01", sends(b"23456789"), 10,
                   text="0123456789")

    def test_recvmmsg_gets_all_and_leaves_no_error(self):
        for connect in (udp, lambda: unix(socket.SOCK_DGRAM)):
            self.check("recvmmsg", connect, b"a", sends(b"b", b"c"), 3, text="abc")

    def test_an_error_is_left_for_the_next_call(self):
        self.check("waitall", tcp, b"01", reset, 2, errno.ECONNRESET, "01")
        for way in ("write", "send"):
            self.check(way, tcp, b"", reset, None, errno.ECONNRESET)

    def test_what_came_before_an_error_is_read(self):
        def send_and_reset(ours, service):
            ours.send(b"23456789")
            reset(ours, service)

        ends = tcp()
        service = self.begin("waitall", ends, b"01")
        self.latent("record", "-p", service.pid, "--duration", "1ms")
        service.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, service.pid, os.WSTOPPED)
        send_and_reset(ends[0], service)
        service.send_signal(signal.SIGCONT)
        self.assertEqual(service.communicate(timeout=60)[0], f"10 {errno.ECONNRESET} 0123456789\n")

    def test_a_peer_that_stops_reading_raises_no_signal(self):
        for way in ("write", "send"):
            self.check(way, unix, b"", lambda ours, service: ours.shutdown(socket.SHUT_RD), None)

    def test_a_handler_that_restarts_calls_ends_one_that_has_moved_something(self):
        for connect in (pipe, tcp, terminal):
            self.check("write", connect, b"", interrupt, None)
        for connect in (unix, tcp):
            self.check("waitall", connect, b"01", interrupt, 2, text="01")

    def test_a_close_lingers(self):
        ends = tcp()
        service = self.begin("close", ends)
        ends[0].send(b"x")
        self.until(lambda: not os.path.lexists(f"/proc/{service.pid}/fd/0"), "the close began")
        self.await_sleep(service)
        recorder = self.start(LATENT, "record", "-p", service.pid)
        time.sleep(1)
        self.assertIsNone(service.poll())
        while ends[0].recv(1 << 20):
            pass
        self.assertEqual(service.communicate(timeout=60)[0], "0 0 \n")
        recorder.communicate(timeout=120)


main()
