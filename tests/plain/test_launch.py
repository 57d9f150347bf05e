"""Launching programs without sites: where patterns reach, and what is said of the rest."""

import json
import os
import shutil
import socket
import subprocess
from collections import Counter
from pathlib import Path

import harness

HERE = Path(__file__).resolve().parent
WHOLE = {"main": 1, "work": 1, "split": 10, "rarely": 1, "jumper": 10, "only_jumped_to": 10,
         "leaf": 10, "by_adding": 10}
# Debian 12's debuginfod has no option for the address that it listens on.
LOOPBACK = """
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>
int bind(int fd, const struct sockaddr *to, socklen_t size)
{
    if (to->sa_family == AF_INET)
        inet_pton(AF_INET, "127.0.0.1", &((struct sockaddr_in *)to)->sin_addr);
    if (to->sa_family == AF_INET6)
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &((struct sockaddr_in6 *)to)->sin6_addr);
    return syscall(SYS_bind, fd, to, size);
}
"""
TIGHT = r"""
#include <dlfcn.h>
#include <pthread.h>
__asm__(".text; tight: .type tight, @function; .cfi_startproc; xor %eax, %eax; inc %eax; ret;"
        ".cfi_endproc; .size tight, 5; next: .cfi_startproc; ret; .cfi_endproc");
int tight(void);
int main(int argc, char **argv)
{
    if (argc > 1 && !dlopen(argv[1], RTLD_NOW))
        return 1;
#ifdef CANCELS
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
#endif
    return tight() - 1;
}
"""


