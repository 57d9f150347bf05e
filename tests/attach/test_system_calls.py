"""Attaching cuts no transfer short, and a timed wait ends when it would have."""

import errno
import platform
import re
import signal
import socket
import time
from pathlib import Path

from attaching import HERE, Attaching, changed_code
from harness import LATENT, main

TRANSFERS = ("write", "writev", "send", "sendmsg", "sendmmsg", "zerocopy", "sendfile", "recv",
             "recvmsg", "zero", "random")
WAITS = {"epoll": 0, "registers": 0, "sigtimedwait": -errno.EAGAIN, "semtimedop": -errno.EAGAIN,
         "recv": -errno.EAGAIN, "accept": -errno.EAGAIN, "aio": 0, "uring": 1, "poll": 0,
         "terminal": 0}


class SystemCalls(Attaching):
    def visit(self, service):
        self.latent("record", "-p", service.pid, "--duration", "1ms")

    def test_transfers_stay_whole(self):
        for build in ("sites", "plain"):
            program = self.build_service(build, "transfers.c")
            for way in TRANSFERS if build == "sites" else TRANSFERS[:1]:
                with self.subTest(build=build, way=way):
                    service = self.serve(program, way)
                    for _ in range(3):
                        self.visit(service)
                    self.assertEqual(changed_code(service.pid), set())
                    self.check_clean_end(service)

    def test_a_call_that_is_about_to_restart_has_moved_nothing(self):
        # A stop meets that state once in many thousands. SIGSTOP holds the thread in it.
        if platform.machine() != "x86_64":
            self.skipTest("it sets the registers of x86-64")
        service = self.serve(self.build("gcc", HERE / "rewound.c"))
        status = Path(f"/proc/{service.pid}/task/{service.pid}/status")

        def stops():
            return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", status.read_text())[1])

        recorder = self.start_recorder(service.pid)
        self.ask(service)
        before = stops()
        recorder.terminate()
        self.until(lambda: stops() > before + 4, "latent stopped the thread")
        service.send_signal(signal.SIGCONT)
        recorder.communicate(timeout=120)
        self.check_clean_end(service)

    def test_a_descriptor_that_comes_late_in_a_message_arrives(self):
        program = self.build("gcc", self.write("receiver.c", """
            #include <sys/socket.h>
            #include <unistd.h>
            int main(void) {
                char bytes[2], control[64];
                struct iovec piece = { bytes, 2 };
                struct msghdr message = { 0, 0, &piece, 1, control, 64 };
                long size = write(1, "0\\n", 2) == 2 ? recvmsg(0, &message, MSG_WAITALL) : 0;
                if (size == 1) { /* it was stopped as it woke */
                    message.msg_controllen = 64;
                    size += recvmsg(0, &message, 0);
                }
                return size == 2 && CMSG_FIRSTHDR(&message) ? 0 : 2;
            }"""))
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.send(b"x")
            service = self.start(program, stdin=theirs)
            self.assertEqual(service.stdout.readline(), "0\n")
            self.await_sleep(service)
            recorder = self.start(LATENT, "record", "-p", service.pid)
            time.sleep(1)
            socket.send_fds(ours, [b"y"], [ours.fileno()])
            self.assertEqual(service.wait(60), 0)
            recorder.communicate(timeout=120)

    def test_waits_end_on_time(self):
        """A limit that began again at the attach would end after 4.5 s, or later."""
        program = self.build("g++", HERE / "waits.cc")
        services = {way: self.serve(program, way) for way in WAITS}
        time.sleep(1.5)
        recorders = [self.start(LATENT, "record", "-p", service.pid, "--duration", "300ms",
                                "-o", f"{way}.latent") for way, service in services.items()]
        for (way, service), recorder in zip(services.items(), recorders):
            with self.subTest(way):
                messages = recorder.communicate(timeout=120)[1]
                took, result = map(int, service.stdout.readline().split())
                if (way, result) == ("uring", 2):
                    self.skipTest("this kernel has no io_uring")
                self.assertEqual(result, WAITS[way])
                self.assertIn(took, range(3000, 4400))
                if recorder.returncode:  # a very slow machine
                    self.assertRegex(messages, "has ended|no running process")
        self.assertIn(0, [recorder.returncode for recorder in recorders])

    def test_a_wait_that_was_taken_over_still_ends_as_it_would(self):
        program = self.build("g++", HERE / "waits.cc")
        for way, number, last_words in [("minute", signal.SIGUSR1, f" -{errno.EINTR}\nunwound\n"),
                                        ("minute", signal.SIGUSR2, "unwound\n"),
                                        ("input", None, " 1\nunwound\n")]:
            ours, theirs = socket.socketpair()
            with self.subTest(way=way, number=number), ours, theirs:
                service = self.start(program, way, stdin=theirs)
                self.assertEqual(service.stdout.readline(), "0\n")
                self.await_sleep(service)
                for _ in range(2):
                    self.visit(service)
                    self.assertEqual(self.report()["functions"][0]["name"], "main")
                self.await_sleep(service)
                service.send_signal(number) if number else ours.send(b"x")
                self.assertRegex(service.communicate(timeout=60)[0], f"^\\d*{last_words}$")


main()
