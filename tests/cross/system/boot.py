"""Boots Debian's arm64 kernel under qemu-system-aarch64, with no disk and no network, and tests
there what qemu-user cannot: the command itself, rseq, the counter and ptrace.

Each step is prepared here, run there as a shell script, and judged here by the files that it left.
Arguments are globs that choose steps.
"""

import base64
import fnmatch
import gzip
import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import emulated
import harness
from cross import AARCH64

sys.path.insert(0, str(harness.ROOT / "tests" / "cases"))
import test_programs  # noqa: E402

SOURCES = harness.ROOT / "tests" / "cross" / "arch" / "aarch64"
ATTACH = harness.ROOT / "tests" / "attach"
GCC = AARCH64.gcc[0]
PROTECTED = "-mbranch-protection=standard"
REPORT = "latent report --format json >report.json\n"


class Step(test_programs.Checks):
    def __init__(self, name, *arguments):
        super().__init__()
        self.name, self.arguments = name, arguments

    def __str__(self):
        return self.name

    def setUp(self):
        pass  # the folder has been made, and used

    def report(self):
        return json.loads((self.dir / "report.json").read_text())

    def runTest(self):
        self.assertTrue((self.dir / "status").exists(), "the machine did not get so far")
        out, err = ((self.dir / name).read_text() for name in ("out", "err"))
        status = int((self.dir / "status").read_text())
        if status == 77:
            self.skipTest(err)
        self.assertEqual(status, 0, out + err)
        self.judge(out)

    def judge(self, out):
        pass


class Case(Step):
    """One of tests/cases."""

    def prepare(self):
        folder, expect = self.arguments
        self.build_case(GCC, folder, sum(expect("flags"), [PROTECTED]))
        options = " ".join(f"'{option}'" for option in sum(expect("options"), []))
        return (f"set +e\n./prog >untraced\nlatent record {options} ./prog >traced\n"
                f"[ $? = {expect('exit')[0][0]} ] && cmp untraced traced || exit\n{REPORT}")

    def judge(self, out):
        self.check_totals(self.arguments[1])


class Registers(Step):
    """The fast path, and system calls that really clear the scalable registers."""

    def prepare(self):
        self.build(GCC, SOURCES / "registers.c")
        return f"latent record ./prog\n{REPORT}latent info\n"

    def judge(self, out):
        self.assertEqual(self.calls()["empty"], 3000)
        self.assertNotIn("monotonic", out)


class Sequence(Step):
    """Calls take the fast path with rseq, and only with it."""

    def prepare(self):
        self.build(GCC, SOURCES / "fast.c")
        return ("GLIBC_TUNABLES=glibc.pthread.rseq=0 latent record ./prog && exit 1\n"
                f"latent record ./prog\n{REPORT}")

    def judge(self, out):
        self.assertEqual(self.calls()["empty"], 1000)


class Attach(Step):
    def prepare(self):
        self.build(GCC, PROTECTED, SOURCES / "borrowed.c")
        record = "latent record -p $! --duration 1500ms\n"
        return (f"./prog {self.arguments[0]} >ready &\nuntil [ -s ready ]; do sleep 1; done\n"
                f"{record}{record}{REPORT}latent list -p $!\nkill $!\nwait $!\n")

    def judge(self, out):
        self.assertRegex(out, r"function +off .* work")
        if self.arguments[0] != "read":
            self.assertGreater(self.calls()["work"], 0)


class AttachWithoutSites(Step):
    def prepare(self):
        self.call(GCC, "-O2", PROTECTED, "-pthread", "-D_GNU_SOURCE", f"-I{harness.SUPPORT}",
                  SOURCES / "borrowed.c", "-o", "prog")
        record = "latent record -p $! --duration 1500ms\n"
        return ("./prog nap >ready &\nuntil [ -s ready ]; do sleep 1; done\n"
                f"{record}{record}{REPORT}kill $!\nwait $!\n")

    def judge(self, out):
        self.assertGreater(self.calls()["work"], 0)


class Service(Step):
    """The threaded service of tests/attach, which ends with status 1 if it notices anything."""

    def prepare(self):
        self.build(GCC, PROTECTED, ATTACH / "service.c")
        return ("mkfifo in\n./prog besn <in >ready &\npid=$!\nexec 3>in\n"
                "until [ -s ready ]; do sleep 1; done\nsleep 1\n"
                "latent record -p $pid -o out.latent --ring 1M --snapshot-when 'handle>1us' "
                "--snapshots 1\nlatent report out.1.latent\n"
                f"latent record -p $pid --duration 1500ms\n{REPORT}"
                "latent export --format chrome -o /tmp/trace.json\nlatent view -o /tmp/page.html\n"
                "grep -q weigh /tmp/trace.json\ngrep -q weigh /tmp/page.html\n"
                "exec 3>&-\nwait $pid\n")

    def judge(self, out):
        self.assertIn("weigh", out)
        self.assertGreater(self.calls()["weigh"], 0)
        self.assertIn("wait_in_epoll", self.calls())