class Launch(harness.Case):
    def plain(self, *flags, out="prog"):
        self.call("gcc", "-O2", HERE / "prog.c", *flags, "-o", out)
        return f"./{out}"

    def record(self, *options, command=("./prog",)):
        (self.dir / "trace.latent").unlink(missing_ok=True)
        done = self.latent("record", *options, "--", *command)
        self.assertEqual(done.stdout, self.call(*command).stdout)
        self.messages = done.stderr
        calls = self.calls()
        del calls["pick"]  # the loader may run it before or after the program is patched
        return calls

    def listed(self, *arguments, **options):
        done = self.latent("list", "--format", "json", *arguments, **options)
        return json.loads(done.stdout)["items"]

    def test_patterns_reach_into_the_program_alone(self):
        self.plain()
        self.assertEqual(self.record("-P", "*"), WHOLE)
        self.assertEqual(self.messages, "")
        self.assertEqual(self.record("-P", "leaf"), {"leaf": 10})
        self.assertEqual(self.record("--count", "leaf"), {"leaf": 10})
        self.assertEqual(self.record("--value", "leaf=arg1"), {"leaf": 10})
        self.assertEqual(self.record("-P", "twice"), {"by_adding": 10})
        self.assertEqual(self.record("-F", "jumper"),
                         {"jumper": 10, "only_jumped_to": 10, "leaf": 10})
        self.assertEqual(self.record("-P", "*", "-U", "[a-s]*"), {"work": 1})
        through_shell = ("sh", "-c", "./prog; true")
        self.assertEqual(self.record("-P", "leaf", command=through_shell), {})
        self.assertEqual(self.record("-P", "leaf@prog", command=through_shell), {"leaf": 10})

    def test_nothing_is_patched_unasked(self):
        self.plain()
        self.assertEqual(self.record(), {})
        self.assertIn("latent record -P '*' -- ./prog", self.messages)
        self.assertEqual(set(self.record("--libcalls", "-A", "*")) & set(WHOLE), set())

    def test_a_module_that_is_never_loaded(self):
        self.plain()
        self.assertEqual(self.record("-P", "leaf@absent"), {})
        self.assertIn("'leaf@absent' matches no function", self.messages)
        self.assertNotIn("with a site", self.messages)

    def test_the_runtime_is_not_reported_as_left_alone(self):
        self.plain()
        self.assertEqual(self.record("-P", "leaf@*"), {"leaf": 10})
        self.assertNotIn("holds liblatent", self.messages)

    def test_gigabytes_of_zeroed_variables(self):
        zeros = self.write("zeros.s", '.bss\n.zero 3000000000\n.section .note.GNU-stack, ""\n')
        self.call("gcc", "-c", zeros)
        source = self.write("small.c", "int leaf(int n) { return n - 1; }\n"
                                       "int main(int n) { return leaf(n); }")
        for compiler in ["gcc"], [harness.LATENT, "cc", "gcc"]:
            self.call(*compiler, "-w", "-O0", source, "zeros.o", "-o", "prog")
            self.assertEqual(self.record("-P", "main,leaf"), {"main": 1, "leaf": 1})

    def test_libc_and_library_calls(self):
        self.plain("-fno-plt")
        calls = self.record("-P", "malloc@libc", "-P", "work")
        self.assertEqual(calls, {"work": 1, "malloc": 11})  # and one for printf()
        self.assertGreaterEqual(sum(self.record("-P", "strlen@libc").values()), 10)
        self.assertEqual(len(self.calls()), 1)
        self.assertEqual(self.record("-P", "*", "-P", "*@libc")["leaf"], 10)
        calls = self.record("--libcalls", "-P", "malloc@libc", "-P", "leaf")
        self.assertEqual(calls, {"leaf": 10, "malloc": 10})

    def test_a_library_that_is_loaded_later(self):
        self.plain()
        plugin = self.plain("-shared", "-fPIC", out="plugin.so")
        self.assertEqual(self.record("-P", "leaf@plugin", command=("./prog", plugin)), {"leaf": 21})
        self.record("-P", "dl*@libc", command=("./prog", plugin))
        self.assertNotIn("sites were left alone", self.messages)

    def test_stripping_changes_nothing_but_names(self):
        for flags in (["-fcf-protection"], ["-no-pie"], ["-Wl,-z,pack-relative-relocs"]):
            self.plain(*flags)
            self.assertIn("split.cold", self.call("nm", "prog").stdout)
            addresses = {row["name"]: row["address"] for row in self.listed("prog")}
            self.assertNotIn("split.cold", addresses)
            self.call("strip", "prog")
            self.assertLessEqual({row["address"] for row in self.listed("prog")},
                                 set(addresses.values()))
            calls = self.record("-P", "*")
            del calls[hex(addresses["pick"])]
            self.assertEqual(calls, {hex(addresses[name]): count for name, count in WHOLE.items()})
        self.assertEqual(self.record("-P", hex(addresses["leaf"])), {hex(addresses["leaf"]): 10})
        self.record("-P", "leaf")
        self.assertRegex(self.messages, "(?s)'leaf' matches no.*is stripped.*DEBUGINFOD_URLS")
        self.assertIn("DEBUGINFOD_URLS", self.latent("list", "-P", "leaf", "prog", status=1).stderr)

    def test_names_from_a_debuginfod_server(self):
        self.need("debuginfod")
        self.plain("-g")
        (self.dir / "served").mkdir()
        self.call("objcopy", "--only-keep-debug", "prog", "served/prog.debug")
        self.call("strip", "prog")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        env = {"DEBUGINFOD_URLS": "", "DEBUGINFOD_CACHE_PATH": str(self.dir / "cache")}
        self.assertNotIn("leaf", [row["name"] for row in self.listed("prog", env=env)])
        self.call("gcc", "-shared", "-fPIC", self.write("local.c", LOOPBACK), "-o", "local.so")
        server = self.start("debuginfod", "-vvv", "-d", ":memory:", "-p", port, "-F", "served",
                            env=env | {"LD_PRELOAD": "./local.so"}, stderr=subprocess.STDOUT)
        self.assertTrue(any("atype=D" in line for line in server.stdout))
        env |= {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1"}
        self.latent("record", "-P", "work,leaf", "-A", "work", "./prog", env=env)
        self.assertEqual(self.calls(), {"work": 1, "leaf": 10})
        self.assertIn('work(n=10, label="label")', self.latent("replay").stdout)

    def test_top_and_metrics(self):
        self.plain()
        table = self.latent("top", "-P", "work,leaf", "./prog").stdout
        self.assertRegex(table, r"(?m)^ *10 .* leaf$")
        self.latent("metrics", "-o", "out.prom", "-P", "work,leaf", "./prog")
        self.assertIn('latent_call_duration_seconds_count{function="leaf"} 10\n',
                      (self.dir / "out.prom").read_text())

    def test_no_cold_part_of_a_large_program_is_taken_for_a_function(self):
        functions = {row["address"] for row in self.listed(harness.LATENT)}
        self.call("strip", "-o", "stripped", harness.LATENT)
        found = {row["address"] for row in self.listed("stripped")}
        self.assertEqual(found - functions, set())
        self.assertGreater(len(found), 0.97 * len(functions))  # the rest is never used

    def test_values(self):
        self.plain("-g", "-fcf-protection")
        self.record("-P", "work,leaf", "-A", "work", "-R", "leaf")
        replay = self.latent("replay").stdout
        self.assertRegex(replay, r'work\(n ?= ?10, label ?= ?"label"\)')
        self.assertIn(str(100000 * 1000003 + 1), replay)

    def test_a_fault_in_moved_code_unwinds_as_it_would_have(self):
        if os.uname().machine != "x86_64":
            self.skipTest("this is not x86-64")
        self.call("g++", "-O2", "-fnon-call-exceptions", "-rdynamic", HERE / "faults.cc",
                  "-o", "prog")
        self.assertEqual(self.record("-P", "at_*"), Counter(
            at_caller=5, at_once=1, at_second=1, at_catcher=1, at_loop=1, at_call=1))
        self.assertIn("at_once+0 at_caller+", self.call("./prog").stdout)

    def test_unwinding_from_every_instruction(self):
        if os.uname().machine != "x86_64":
            self.skipTest("this is not x86-64")
        self.need_flags("g++", "-include", "sys/sdt.h")
        self.call("g++", "-O2", HERE / "steps.cc", "-o", "prog")
        libunwind = harness.system_library("*/libunwind.so.8")
        if not libunwind:
            harness.note_skip("libunwind is not installed")
        for way in filter(None, ["leave", libunwind]):
            with self.subTest(way):
                untraced = self.call("./prog", way)
                traced = self.latent("record", "-P", "by_*", "-T", "steps:*", "./prog", way)
                self.assertEqual(traced.stdout, untraced.stdout)
                self.assertRegex(traced.stderr, r"^\d+ steps, 0 without callers\n")
                self.assertGreater(int(traced.stderr.split()[0]),
                                   2 * int(untraced.stderr.split()[0]))
                self.assertNotIn("left alone", traced.stderr)
                self.assertEqual(len(self.calls()), 11)

    def test_a_plain_jump_is_not_for_threads_that_are_cancelled_anywhere(self):
        """The stub that it leads to is near the program, and has no unwind information."""
        if os.uname().machine != "x86_64":
            self.skipTest("this is not x86-64")
        self.write("tight.c", TIGHT)
        self.call("gcc", "-O2", "tight.c", "-o", "prog")
        self.assertEqual(self.record("-P", "tight,main"), {"main": 1, "tight": 1})
        self.call("gcc", "-O2", "-DCANCELS", "-pthread", "tight.c", "-o", "prog")
        self.assertEqual(self.record("-P", "tight,main"), {"main": 1})
        self.assertIn("1 sites were left alone", self.messages)
        self.call("gcc", "-O2", "-DCANCELS", "-shared", "-fPIC", "tight.c", "-o", "late.so")
        self.call("gcc", "-O2", "tight.c", "-o", "prog")
        self.assertEqual(self.record("-P", "tight,main", command=("./prog", "./late.so")),
                         {"main": 1})
        self.assertIn("1 sites were left alone", self.messages)

    def test_without_unwind_tables(self):
        self.plain("-fno-asynchronous-unwind-tables")
        self.assertEqual(self.record("-P", "*"), {})
        self.assertIn("unwind tables", self.messages)
        self.assertIn("unwind tables", self.latent("check", "prog", status=1).stdout)

    def test_go(self):
        self.need("go")
        self.write("main.go", 'package main\nimport "C"\nfunc main() { println("hello") }\n')
        self.call("go", "build", "-o", "prog", "main.go",
                  env={"GOCACHE": str(harness.BUILD / "go-cache"), "CGO_ENABLED": "1"})
        self.assertEqual(self.record("-P", "*"), {})
        self.assertIn("written in Go", self.messages)
        self.assertIn("written in Go", self.latent("check", "prog", status=1).stdout)

    def test_the_cache(self):
        """It is used, but never for other code with the same build id, nor when it is damaged."""
        env = {"XDG_CACHE_HOME": str(self.dir / "cache")}
        self.plain(self.write("large.c", "const char large[1 << 20] = { 1 };"))
        first = self.listed("prog", env=env)
        saved, = (self.dir / "cache/latent/entries").iterdir()
        self.assertIn(saved.name, self.call("readelf", "-n", "prog").stdout)
        os.utime(saved, (0, 0))
        shutil.copy(self.dir / "prog", self.dir / "copy")
        self.assertEqual([row | {"module": "prog"} for row in self.listed("copy", env=env)], first)
        self.assertEqual(saved.stat().st_mtime, 0)
        saved.write_bytes(saved.read_bytes()[:-40] + b"\x07" * 40)
        self.assertEqual(self.listed("prog", env=env), first)
        with open(self.dir / "prog", "r+b") as file:
            file.seek(next(row["address"] for row in first if row["name"] == "leaf"))
            file.write(bytes(4) if os.uname().machine == "aarch64" else b"\xcc")
        self.assertEqual(self.listed("-P", "leaf", "prog", env=env)[0]["state"], "never")


if __name__ == "__main__":
    harness.main()
