"""`latent list` and `latent check`, and through them the ELF reader."""

import csv
import json
import os
import random
import re

from elf import EXTRA, PROGRAMS, SMALL, UNTIMED, BuildCase, Elf
from harness import CLANG, COMPILERS, LATENT, SUPPORT, links_with, main

PLAIN = "-fpatchable-function-entry=5"
RETURNS = PROGRAMS / "returns.c"


class ListCase(BuildCase):
    def items(self, *arguments):
        return json.loads(self.latent("list", "--format", "json", *arguments).stdout)["items"]

    def names(self, *arguments):
        return sorted(item["name"] for item in self.items(*arguments))


class List(ListCase):
    def test_names_and_patterns(self):
        self.build("gcc", PROGRAMS / "names.cc", "-fPIC", "-shared", out="libnames.so.1.2")
        everything = ["aliased", "cloned", "crate::rust", "main", "ns::Type::method",
                      "ns::Type::operator[]", "promoted"]
        for pattern, names in {
                "*": everything, "@libnames": everything, "*@libnames.so.1": everything,
                "ns::*": everything[4:6], "ns::Type::operator[]": everything[5:6],
                "cloned": ["cloned"], "promoted@lib*": ["promoted"], "*l": [], "Type": [],
                "_ZN2ns4Type6methodEl": everything[4:5], "main@libother": []}.items():
            with self.subTest(pattern):
                if names:
                    self.assertEqual(self.names("-P", pattern, "libnames.so.1.2"), names)
                else:
                    self.assertIn("nothing matches", self.latent(
                        "list", "-P", pattern, "libnames.so.1.2", status=1).stderr)
        rows = csv.DictReader(
            self.latent("list", "--format", "csv", "libnames.so.1.2").stdout.splitlines())
        self.assertEqual(sorted(row["name"] for row in rows), everything)

    def test_abi_tags_and_thunks(self):
        source = self.write("tags.cc", """
            struct A { virtual void a() {} };
            struct B { virtual void operator()(void (*)(int)) const {} };
            struct C : A, B { void operator()(void (*)(int)) const override {} } c;
            [[gnu::abi_tag("cxx11", "v2")]] int text() { return 0; }
            int main() {}""")
        self.build("gcc", "-O0", source)
        for pattern in ("text", "t*t", "text[abi:cxx11][abi:v2]"):
            self.assertEqual(self.names("-P", pattern, "prog"), ["text[abi:cxx11][abi:v2]"])
        if CLANG:
            self.build(CLANG, "-O0", source)
            self.assertEqual(self.names("-P", "*thunk*", "prog"),
                             ["non-virtual thunk to C::operator()"])

    def test_plain_table(self):
        for cc in COMPILERS:
            for linker in ("bfd", "lld", "mold"):
                if links_with(cc, linker):
                    self.call(cc, PLAIN, f"-fuse-ld={linker}", SMALL)
                    self.assertEqual(self.names("a.out"), ["main", "twice"])

    def test_lines_and_separate_debug_files(self):
        for cc, build_id in zip(COMPILERS, ("sha1", "none")):
            self.build(cc, "-g", SMALL, f"-Wl,--build-id={build_id}")
            wanted = self.items("-l", "prog")
            (twice,) = [item for item in wanted if item["name"] == "twice"]
            self.assertEqual((twice["file"], twice["line"]), (str(SMALL), 3))
            self.call("objcopy", "--only-keep-debug", "--compress-debug-sections", "prog", "debug")
            self.call("objcopy", "--strip-all", "--add-gnu-debuglink=debug", "prog")
            self.assertEqual(self.items("-l", "prog"), wanted)
            self.build(cc, "-g", SMALL, EXTRA, out="debug")
            self.assertEqual(self.names("prog"), sorted(hex(item["address"]) for item in wanted))

    def test_damaged_files(self):
        good = (self.dir / self.build("gcc", "-g", RETURNS)).read_bytes()
        choices = random.Random(1)
        for _ in range(60):
            data = bytearray(good[:choices.choice([len(good), choices.randrange(len(good))])])
            for _ in range(20 * bool(data)):
                place = choices.choice([choices.randrange(2000), -choices.randrange(3000)])
                data[place % len(data)] = choices.choice([0, 1, 0x7f, 0xff])
            (self.dir / "damaged").write_bytes(data)
            for command in (["list", "-l"], ["check"]):
                self.assertIn(self.latent(*command, "damaged", status=None).returncode, (0, 1))