class Resumed(Step):
    """The thread finishes by itself a wait or a write in which it was stopped."""

    def prepare(self):
        self.build(GCC, PROTECTED, ATTACH / "waits.cc", out="waits")
        self.build(GCC, PROTECTED, ATTACH / "service.c")
        record = "latent record -p $! --duration 100ms\n"
        return (f"./waits minute >ready &\nuntil [ -s ready ]; do sleep 1; done\n{record}{record}"
                "kill -USR2 $!\nwait $!\ncat ready\n"
                f"./waits minute >ready &\nsleep 10\n{record}{record}wait $!\ncat ready\n"
                "mkfifo in\n./prog w <in >served &\nexec 3>in\n"
                f"until [ -s served ]; do sleep 1; done\nsleep 1\n{record}exec 3>&-\nwait $!\n")

    def judge(self, out):
        self.assertRegex(out, r"^0\nunwound\n0\n6[0-5]\d\d\d 0\nunwound\n$")


class Keys(Step):
    def prepare(self):
        self.build(GCC, PROTECTED, ATTACH / "keys.c")
        return ("mkfifo in\n./prog <in >states &\npid=$!\nexec 3>in\n"
                "until [ -s states ]; do sleep 1; done\nlatent set -p $pid debug_net on\n"
                "echo >&3\nexec 3>&-\nwait $pid\ncat states\n")

    def judge(self, out):
        self.assertEqual(out, "1\n11\n")


class Kills(Step):
    """The ptrace process is killed, or its target signalled, after each of its requests in turn."""

    def prepare(self):
        setting, way, command, *flags = self.arguments
        self.call(GCC, "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{harness.SUPPORT}",
                  ATTACH / "last_request.c", "-o", "last_request.so")
        self.build(GCC, PROTECTED, *flags, ATTACH / "survivor.c")
        return f"{setting} ./prog {way} latent {command} -p\n"

    def judge(self, out):
        self.assertGreater(int(out), 4)


class WithoutPlt(Step):
    """A blr can be diverted in a program that is launched, but not under running threads."""

    def prepare(self):
        self.call(GCC, "-O2", "-fno-plt", "-fno-builtin", "-pthread", "-D_GNU_SOURCE", "-DROUNDS=2",
                  f"-I{harness.SUPPORT}", harness.ROOT / "tests/values/ticker.c", "-o", "prog")
        return (f"latent record --libcalls ./prog </dev/null >/dev/null\n{REPORT}"
                "mkfifo in\n./prog <in >ready &\npid=$!\nexec 3>in\n"
                "until [ -s ready ]; do sleep 1; done\n"
                "latent record --libcalls -P strtol -p $pid --duration 1ms 2>&1\n"
                "exec 3>&-\nwait $pid\n")

    def judge(self, out):
        self.assertEqual(self.calls()["strtol"], 400)
        self.assertRegex(out, "through a register.*: strtol")


class Top(Step):
    def prepare(self):
        self.build(GCC, SOURCES / "fast.c")
        return "latent top ./prog\n"

    def judge(self, out):
        self.assertIn("empty", out)


class Readers(Step):
    """A trace from either CPU reads the same on both."""

    def prepare(self):
        sources = [SOURCES / "calls.c", SOURCES / "calls_main.c"]
        self.latent("record", "-o", "native.latent", self.build("gcc", *sources))
        self.build(GCC, *sources)
        return ("latent check ./prog\nlatent record -o arm.latent -A leaf=int -R leaf=int ./prog\n"
                "for cpu in native arm; do\n"
                "latent report --format json $cpu.latent >$cpu.json; done\n"
                "for reader in replay graph info; do latent $reader arm.latent; done\n"
                "latent diff native.latent arm.latent\n")

    def judge(self, out):
        for cpu in ("native", "arm"):
            here = json.loads(self.latent("report", "--format", "json", f"{cpu}.latent").stdout)
            self.assertEqual(here, json.loads((self.dir / f"{cpu}.json").read_text()))
            self.assertIn(10, [row["calls"] for row in here["functions"]])
        self.assertRegex(out, r"leaf\S*\(.*9\).* 10")


