"""Starting the service, and looking at it from outside."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

from harness import LATENT, SUPPORT, Case

HERE = Path(__file__).parent
BUILDS = {
    "linked": ["--link-runtime", "gcc"],
    "sites": ["gcc"],
    "plain": None,
    "static": ["--link-runtime", "gcc", "-static"],
}


class Attaching(Case):
    def build_service(self, build, source="service.c"):
        words = ["-O2", "-pthread", "-D_GNU_SOURCE", f"-I{SUPPORT}", HERE / source, "-o", build]
        if (self.dir / build).exists():
            return self.dir / build
        if BUILDS[build]:
            self.latent("cc", *BUILDS[build], *words)
        else:
            self.call("gcc", "-fpatchable-function-entry=5", *words)
        return self.dir / build

    def serve(self, *command, **options):
        service = self.start(*command, stdin=subprocess.PIPE, **options)
        self.assertTrue(service.stdout.readline().strip().isdigit())
        return service

    def tell(self, service, line):
        print(line, file=service.stdin, flush=True)

    def ask(self, service):
        self.tell(service, "")
        answer = service.stdout.readline()
        self.assertTrue(
            answer, "the service has ended: " + ("" if answer else service.stderr.read())
        )
        return int(answer)

    def await_blocked_write(self, service):
        self.until(
            lambda: any(
                (task / "syscall").read_text().count("0x100000 ")
                for task in Path(f"/proc/{service.pid}/task").iterdir()
            ),
            "the write blocked",
        )

    def await_sleep(self, service):
        status = Path(f"/proc/{service.pid}/status")
        self.until(lambda: "State:\tS" in status.read_text(), "the service slept")

    def check_serving(self, service):
        before = self.ask(service)
        self.until(lambda: self.ask(service) > before, "the service went on")

    def check_clean_end(self, service):
        self.assertEqual(service.communicate(), ("", ""))
        self.assertEqual(service.returncode, 0)

    def start_recorder(self, pid, *options, env=None):
        """Returns once events have arrived, which is when the trace takes its name."""
        (self.dir / "trace.latent").unlink(missing_ok=True)
        recorder = self.start(LATENT, "record", "-p", pid, "--max-overhead", "off", *options,
                              env=env)
        self.until(
            lambda: (self.dir / "trace.latent").exists() or recorder.poll() is not None,
            "the recording began",
        )
        self.assertIsNone(
            recorder.poll(), "" if recorder.poll() is None else recorder.stderr.read()
        )
        return recorder

    def stop_recorder(self, recorder):
        recorder.terminate()
        _, messages = recorder.communicate(timeout=120)
        self.assertEqual(recorder.returncode, 0, messages)
        return self.calls()


def maps(pid):
    return Path(f"/proc/{pid}/maps").read_text()


def changed_code(pid, but=()):
    """The files whose code in the process differs from what is on disk."""
    changed = set()
    pattern = r"^(\w+)-(\w+) r-xp (\w+) \S+ \d+ +(/\S+)$"
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, offset, path in re.findall(pattern, maps(pid), re.MULTILINE):
            if Path(path).name in but:
                continue
            with open(path, "rb") as file:
                disk = os.pread(file.fileno(), int(end, 16) - int(start, 16), int(offset, 16))
            with contextlib.suppress(OSError):  # it has just been unmapped
                if os.pread(memory.fileno(), len(disk), int(start, 16)) != disk:
                    changed.add(Path(path).name)
    return changed


def has_rings(pid):
    return "memfd:latent " in maps(pid)