class ReturnAddress(ListCase):
    def assert_untimed_as_named(self, path, named=None):
        items = self.items(path)
        names = {item["address"]: item["name"] for item in named or items}
        self.assertGreaterEqual(len(items), 14)
        self.assertEqual(
            sorted(names[item["address"]] for item in items if item.get("remark") == "untimed"),
            sorted(name for name in names.values() if name.startswith("needs_")))

    def assert_readers_are_untimed(self, path):
        """Leaves out tail calls, which depend on the optimiser, and assembly."""
        untimed = {item["name"]: "remark" in item for item in self.items(path)
                   if not re.search("_by_|_dl|_to_|_after_", item["name"])}
        self.assertEqual({name for name in untimed if untimed[name]},
                         {name for name in untimed if name.startswith("needs_")})

    def test_built_by_latent_cc(self):
        for cc in COMPILERS:
            for flags in ([], ["-fno-plt", "-fcf-protection"], ["-fPIC", "-shared"], ["-static"],
                          ["-fcf-protection", "-Wl,-z,ibtplt"], ["-fuse-ld=lld"],
                          ["-fuse-ld=mold"]):
                if "-fuse" in "".join(flags) and not links_with(cc, flags[0][9:]):
                    continue
                with self.subTest(cc=cc, flags=flags):
                    self.assert_untimed_as_named(self.build(cc, RETURNS, *flags))

    def test_plain_and_stripped(self):
        for cc in COMPILERS:
            for flags in (["-O2"], ["-O2", "-fno-omit-frame-pointer"]):
                with self.subTest(cc=cc, flags=flags):
                    self.call(cc, PLAIN, "-D_GNU_SOURCE", f"-I{SUPPORT}", *flags, RETURNS, "-ldl")
                    self.assert_untimed_as_named("a.out")
                    named = self.items("a.out")
                    self.call("strip", "a.out")
                    self.assert_untimed_as_named("a.out", named)

    def test_every_kind_of_code(self):
        bare = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
        for cc in COMPILERS:
            for flags in (["-O0"], ["-Os"], ["-O3", "-mavx2"], ["-fno-omit-frame-pointer"], []):
                for tables in ([], bare):
                    with self.subTest(cc=cc, flags=flags + tables):
                        self.build(cc, RETURNS, *flags, *tables)
                        self.assert_readers_are_untimed("prog")

    def test_more_than_the_first_link_has_room_for(self):
        source = self.write("many.c", "".join(
            f"void *f{i}(void) {{ return (char *)__builtin_return_address(0) + {i}; }}\n"
            for i in range(300)))
        start, stop = Elf(self.dir / self.build("gcc", "-O0", source, SMALL)).table(UNTIMED)
        self.assertEqual(stop - start, 4 * 300)

    def test_in_a_default_argument(self):
        for cc in COMPILERS:
            self.build(cc, PROGRAMS / "names.cc", "-Wall", "-Wextra", "-pedantic", "-Werror")
            self.assertEqual([item["name"] for item in self.items("prog") if "remark" in item],
                             ["main"])


