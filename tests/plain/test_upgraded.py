"""A package upgrade replaces the files of a running service. The ones that it loaded count."""

import os
import sys

import harness

sys.path.append(str(harness.ROOT / "tests" / "attach"))
from attaching import Attaching  # noqa: E402

SERVICE = """
#include <stdio.h>
#include <unistd.h>
int work(void);
__attribute__((noinline)) int serve(void) { return work() + (CALL() < 0); }
int main(void)
{
    int count = 0;
    do
        printf("%d\\n", count += serve());
    while (!fflush(stdout) && getchar() != EOF);
}
"""
LIBRARY = """
#include <sys/sdt.h>
#include <unistd.h>
__attribute__((noinline)) int NAME(void) { return CALL() >= 0; }
int work(void)
{
    int done = NAME();
    DTRACE_PROBE1(library, NAME, done);
    __asm__ volatile("nop; nop; nop; nop; nop; nop");
    return done;
}
"""


class Upgraded(Attaching):
    def setUp(self):
        super().setUp()
        if os.uname().machine != "x86_64":
            self.skipTest("this is not x86-64")

    def install(self, program_call, name, library_call, *flags, library_cc=("gcc",)):
        """As a package manager does it: the old files are unlinked, not overwritten."""
        self.call(*library_cc, "-O1", "-shared", "-fPIC", f"-DNAME={name}",
                  f"-DCALL={library_call}", *flags, self.write("library.c", LIBRARY), "-o", "new")
        (self.dir / "new").replace(self.dir / "libwork.so")
        self.call("gcc", "-O1", f"-DCALL={program_call}", *flags, self.write("main.c", SERVICE),
                  self.dir / "libwork.so", "-o", "new")
        (self.dir / "new").replace(self.dir / "prog")

    def start_old(self, *flags, **options):
        self.install("getuid", "old", "getpid", *flags, **options)
        self.service = self.serve("./prog")

    def upgrade(self, *flags, **options):
        self.install("getgid", "new", "getppid", *flags, **options)

    def record(self, *options):
        """Only a request makes calls, so they go on until the trace has begun."""
        trace = self.dir / "trace.latent"
        trace.unlink(missing_ok=True)
        recorder = self.start(harness.LATENT, "record", "-p", self.service.pid, *options)
        self.until(lambda: self.ask(self.service) and trace.exists(), "a call was recorded")
        self.ask(self.service)
        self.ask(self.service)
        return set(+self.stop_recorder(recorder))

    def can_open_deleted_libraries(self):
        """The kernel leaves that to root."""
        try:
            folder = f"/proc/{self.service.pid}/map_files"
            return bool(os.stat(f"{folder}/{os.listdir(folder)[0]}"))
        except PermissionError:
            harness.note_skip("only root may open a library that was deleted")
            return False

    def test_the_program_keeps_its_name(self):
        self.start_old()
        self.upgrade()
        self.assertEqual(self.record("-P", "serve@prog,fflush@libc"), {"serve", "fflush"})
        self.assertIn("prog", {row["module"] for row in self.report()["functions"]})

    def test_library_calls_of_the_program(self):
        """After an earlier attach, the runtime has the name from before the upgrade."""
        for attached_before in (False, True):
            self.start_old()
            if attached_before:
                self.record("-P", "serve")
            self.upgrade()
            self.assertEqual(self.record("--libcalls", "-P", "get?id"), {"getuid"})

    def test_functions_and_probes_of_a_library(self):
        for flags in ([], ["-Wl,--build-id=none"]):
            self.start_old(*flags)
            self.upgrade(*flags)
            if not self.can_open_deleted_libraries():
                return
            calls = self.record("-P", "serve,old@libwork,new@libwork", "-T", "library:*")
            self.assertEqual(calls, {"serve", "old"})
            self.assertIn("library:old(arg0=1)", self.latent("replay").stdout)

    def test_a_library_with_sites_and_its_library_calls(self):
        self.start_old(library_cc=(harness.LATENT, "cc", "gcc"))
        self.upgrade(library_cc=(harness.LATENT, "cc", "gcc"))
        if self.can_open_deleted_libraries():
            calls = self.record("--libcalls", "-P", "old,new,getp*,fflush")
            self.assertEqual(calls, {"old", "getpid", "fflush"})


if __name__ == "__main__":
    harness.main()
