"""record --locks, report --locks and what --explain says of waits."""

import base64
import glob
import re
import signal
import subprocess
import time
import zlib
from pathlib import Path

import harness
from harness import CLANG, LATENT

SOURCE = Path(__file__).with_name("contend.cc")
MS = 1_000_000


def line_of(mark):
    lines = SOURCE.read_text().splitlines()
    return f"contend.cc:{1 + next(i for i, line in enumerate(lines) if line.endswith(mark))}"


def code_range(pid):
    line = next(line for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                if "xp " in line and line.endswith("/prog"))
    return [int(word, 16) for word in line.split()[0].split("-")]


def code_of(pid, start, end):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        return memory.read(end - start)


class Locks(harness.Case):
    programs = {}

    def program(self, *flags, sites=True):
        """Built once for all tests."""
        key = (flags, sites)
        if key not in self.programs:
            self.call(*([LATENT, "cc"] if sites else []), "g++", "-std=c++17", "-O2", "-g",
                      "-pthread", *flags, SOURCE, "-o", "prog")
            self.programs[key] = (self.dir / "prog").read_bytes()
        (self.dir / "prog").write_bytes(self.programs[key])
        (self.dir / "prog").chmod(0o755)
        return "./prog"

    def play(self, scene, *options, program=None):
        """The two numbers that the program prints."""
        done = self.latent("record", "--locks", *options, program or self.program(), scene)
        self.assertNotIn("warning", done.stderr)
        return map(int, done.stdout.split())

    def check(self, lock, name, holder, waiter, waited, tid):
        self.assertEqual((lock["name"], lock["waits"]), (name, 1))
        self.assertTrue(49 * MS <= lock["wait_ns"] <= waited * 1.01, (lock, waited))
        self.assertEqual([each["function"] for each in lock["waiters"]], [waiter])
        worst = lock["holders"][0]
        self.assertEqual((worst["function"], worst["tid"]), (holder, tid))
        self.assertTrue(49 * MS <= worst["blocked_ns"] <= min(lock["wait_ns"], lock["hold_ns"]))

    def scene(self, scene, *expected, options=(), program=None):
        waited, tid = self.play(scene, *options, program=program)
        lock, = self.report("--locks")["locks"]
        self.check(lock, *expected, waited, tid)
        return lock

    def test_mutex_with_and_without_sites(self):
        for sites in (True, False):
            lock = self.scene("mutex", "table", "Cache::compact", "lookup",
                              program=self.program(sites=sites))
            self.assertTrue(lock["holders"][0]["source"].endswith(line_of("// compact")), lock)
            self.assertTrue(lock["waiters"][0]["source"].endswith(line_of("// lookup")), lock)

    def test_wrappers_that_are_not_inlined(self):
        for sites in (True, False):
            program = self.program("-O0", sites=sites)
            lock = self.scene("mutex", "table", "Cache::compact", "lookup", program=program)
            self.assertTrue(lock["waiters"][0]["source"].endswith(line_of("// lookup")), lock)
            self.scene("writer", "catalog", "rebuild", "find", program=program)

    def test_libcxx(self):
        """Its std::mutex::lock lies in the library, and has no frame pointer."""
        roots = sorted(glob.glob("/usr/lib/llvm-*/include/c++/v1"))
        if not roots or not CLANG:
            self.skipTest("libc++ is not installed")
        lib = roots[-1].replace("include/c++/v1", "lib")
        self.call(CLANG, "-std=c++17", "-O2", "-g", "-pthread", "-nostdinc++", "-isystem",
                  roots[-1], SOURCE, f"-L{lib}", f"-Wl,-rpath,{lib}", "-lc++", "-lc++abi",
                  "-o", "prog")
        lock = self.scene("mutex", "table", "Cache::compact", "lookup", program="./prog")
        self.assertTrue(lock["waiters"][0]["source"].endswith(line_of("// lookup")), lock)
        self.assertEqual(lock["holds"], 2)
        self.scene("recursive", "again", "enter_twice", "enter_again", program="./prog")
        self.scene("condition", "queue", "consume", "produce", program="./prog")

    def test_rwlock(self):
        self.scene("reader", "catalog", "scan", "insert")
        self.scene("writer", "catalog", "rebuild", "find")

    def test_recursive_mutex(self):
        self.scene("recursive", "again", "enter_twice", "enter_again")

    def test_other_options_leave_locks_alone(self):
        for options in (["-t", "1s"], ["--ring", "1M"], ["--libcalls"], ["-P", "lookup"]):
            with self.subTest(options):
                self.scene("mutex", "table", "Cache::compact", "lookup", options=options)

    def test_wait_that_times_out(self):
        self.scene("timed", "timed", "keep_timed", "give_up")

    def test_condition_is_no_contention(self):
        lock = self.scene("condition", "queue", "consume", "produce")
        calls = {each["name"]: each for each in self.report()["functions"]}
        self.assertLess(lock["hold_ns"], calls["consume"]["total_ns"] - 290 * MS)

    def test_c11(self):
        lock = self.scene("c11", "ledger", "audit", "book")
        self.assertTrue(lock["holders"][0]["source"].endswith(line_of("// audit")), lock)
        self.assertEqual(lock["holds"], 3)

    def test_wait_that_never_ends(self):
        _, tid = self.play("stuck")
        lock, = self.report("--locks")["locks"]
        self.assertEqual((lock["unfinished"], lock["holders"][0]["tid"]), (1, tid))
        self.assertGreater(lock["wait_ns"], 0)

    def test_uncontended_locks_take_no_room(self):
        self.play("mutex")  # its trace must not pass for the next
        count, _ = self.play("calm", program=self.program(sites=False))
        self.assertEqual(count, 1000000)
        report = self.report("--locks")
        self.assertEqual(report["locks"], [])
        self.assertEqual([(lock["name"], lock["holds"]) for lock in report["uncontended"]],
                         [("calm", count)])
        self.assertLess((self.dir / "trace.latent").stat().st_size, 100000)

    def test_the_budget_counts_locks(self):
        done = self.latent("record", "--locks", "--max-overhead", "1", self.program(sites=False),
                           "calm")
        self.assertIn("beyond --max-overhead", done.stderr)

    def test_crowd_still_excludes(self):
        count, _ = self.play("crowd", "-t", "1ms")
        self.assertEqual(count, 400000)
        report = self.report("--locks")
        lock, = report["locks"] + report["uncontended"]
        self.assertEqual((lock["name"], lock["holds"]), ("busy", count))
        self.assertLessEqual(sum(each["blocked_ns"] for each in lock["holders"]),
                             lock["wait_ns"] * 1.01)

    def test_explain(self):
        for options, trace in (([], "trace.latent"),
                               (["--snapshot-when", "lookup>30ms"], "trace.1.latent")):
            _, tid = self.play("mutex", *options)
            text = self.latent("report", "-f", "lookup", "--explain", trace).stdout
            self.assertRegex(
                text, rf"waited [\d.]+ m?s for `table`, held by thread {tid} in `Cache::compact`")
            # A page fault may block the thread too, but not for the 50 ms or more of this wait.
            self.assertNotRegex(text, r"blocked (\d\d+\.\d+ ms|[\d.]+ s)\b.* in `")

    def test_page_names_the_holder(self):
        for options in ([], ["--ring", "1M"]):
            _, tid = self.play("mutex", *options)
            self.latent("view", "-o", "page.html")
            part = re.search(r'id="part-texts"[^>]*>([^<]*)<', (self.dir / "page.html").read_text())
            self.assertIn(f"`table`, held by thread {tid} in `Cache::compact`".encode(),
                          zlib.decompress(base64.b64decode(part[1])))

    def test_explain_other_waits(self):
        if "perf_event_open" in self.latent("record", "--locks", self.program(), "futex").stderr:
            self.skipTest("perf_event_open is not allowed here")
        blocked, = self.report("-f", "main", "--explain")["blocked"]
        self.assertEqual(blocked["function"], "bare_futex")
        self.assertGreater(blocked["blocked_ns"], 40 * MS)

    def test_call_sites_are_the_users_lines(self):
        self.latent("record", "--libcalls", self.program(), "mutex")
        callers = str(self.report("-f", "pthread_mutex_lock")["callers"])
        self.assertIn(line_of("// lookup").split(":")[1], callers)
        self.assertNotIn("gthr", callers)

    def test_pattern_of_an_inlined_function(self):
        for sites in (True, False):
            done = self.latent("record", "-P", "Cache::compact", self.program(sites=sites), "none")
            self.assertIn("'Cache::compact' was inlined into maintain", done.stderr)

    def test_attached(self):
        """The first hold begins before the recording, and a million calls strain the budget."""
        child = self.start(self.program(sites=False), "attach", stdin=subprocess.PIPE)
        self.assertEqual(child.stdout.readline(), "held\n")
        code = code_range(child.pid)
        before = code_of(child.pid, *code)
        recorder = self.start(LATENT, "record", "--locks", "-p", child.pid)
        while "lock_held" not in self.latent("replay", status=None).stdout:
            self.assertIsNone(recorder.poll())
            time.sleep(0.1)
        child.stdin.write("1")
        child.stdin.flush()
        lines = [child.stdout.readline().split() for _ in range(3)]
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(60), 0)
        self.assertEqual(code_of(child.pid, *code), before)
        child.communicate("2", timeout=60)
        self.assertEqual(child.returncode, 0)
        lock, = self.report("--locks")["locks"]
        self.assertEqual((lock["name"], lock["waits"]), ("table", 2))
        holders = {each["function"]: each for each in lock["holders"]}
        for function, line in (("keep_until_told", lines[0]), ("Cache::compact", lines[2])):
            self.assertEqual(holders[function]["tid"], int(line[1]))
            self.assertGreater(holders[function]["blocked_ns"], 49 * MS)


if __name__ == "__main__":
    harness.main()