class Unit(Step):
    """A test of the library that needs seccomp or MDWE."""

    def prepare(self):
        AARCH64.build_tests(self, self.arguments)
        shutil.copy(AARCH64.program(self.arguments[0]), self.dir / "prog")
        return "./prog\n"


def all_steps():
    yield Registers("registers")
    yield Sequence("rseq")
    yield Readers("readers")
    yield Service("service")
    yield Resumed("resumed")
    yield Keys("keys")
    yield Top("top")
    yield WithoutPlt("no-plt")
    for way in ("compute", "nap", "epoll", "read"):
        yield Attach(f"attach-{way}", way)
    yield AttachWithoutSites("attach-plain")
    for way in ("read", "futex", "ppoll", "epoll", "spin"):
        yield Kills(f"kills-set-{way}", "", way, "set verbose on", "-DWITH_KEY")
        if way != "spin":
            yield Kills(f"signals-{way}", "SEND_SIGNAL=1", way, "set verbose on", "-DWITH_KEY")
    yield Kills("kills-record", "ONLY_SETS=1", "read", "record --duration 1ms")
    for name in ("batch", "breakpoint", "failure", "hardened", "internal", "stress"):
        yield Unit(f"text-{name}", f"text/{name}")
    for path in sorted(test_programs.HERE.glob("*/expect")):
        expect = test_programs.read_expect(path.parent)
        if test_programs.applies(expect, GCC, "aarch64", "sites"):
            yield Case(f"case-{path.parent.name}", path.parent, expect)


def fill_root(root):
    debian, built = harness.BUILD / "arm64-root", harness.BUILD / "arm64-cli"
    for folder in ("bin", "lib", "proc", "sys", "dev", "tmp", "latent/libexec/latent"):
        (root / folder).mkdir(parents=True)
    for library in [*debian.glob("lib/*/*.so*"), *debian.glob("usr/lib/*/*.so*")]:
        if library.suffix != ".so" or not library.is_symlink():  # those are for the linker
            shutil.copy(library, root / "lib", follow_symlinks=False)
    shutil.copy(next(debian.glob("**/bin/busybox")), root / "bin")
    for name in ("latent", "liblatent.so", "liblatent.so.0", "liblatent.so.0.space",
                 "libexec/latent/preload.so", "libexec/latent/liblatent.so.attach"):
        shutil.copy(built / name, root / "latent" / name)
    for name in ("liblatent.so.0", "liblatent.so.0.space"):
        shutil.copy(built / name, root / "lib")
    shutil.copy(Path(__file__).with_name("init"), root)


def boot(root):
    archive = root.with_name("initramfs")
    subprocess.run(f"find . | cpio --quiet -o -H newc -R 0:0 >{archive}", shell=True, cwd=root,
                   check=True)
    kernel = max((harness.BUILD / "arm64-kernel" / "boot").glob("vmlinuz-*"))
    # QEMU ignores cache maintenance, and drops translated code before a store to it, not after. A
    # CPU that ran in parallel could translate the old instruction again in between.
    with subprocess.Popen(
            ["qemu-system-aarch64", "-M", "virt", "-cpu", emulated.NEWEST_CPU, "-smp", "2",
             "-accel", "tcg,thread=single",
             "-m", "2G", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot",
             "-kernel", kernel, "-initrd", archive, "-append", "quiet panic=-1 cryptomgr.notests"],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace") as qemu:
        for line in qemu.stdout:
            if not line.startswith("FILE "):
                print(line, end="", flush=True)
                continue
            _, step, name, data = line.split()
            content = gzip.decompress(base64.b64decode(data))
            (root / "steps" / step / name).write_bytes(content)
            if name == "status":
                print(f"{step}: exit {int(content)}", flush=True)


def main(patterns):
    steps = []
    with tempfile.TemporaryDirectory(prefix="latent-arm64-") as scratch:
        root = Path(scratch) / "root"
        fill_root(root)
        for step in all_steps():
            if any(fnmatch.fnmatch(step.name, pattern) for pattern in patterns):
                step.dir = root / "steps" / step.name
                step.dir.mkdir(parents=True)
                step.write("run", step.prepare())
                steps.append(step)
        boot(root)
        result = unittest.TextTestRunner(verbosity=2).run(unittest.TestSuite(steps))
    sys.exit(not (steps and result.wasSuccessful()))


if __name__ == "__main__":
    main(sys.argv[1:] or ["*"])
