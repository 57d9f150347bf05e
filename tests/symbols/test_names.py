"""Every name of a function selects it, in a recording and in the readers."""

import fcntl
import json
import os
import pty
import re
import struct
import termios
from pathlib import Path

from harness import BUILD, CLANG, COMPILERS, LATENT, ROOT, Case, main

HERE = Path(__file__).parent


class Names(Case):
    def listed(self, pattern, file="prog"):
        listing = self.latent("list", "--format", "json", "-P", pattern, file).stdout
        return [item["symbol"] for item in json.loads(listing)["items"]]

    def on_terminal(self, columns, *arguments):
        screen, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 1000, columns, 0, 0))
        child = self.start(LATENT, *arguments, stdout=terminal,
                           env={"PAGER": "cat", "NO_COLOR": "1", "COLUMNS": str(columns)})
        os.close(terminal)
        text = b""
        with open(screen, "rb", buffering=0) as lines:
            try:
                while part := lines.read(4096):
                    text += part
            except OSError:  # its other end was closed
                pass
        self.assertEqual(child.wait(), 0)
        return text.decode().splitlines()

    def test_aliases_and_merged_functions(self):
        self.need("ld.lld")
        for cc in COMPILERS:
            with self.subTest(cc):
                self.build(cc, HERE / "aliases.c", "-ffunction-sections", "-fuse-ld=lld",
                           "-Wl,--icf=all")
                for pattern, calls in {"store": {"store_impl": 1}, "right": {"left": 2},
                                       "store,right": {"store_impl": 1, "left": 2}}.items():
                    self.latent("record", "-P", pattern, "./prog")
                    self.assertEqual(self.calls(), calls)
                self.latent("record", "-U", "store", "-N", "right", "./prog")
                self.assertEqual(self.calls(), {"main": 1})
                self.latent("record", "-A", "right=int", "./prog")
                self.assertEqual(self.calls("-F", "right"), {"left": 2})
                self.assertEqual(self.latent("replay", "-N", "store").stdout.count("left(1)"), 2)
                for reader in (["report"], ["graph"], ["report", "-f", "main", "--explain"],
                               ["diff", "trace.latent", "trace.latent"]):
                    self.assertIn("left [also right]", self.latent(*reader).stdout)
                rows = self.report()["functions"]
                self.assertEqual({row["name"]: row["aliases"] for row in rows},
                                 {"main": "", "left": "right", "store_impl": "store"})
                self.assertIn("left [also right]", self.latent("list", "prog").stdout)
                self.assertIn("left [also right]", self.latent("top", "./prog").stdout)

    def test_a_program_that_records_itself(self):
        self.build("gcc", f"-I{ROOT}/include", self.write("own.c", """
            #include <latent/record.h>
            __attribute__((noipa)) void store_impl(void) {}
            void store(void) __attribute__((weak, alias("store_impl")));
            int main(void) {
                struct latent_record_opts opts = { .size = sizeof opts, .pattern = "store" };
                int error = latent_record_start(&opts);
                store_impl();
                return error || latent_record_snapshot("trace.latent");
            }"""), BUILD / "liblatent.a")
        self.call("./prog")
        self.assertEqual(self.calls("-F", "store_impl"), {"store": 1})

    def test_mistakes_in_a_list(self):
        self.build("gcc", HERE / "aliases.c")
        for command, rest in (("record", ["./prog"]), ("report", [])):
            for pattern, message, status in (("main,stroe", "'stroe' matches no", 0),
                                             ("a, b", "leave out the space", 0),
                                             ("a,", "a comma between", 2)):
                done = self.latent(command, "-N", pattern, *rest, status=status)
                self.assertIn(message, done.stderr)

    def test_constructors(self):
        self.build("gcc", self.write("item.cc", """
            struct Item { Item(); };
            Item::Item() {}
            int main() { Item item; }"""), "-O0")
        self.latent("record", "./prog")
        for symbol in ("_ZN4ItemC1Ev", "_ZN4ItemC2Ev"):
            self.assertEqual(self.calls("-F", symbol), {"Item::Item": 1})
        self.assertNotIn("also", self.latent("report").stdout)

    def test_what_is_shown_is_a_pattern(self):
        for cc, debug in zip(COMPILERS, ("-g", "-g0")):
            self.build(cc, "-O0", debug, HERE / "shown.cc")
            self.latent("record", "-P", "a_name*,std::_Function_handler::_M_invoke", "./prog")
            rows = self.report("--sort", "name")["functions"]
            self.assertGreaterEqual(len(rows), 15)
            for columns in (90, 130, 1000):
                head, *lines = self.on_terminal(columns, "report", "--sort", "name")
                labels = [line[head.index("Function"):] for line in lines]
                with self.subTest(cc=cc, columns=columns):
                    self.check_labels(rows, labels)

    def check_labels(self, rows, labels):
        self.assertEqual(len(rows), len(labels))
        for row, label in zip(rows, labels):
            found = self.listed(label)
            self.assertIn(row["symbol"], found, label)
            self.assertIn(row["name"], self.calls("-F", label), label)
            if re.search(r"lambda|\$_|\.cc:\d", row["name"] + label):
                self.assertEqual(len(found), 1, label)

    def test_very_long_symbol(self):
        self.build("gcc", "-O0", self.write("long.cc", f"""
            template <class...> struct Tuple {{ static void get() {{}} }};
            int main() {{ Tuple<{", ".join(["int*"] * 400)}>::get(); }}"""))
        (symbol,) = self.listed("Tuple::get")
        self.assertGreater(len(symbol), 1024)

    def test_cxx_modules(self):
        self.need_flags(CLANG, "-fmodule-output")
        self.write("util.cppm", """
            export module util.io;
            export struct Reader { int get(); };
            int Reader::get() { return 1; }""")
        self.call(CLANG, "-std=c++20", "-fpatchable-function-entry=5", "-fPIC", "-shared",
                  "util.cppm", "-o", "libutil.so")
        for pattern in ("Reader::get", "Reader@util.io::get", "Reader@util.io::get@libutil"):
            self.assertEqual(self.listed(pattern, "libutil.so"), ["_ZNW4utilW2io6Reader3getEv"])

    def test_what_glibc_renames(self):
        self.write("new.c", """
            long strtol(const char *, char **, int);
            long __isoc23_strtol(const char *a, char **b, int c) { return strtol(a, b, c); }""")
        self.call("gcc", "-shared", "-fPIC", "new.c", "-o", "libnew.so")
        self.build("gcc", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64", self.write("main.c", """
            #include <fcntl.h>
            #include <stdio.h>
            long __isoc23_strtol(const char *, char **, int);
            int main(void) {
                int number = 0;
                sscanf("7", "%d", &number);
                printf("%ld %d", __isoc23_strtol("41", 0, 10), open("/none", O_RDONLY));
            }"""), self.dir / "libnew.so")
        self.latent("record", "--libcalls", "-A", "strtol,sscanf,printf,open", "./prog")
        replay = self.latent("replay").stdout
        for call in (' strtol(text="41", end=NULL, base=10)', ' sscanf(text="7", format="%d")',
                     'format="%ld %d")', ' open64(path="/none", flags=0)'):
            self.assertIn(call, replay)

    def test_large_library_overwritten(self):
        self.write("big.c", """
            const char pad[6 << 20] = { 1 };
            #line LINE
            __attribute__((noinline)) long NAME(long count) { return count + pad[count]; }
            long plug(long n) { return NAME(n) + 1; }""")
        for name, line in (("first", 100), ("other", 200)):
            self.build("gcc", "-g", "-shared", "-fPIC", f"-DNAME={name}", f"-DLINE={line}",
                       "big.c", out=f"{name}.so")
        self.build("gcc", self.write("host.c", """
            #include <dlfcn.h>
            #include <stdlib.h>
            int main(int argc, char **argv) {
                void *library = dlopen("./big.so", RTLD_NOW);
                ((long (*)(long))dlsym(library, "plug"))(argc);
                return dlclose(library) || system(argv[1]);
            }"""))
        for change in ("cp other.so big.so", ": >big.so"):
            for mode in (["--ring", "1M"], []):
                with self.subTest(change=change, mode=mode):
                    self.call("cp", "first.so", "big.so")
                    recorded = self.latent("record", *mode, "./prog", change)
                    self.assertIn("has been overwritten", recorded.stderr)
                    lines = {row["name"]: row["line"] for row in self.report()["functions"]}
                    self.assertEqual(lines, {"main": 0, "plug": 0, "first": 0})

    def test_large_library_overwritten_under_libcalls(self):
        self.write("big.c", "const char pad[6 << 20] = { 1 }; void first(void) {}")
        self.call("gcc", "-shared", "-fPIC", "big.c", "-o", "libbig.so")
        self.build("gcc", self.write("main.c", "void first(void); int main(void) { first(); }"),
                   self.dir / "libbig.so")
        self.latent("record", "--libcalls", "--ring", "1M", "sh", "-c", "./prog; : >libbig.so")
        self.assertEqual(self.calls()["first"], 1)


if __name__ == "__main__":
    main()
