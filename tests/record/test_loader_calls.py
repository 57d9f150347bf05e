"""dlopen() and its like act for the module that jumps to them, also through a pointer."""

import signal
import subprocess
import time
from pathlib import Path

import emulated
from cross import AARCH64
from harness import COMPILERS, LATENT, Case, main

SOURCE = Path(__file__).with_name("loader_calls.c")
JUMPERS = ["open_plugin", "open_plugin_in", "find_next", "find_next_version"]


class LoaderCalls(Case):
    def build_all(self, cc, *flags):
        for folder in ("plugins", "lib"):
            (self.dir / folder).mkdir(exist_ok=True)
        self.call(cc, "-shared", "-fPIC", self.write("next.c", "int whose = 2;"),
                  "-Wl,--version-script=" + self.write("next.map", "ANY { whose; };"),
                  "-o", "lib/libnext.so")
        self.call(cc, "-shared", "-fPIC", "next.c", "-o", "plugins/libplugin.so")
        self.build(cc, "-shared", "-fPIC", "-DLIBRARY", SOURCE, "-Wl,-rpath,$ORIGIN/plugins",
                   out="libhost.so")
        return self.build(cc, *flags, SOURCE, "-L.", "-Llib", "-Wl,--no-as-needed", "-lhost",
                          "-lnext", "-Wl,-rpath,$ORIGIN:$ORIGIN/lib")

    def test_launched(self):
        for cc in COMPILERS:
            with self.subTest(cc):
                self.latent("record", self.build_all(cc))
                self.assertEqual([self.calls()[name] for name in JUMPERS], [1] * 4)

    def test_a_loader_that_cannot_be_patched(self):
        """It is this one's dlopen() that tells whether its caller was found."""
        self.call("gcc", "-O2", "-shared", "-fPIC", "-o", "libdl.so.9", self.write("dl.c", """
            void *dlopen(const char *name, int flags) { return __builtin_return_address(0); }"""))
        source = self.write("jumper.c", """
            #include "check.h"
            void *dlopen(const char *name, int flags);
            KEEP void *jump(void) { return TARGET(0, 0); }
            int main(void) { return (unsigned long)jump() - (unsigned long)main > 64; }""")
        pointer = "(*(typeof(dlopen) *volatile[]){ dlopen })"
        for target, flags in [("dlopen", []), (pointer, []), (pointer, ["-fno-pie", "-no-pie"])]:
            with self.subTest(target=target, flags=flags):
                prog = self.build("gcc", *flags, f"-DTARGET={target}", source, "./libdl.so.9")
                self.assertEqual("counted but not timed" in self.latent("record", prog).stderr,
                                 target != "dlopen")

    def test_aarch64(self):
        AARCH64.build(self)
        # Otherwise the emulator leaves no free page in reach of libc.
        prog = self.build_all(AARCH64.gcc[0], "-no-pie")
        self.latent("record", "--buffer", "1M", *emulated.recorder(), prog)
        self.assertEqual([self.calls()[name] for name in JUMPERS], [1] * 4)

    def test_attached(self):
        child = self.start(self.build_all("gcc"), stdin=subprocess.PIPE)
        untraced = child.stdout.readline()

        def ask():
            child.stdin.write(".")
            child.stdin.flush()
            return child.stdout.readline()

        recorder = self.start(LATENT, "record", "-p", child.pid)
        while ask() == untraced and recorder.poll() is None:
            time.sleep(0.01)
        self.assertTrue(ask())
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(), 0, recorder.stderr.read())
        self.assertTrue(all(self.calls()[name] for name in JUMPERS))
        # Its status says whether libc's code is as it was.
        self.assertEqual((child.communicate()[1], child.returncode), ("", 0))


main()