class Check(BuildCase):
    def assert_says(self, path, status, *phrases):
        text = self.latent("check", path, status=status).stdout
        for phrase in phrases:
            self.assertIn(phrase, text)
        return text

    def test_good_program(self):
        for cc in COMPILERS:
            text = self.assert_says(self.build(cc, SMALL), 0, "2 sites", "can be traced")
            self.assertNotIn("warning", text)

    def test_what_the_compiler_makes_needs_no_site(self):
        source = self.write("local.cc", """
            __attribute__((target_clones("avx2", "default"))) int zero() { return 0; }
            thread_local int n = zero();
            int main() { return n; }""")
        for cc in COMPILERS:
            self.assertNotIn("warning", self.assert_says(self.build(cc, "-O0", source), 0))

    def test_missing_sites(self):
        self.call("gcc", SMALL, "-o", "plain")
        # Before glibc 2.34 a program had two more, and one of them is a bare return.
        traced, total = (3, 4) if "__libc_csu_init" in self.call("nm", "plain").stdout else (2, 2)
        self.assert_says("plain", 0, "has no sites", "-P '*'", f"{traced} of its {total} functions")
        self.assertIn(f"{traced} of {total} functions without a site",
                      self.latent("list", "plain").stdout)
        self.call("gcc", "-c", EXTRA)
        self.assert_says(self.build("gcc", SMALL, "extra.o"), 0, "2 functions without", "extra")
        self.assert_says("extra.o", 1, "an object")

    def test_plain_gcc_sites(self):
        self.call("gcc", PLAIN, SMALL)
        self.assert_says("a.out", 0, "five one-byte NOPs")
        self.call("gcc", "-fpatchable-function-entry=2", SMALL)
        self.assert_says("a.out", 1, "without room")

    def test_entries_lost_by_the_link(self):
        self.call("gcc", PLAIN, "-c", EXTRA)
        self.latent("cc", "gcc", "-c", SMALL)
        self.call("gcc", "small.o", "extra.o")
        self.assert_says("a.out", 0, "lost their table entries")
        self.latent("cc", "gcc", "small.o", "extra.o")
        self.assertNotIn("warning", self.assert_says("a.out", 0, "4 sites"))

    def test_stripped_static_setuid_and_foreign(self):
        self.assert_says(self.build("gcc", SMALL, "-static"), 1, "--link-runtime")
        self.assert_says(self.build("gcc", SMALL, "-s"), 0, "stripped")
        (self.dir / "prog").chmod(0o4755)
        self.assert_says("prog", 0, "setuid")
        with open(self.dir / "prog", "r+b") as file:
            file.seek(18)
            file.write(b"\xf3")
        self.assert_says("prog", 1, "built for another CPU")

    def test_record_explains_an_empty_trace(self):
        self.assertIn("--link-runtime",
                      self.latent("record", self.build("gcc", SMALL, "-static")).stderr)
        self.assertEqual(self.latent("record", "true").stderr.count("true has no sites"), 1)

    def test_libraries(self):
        self.build("gcc", EXTRA, "-fPIC", "-shared", out="libextra.so")
        self.call("gcc", SMALL, "-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", "-lextra")
        self.assert_says("a.out", 0, "libextra.so has 2 sites", "a.out has no sites", "libc.so.6")
        (self.dir / "libextra.so").unlink()
        self.assert_says("a.out", 0, "libextra.so is needed, but was not found")

    def test_the_loaders_configuration_may_include_by_a_relative_path(self):
        self.need("unshare")
        self.write("conf", "include ld.so.conf.d/*.conf  # as Fedora has it\n")
        script = 'mount --bind conf /etc/ld.so.conf && "$@"'
        private = ["unshare", "--mount", "sh", "-c", script, "sh"]
        if self.call(*private, "true", status=None).returncode:
            self.skipTest("no private mounts")
        text = self.call(*private, LATENT, "check", self.build("gcc", SMALL)).stdout
        self.assertRegex(text, r"libraries without sites: .*libc\.so\.6")

    def test_not_a_program(self):
        self.assert_says(self.write("script", "#!/bin/sh\n"), 1, "script for /bin/sh")
        self.assert_says(self.write("empty", ""), 1, "not an ELF")
        self.assert_says(".", 1, "directory")
        os.mkfifo(self.dir / "fifo")
        self.assert_says("fifo", 1, "not an ELF")
        (self.dir / "cut").write_bytes((self.dir / self.build("gcc", SMALL)).read_bytes()[:5000])
        self.assert_says("cut", 1, "truncated")
        for command in ("check", "list"):
            self.assertIn("No such file", self.latent(command, "missing", status=1).stderr)
            self.latent(command, status=2)


main()
