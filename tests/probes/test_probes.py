"""USDT probes as tracepoints."""

import json
import os
import platform
import re
import subprocess
from pathlib import Path

from harness import LATENT, Case, links_with, main

SOURCE = Path(__file__).with_name("probed.c")
OWN = """
#include <latent/tracepoint.h>
LATENT_DEFINE_TRACEPOINT(db, query, (long, id));
int main(void) { latent_trace(db, query, 7); return 0; }
"""


class Probes(Case):
    def setUp(self):
        super().setUp()
        if platform.machine() != "x86_64":
            self.skipTest("probes are recorded only on x86-64")
        self.need_flags("gcc", "-include", "sys/sdt.h")

    def compile(self, *command):
        self.call(*(command or ["gcc", "-O2"]), "-pthread", SOURCE, "-o", "prog")

    def events(self, provider="shop"):
        return re.findall(rf"\b{provider}:(\w+.*?)(?: \*/)?$", self.latent("replay").stdout, re.M)

    def test_arguments_and_live_state(self):
        for command in (["gcc", "-O2"], ["gcc", "-O0", "-no-pie", "-fno-pie"],
                        [LATENT, "cc", "gcc", "-O2"]):
            with self.subTest(command):
                self.compile(*command)
                run = self.latent("record", "-T", "shop:*", "-T", "shop:order=id:int,item:str",
                                  "./prog")
                self.assertEqual(run.stdout, "1001 1\n")
                self.assertRegex(run.stderr, "shop:crowded at .* left alone, since other code")
                self.assertEqual(self.events(), [
                    'order(id=7, item="tea", arg2=2.5)', "guarded(arg0=14)",
                    "order(id=8, item=NULL, arg2=-1)", "guarded(arg0=16)",
                    *["after(arg0=8, arg1=128)", "before(arg0=1)"] * 4,
                    "places(arg0=-20, arg1=30, arg2=-1, arg3=255, arg4=-5, arg5=<unreadable>, "
                    "arg6={...})",
                    "padded()", "first(arg0=1)"])

    def test_a_probe_comes_before_the_entry_that_it_lies_in(self):
        self.compile()
        run = self.latent("record", "-T", "shop:first", "-P", "first,places", "./prog")
        self.assertEqual(run.stdout, "1001 0\n")
        self.assertIn("first, since a probe that -T has chosen", run.stderr)
        self.assertEqual((self.events(), self.calls()), (["first(arg0=1)"], {"places": 1}))
        self.latent("record", "-T", "shop:order", "-P", "first", "./prog")
        self.assertEqual(self.calls(), {"first": 1})

    def test_list(self):
        self.compile()
        items = json.loads(self.latent("list", "--format", "json", "./prog").stdout)["items"]
        probes = {item["name"]: item for item in items if item["kind"] == "probe"}
        self.assertEqual(len(probes), 8)
        self.assertEqual(probes["shop:order"]["remark"], "signed arg0, unsigned arg1, float arg2")
        self.assertEqual([name for name in probes if probes[name]["state"] == "never"],
                         ["shop:crowded"])

    def test_a_probe_in_code_that_the_linker_dropped(self):
        self.write("dead.c", "#include <sys/sdt.h>\n"
                             "void dead(int n) { DTRACE_PROBE1(shop, dead, n); }\n"
                             "int main(void) { DTRACE_PROBE(shop, live); return 0; }\n")
        for linker in ("bfd", "lld", "mold"):
            if links_with("gcc", linker):
                self.call("gcc", "-fPIE", "-pie", "-ffunction-sections", "-Wl,--gc-sections",
                          f"-fuse-ld={linker}", "dead.c")
                self.assertNotIn("never", self.latent("list", "-P", "shop:*", "a.out").stdout)

    def test_bad_types(self):
        for pattern in ("a:b=", "a:b=text", "a:b=int str", "a:b=,int", "a:b=" + "int," * 200):
            run = self.latent("record", "-T", pattern, "true", status=None)
            self.assertNotEqual(run.returncode, 0)
            self.assertIn("types", run.stderr)

    def test_own_tracepoints_are_recorded_once(self):
        program = self.build("gcc", self.write("own.c", OWN))
        self.assertNotIn("left alone", self.latent("record", "-T", "db:*", program).stderr)
        self.assertEqual(self.events("db"), ["query(id=7)"])
        self.assertEqual(self.latent("list", program).stdout.count("db:query"), 1)

    def test_attaching_leaves_code_and_semaphores_as_they_were(self):
        self.compile()
        server = self.start("./prog", "serve", stdin=subprocess.PIPE)
        before = server.stdout.readline()
        for types in ("int,str", "int,ptr", "int,str"):
            self.latent("record", "-p", server.pid, "--duration", "300ms", "-T", "shop:*",
                        "-T", f"shop:order={types}")
            events = set(self.events())
            self.assertLessEqual({"guarded(arg0=2)", "after(arg0=8, arg1=128)", "before(arg0=1)"},
                                 events)
            self.assertEqual('order(arg0=1, arg1="tea", arg2=1.5)' in events, "str" in types)
            server.stdin.write("\n")
            server.stdin.flush()
            self.assertEqual(server.stdout.readline(), before)

    def test_python(self):
        python = "/usr/bin/python3"
        if not os.path.exists(python) or b"import__find__load__start" not in Path(
                python).read_bytes():
            self.skipTest("the system's Python has no probes")
        self.latent("record", "-T", "python:import__find__load__start=module:str", python, "-S",
                    "-c", "import colorsys")
        self.assertEqual(self.events("python")[-1], 'import__find__load__start(module="colorsys")')


if __name__ == "__main__":
    main()
