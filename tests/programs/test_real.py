"""Real programs run fully traced with unchanged results, and callgrind agrees on every count."""

import json
import re
from collections import Counter
from pathlib import Path

from harness import CLANG, ROOT, Case, main

HERE = Path(__file__).parent
DUKTAPE = Path("/usr/share/duktape")
GTEST = Path("/usr/src/googletest/googletest")
# Callgrind takes a jump back from a function's cold part for a call.
WHOLE_FUNCTIONS = {"gcc": ["-fno-reorder-blocks-and-partition"]}


def callgrind_calls(text):
    """Calls into the program's own functions. `cob` is the next callee's file, if another."""
    calls, last = Counter(), {}
    for key, value in re.findall(r"^(ob|cob|cfn|calls)=(\S*)", text, re.MULTILINE):
        last[key] = value
        if key == "calls" and last.pop("cob", last["ob"]).endswith("/prog"):
            calls[re.split(r"[.']", last["cfn"])[0]] += int(value)
    return calls


class Checks(Case):
    maxDiff = None

    def check_against_callgrind(self, prog, *arguments):
        self.need("valgrind")
        plain = self.call(
            "valgrind",
            "--tool=callgrind",
            "--compress-strings=no",
            "--callgrind-out-file=calls",
            prog,
            *arguments,
        )
        traced = self.latent("record", prog, *arguments)
        self.assertEqual((traced.stdout, traced.stderr), (plain.stdout, ""))

        report, calls = self.report(), self.calls()
        self.assertEqual(report["lost_events"], 0)
        self.assertEqual(sum(row["unfinished"] for row in report["functions"]), 0)
        self.assertGreater(len(calls), 200)
        expected = callgrind_calls((self.dir / "calls").read_text())
        listed = {
            item["name"]
            for item in json.loads(self.latent("list", "--format", "json", prog).stdout)["items"]
        }
        self.assertEqual(
            {
                name: (calls[name], expected[name])
                for name in listed
                if calls[name] != expected[name]
            },
            {},
        )

    def duktape(self, cc, level):
        self.need(cc)
        if not DUKTAPE.exists():
            self.skipTest("duktape-dev is not installed")
        # Unless told otherwise, it seeds its hashes and its sort from addresses and the time.
        config = (DUKTAPE / "duk_config.h").read_text()
        self.write("duk_config.h", config + "\n#define DUK_USE_GET_RANDOM_DOUBLE(data) 0.5\n")
        self.write("duktape.h", (DUKTAPE / "duktape.h").read_text())
        source, seeds = re.subn(
            r"hash_seed = \(duk_uint32_t\) \(duk_uintptr_t\) res;",
            "hash_seed = 1;",
            (DUKTAPE / "duktape.c").read_text(),
        )
        self.assertEqual(seeds, 1)
        prog = self.build(
            cc,
            level,
            *WHOLE_FUNCTIONS.get(cc, []),
            "-I.",
            self.write("duktape.c", source),
            HERE / "duk.c",
            "-lm",
        )
        self.check_against_callgrind(prog, HERE / "work.js")

    def lua(self, cc):
        self.need(cc)
        source = self.call(ROOT / "scripts" / "debian-source", "lua5.4", status=None)
        if source.returncode:
            self.skipTest(f"no source of Lua: {source.stderr}")
        files = [
            path for path in Path(source.stdout.strip()).glob("src/*.c") if path.name != "luac.c"
        ]
        # Its hashes, and its cache of strings, depend on addresses unless it is told otherwise.
        prog = self.build(
            cc,
            *WHOLE_FUNCTIONS.get(cc, []),
            "-Dluai_makeseed(L)=1",
            "-DSTRCACHE_N=1",
            "-DSTRCACHE_M=1",
            "-DLUA_USE_POSIX",
            *files,
            "-lm",
        )
        self.check_against_callgrind(prog, HERE / "work.lua", 3)

    def googletest(self, cc):
        self.need(cc)
        if not GTEST.exists():
            self.skipTest("googletest is not installed")
        prog = self.build(
            cc,
            "-O0",
            f"-I{GTEST}",
            f"-I{GTEST}/include",
            GTEST / "src/gtest-all.cc",
            GTEST / "src/gtest_main.cc",
            GTEST / "test/googletest-death-test-test.cc",
            GTEST / "test/googletest-message-test.cc",
        )
        passed = re.compile(r"\[  PASSED  \] (\d+) tests")
        count = int(passed.search(self.call(prog).stdout)[1])
        self.assertGreater(count, 50)
        self.assertEqual(int(passed.search(self.latent("record", prog).stdout)[1]), count)
        self.assertEqual(self.report()["lost_events"], 0)
        self.assertGreaterEqual(self.calls()["testing::Test::Run"], count)


class RealPrograms(Checks):
    """Compiling them takes long, so soak_real.py has each one's other compiler."""

    def test_duktape_clang(self):
        self.duktape(CLANG, "-O1")

    def test_lua_gcc(self):
        self.lua("gcc")

    def test_googletest_clang(self):
        self.googletest(CLANG)


if __name__ == "__main__":
    main()
