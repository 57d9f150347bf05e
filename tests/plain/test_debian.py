"""Debian's stripped programs: the same output, and by address the calls that callgrind counts."""

import json
import os
import re
import shutil
from collections import Counter

import harness

SQL = """create table t(a, b); with recursive n(i) as (select 1 union all select i + 1 from n
where i < 300) insert into t select i, printf('%x', i * i) from n; create index by_b on t(b);
select count(*), sum(a), group_concat(b) from t where b like '%a%' group by a % 7;"""
CALLGRIND = ["valgrind", "--tool=callgrind", "--dump-instr=yes", "--compress-pos=no",
             "--compress-strings=no", "--skip-plt=no", "--callgrind-out-file=counts"]


def callgrind_counts(text, *modules):
    """How often each instruction of the modules ran, by its address in the file."""
    counts, inside, skip = Counter(), False, False
    for line in text.splitlines():
        if line.startswith("ob="):
            inside = line.endswith(modules)
        elif line.startswith("0x") and inside and not skip:
            address, _, count = line.split()
            counts[int(address, 16)] += int(count)
        skip = line.startswith("calls=")  # the next line has what the callee cost
    return counts


class Debian(harness.Case):
    def loops_to_start(self, path, address):
        """Such a function runs its first instruction more often than it is called."""
        code = self.call("objdump", "-d", f"--start-address={address}",
                         f"--stop-address={address + 64}", path).stdout
        return re.search(rf"\tj\w+ +{address:x} <", code)

    def compare(self, command, module=None, env=None, status=0, at_once=False):
        """With `at_once` both count the same run, for a program whose calls vary between runs."""
        self.need(command[0], "valgrind", "objdump")
        path = os.path.realpath(module or shutil.which(command[0]))
        name = os.path.basename(path)
        counted, plain = [*CALLGRIND, *command], command
        pattern = f"*@{name.partition('.so')[0]}" if module or at_once else "*"
        untraced = self.call(*(plain if at_once else counted), env=env, status=status)
        traced = self.latent("record", "-P", pattern, "--", *(counted if at_once else plain),
                             env=env, status=status)
        self.assertEqual(traced.stdout, untraced.stdout)
        # callgrind books what a jump leads to under the jumper, whose moved code has no file.
        expected = callgrind_counts((self.dir / "counts").read_text(), path, *["???"] * at_once)
        calls = {row["address"]: row["calls"] for row in self.report()["functions"]}
        listed = json.loads(self.latent("list", "--format", "json", path).stdout)["items"]
        movable = [row["address"] for row in listed if row["state"] == "off"]
        self.assertGreaterEqual(len(movable), 0.99 * len(listed))
        wrong = {hex(address): (calls.get(address, 0), expected[address]) for address in movable
                 if calls.get(address, 0) != expected[address]
                 and not (0 < calls.get(address, 0) < expected[address]
                          and self.loops_to_start(path, address))}
        print(f"{name}: {len(calls)} functions, {sum(calls.values())} calls, {len(wrong)} differ")
        self.assertGreater(len(calls), 50)
        self.assertEqual(wrong, {})


class Quick(Debian):
    def test_git(self):
        self.write("old", "".join(f"line {i * i % 97}\n" for i in range(400)))
        self.write("new", "".join(f"line {i * i % 89}\n" for i in range(400)))
        self.compare(["git", "diff", "--no-index", "--stat", "-p", "old", "new"], status=1)

    def test_sqlite(self):
        self.compare(["sqlite3", ":memory:", SQL], harness.system_library("*/libsqlite3.so.0"))


if __name__ == "__main__":
    harness.main()
