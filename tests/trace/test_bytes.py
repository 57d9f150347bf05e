"""Files made byte by byte from docs/trace-format.md: good ones, broken ones and later versions."""

import random
import shutil
import struct
import zlib

from harness import LATENT, Case, main

DEFINITIONS, EVENTS, INDEX, END = 1, 2, 3, 4
LEFT, TAIL, STATE, STATE_FRAME = 3, 6, 21, 22
RETURN, ANCHOR, SWITCH, STACK, STACK_END = 0, 10, 18, 19, 20
STATE_END, EXTENSION, ENTER = 23, 24, 25
NO_TIME = (2**64 - 1, 0)


def varints(*numbers):
    data = bytearray()
    for number in numbers:
        while number > 127:
            data.append(number & 127 | 128)
            number >>= 7
        data.append(number)
    return bytes(data)


def record(kind, attributes):
    data = varints(kind)
    for tag, value in attributes.items():
        text = isinstance(value, bytes)
        data += varints(2 * tag + text, len(value) if text else value) + (value if text else b"")
    return data + b"\0"


def plain(*sections):
    return b"".join(struct.pack("<III", 0, len(data), len(data)) + data for data in sections)


class File:
    def __init__(self, version=1):
        self.data = b"\x89LATENT\n" + struct.pack("<II", version, 0)
        self.headers = []

    def chunk(self, kind, body, times=NO_TIME, key=False):
        header = b"\x8cCHK" + struct.pack("<HHIIQQI", kind, key, len(self.headers), len(body),
                                          *times, zlib.crc32(body))
        self.headers.append(header + struct.pack("<I", zlib.crc32(header)))
        self.data += self.headers[-1] + body
        return self

    def define(self, more=b"", name=b"work"):
        return self.chunk(DEFINITIONS, plain(
            more + record(3, {1: 5, 3: name, 40: b"a later one", 41: 7}) + record(4, {2: 5}) +
            record(6, {3: 100})))

    def events(self, ops, deltas, start=1000):
        """A key chunk with one new stack."""
        ops = varints(STATE_END, STACK, 0, 1, 0, 0, ANCHOR, 1) + ops
        body = plain(ops, varints(start, *deltas))
        return self.chunk(EVENTS, body, (start, min(start + sum(deltas), 2**64 - 1)), key=True)

    def calls(self, count, start):
        """Each takes 10 ns."""
        ops = varints(ENTER, RETURN) * count + varints(STACK_END, 0)
        return self.events(ops, [0, 10] * count, start)

    def end(self):
        offset = len(self.data)
        self.chunk(INDEX, struct.pack("<Q", 0) + b"".join(self.headers))
        return self.chunk(END, struct.pack("<Q", offset)).data


class Bytes(Case):
    def read(self, data, *options, says=None):
        (self.dir / "trace.latent").write_bytes(data)
        errors = self.latent("report", *options).stderr
        if says:
            self.assertIn(says, errors)
        else:
            self.assertEqual(errors, "")
        return self.calls(*options)

    def refused(self, data, says):
        (self.dir / "bad").write_bytes(data)
        for command in ("report", "info"):
            done = self.latent(command, "bad", status=1)
            self.assertRegex(done.stderr, says)
            self.assertEqual(done.stdout, "")

    def three_chunks(self):
        file = File().define().calls(1, 1000)
        start = len(file.data)
        end = len(file.calls(10, 2000).data)
        return file.calls(100, 3000).end(), start, end

    def test_what_is_no_trace(self):
        self.refused(b"", "bad is empty")
        self.refused(b"total 0\n" * 9, "bad is not a latent trace")
        self.refused(File().data[:11], "not a latent trace")
        self.refused(open(shutil.which("sh"), "rb").read(64), "is a program")
        self.refused(File(version=3).end(), "version 3, .* up to version 2")
        for path, says in (("absent", "cannot open absent"), (".", "directory"),
                           ("/dev/zero", "not a")):
            self.assertIn(says, self.latent("report", path, status=1).stderr)

    def test_empty(self):
        self.assertEqual(self.read(File().end(), says="is empty"), {})
        self.assertEqual(self.read(File().data, says="cut short"), {})

    def test_additions_are_skipped(self):
        file = File().chunk(99, b"a later chunk").define(record(77, {1: b"a later record"}))
        file.events(varints(ENTER, EXTENSION, 9, 3) + b"\xff\xff\xff" + varints(RETURN), [0, 10])
        self.assertEqual(self.read(file.end()), {"work": 1})

    def test_a_hit_of_no_tracepoint_costs_no_calls(self):
        file = File().define().events(varints(ENTER, 14, 77, 0, 0, RETURN), [0, 1, 9])
        self.assertEqual(self.read(file.end()), {"work": 1})

    def test_cut(self):
        data, start, end = self.three_chunks()
        self.assertEqual(self.read(data), {"work": 111})
        for size, count in ((start, 1), (end - 1, 1), (end, 11), (len(data) - 1, 111)):
            self.assertEqual(self.read(data[:size], says="cut short"), {"work": count})
            self.assertFalse(self.report()["complete"])

    def test_damage_costs_one_chunk(self):
        data, start, end = self.three_chunks()
        for damaged in (data[:end - 3] + b"\xff" + data[end - 2:], data[:start] + data[end:],
                        data[:end - 9] + data[end:], data[:start] + bytes(9000) + data[start + 8:]):
            self.assertEqual(self.read(damaged, says="in 1 of its chunks"), {"work": 101})
        self.assertEqual(self.read(data + data, says="damaged"), {"work": 111})

    def test_lost_names(self):
        data = self.three_chunks()[0].replace(b"work", b"fork")
        self.assertEqual(self.read(data, says="damaged"), {"<unknown>": 111})

    def test_a_time_range_reads_only_its_chunks(self):
        data, _, end = self.three_chunks()
        damaged = data[:end - 3] + b"\xff" + data[end - 2:]
        self.assertEqual(self.read(damaged, "-r", "2000~"), {"work": 100})
        self.assertEqual(self.read(damaged, "-r", "~500"), {"work": 1})

    def test_nonsense_with_good_checksums(self):
        for ops, deltas in (([RETURN], [1]), ([ENTER + 9], [1]), ([SWITCH, 7, 0], []),
                            ([ENTER], []), ([ENTER], [2**64 - 1]), ([STACK, 2**40, 1, 0, 0], []),
                            ([EXTENSION, 0, 2**60], [])):
            data = File().define().events(varints(*ops), deltas).calls(3, 5000).end()
            self.assertEqual(self.read(data, says="damaged"), {"work": 3})
        huge = struct.pack("<III", 1, 2**32 - 1, 0)
        self.read(File().define().chunk(EVENTS, huge, (0, 1), key=True).end(), says="damaged")

    def test_a_range_beyond_the_end_stretches_no_call(self):
        file = File().define().events(varints(ENTER, ENTER, RETURN), [0, 1, 9])
        self.read(file.chunk(EVENTS, plain(b"", b"")).end())
        self.assertEqual(self.report("-r", "~1s")["functions"], self.report()["functions"])

    def tails(self):
        """Of version 1, where edges 0 to 2 lead to work, b and c, and one exit ends a whole run."""
        return File().define().chunk(DEFINITIONS, plain(
            record(3, {1: 6, 3: b"b"}) + record(4, {1: 1, 2: 6}) +
            record(3, {1: 7, 3: b"c"}) + record(4, {1: 2, 2: 7})))

    def times(self, file, *options):
        self.read(file, *options)
        return {row["name"]: (row["calls"], row["total_ns"], row["self_ns"])
                for row in self.report(*options)["functions"]}

    def test_tail_calls_of_version_1_lie_under_their_callers(self):
        ops = varints(ENTER, TAIL, 1, TAIL, 2, TAIL, 1, RETURN)
        file = self.tails().events(ops, [0, 1, 10, 100, 1000]).end()
        self.assertEqual(self.times(file), {"work": (1, 1111, 1), "b": (2, 1110, 1010),
                                            "c": (1, 100, 100)})
        self.assertEqual(self.times(file, "-F", "work", "-t", "1100"), {"work": (1, 1111, 1111)})

    def test_runs_of_any_shape_add_up_on_every_path(self):
        pick, names = random.Random(1), ["work", "b", "c"]
        ops, gaps, runs, wanted = [ENTER], [0], [[0]], {name: [0, 0] for name in names}
        wanted["work"][0] = 1
        while runs:
            edge, gap = pick.randrange(3), pick.randrange(1, 9)
            op = pick.choice([ENTER, TAIL, RETURN][:2 + (len(runs) > 1)])
            wanted[names[runs[-1][-1]]][1] += gap
            gaps.append(gap)
            if op == RETURN or len(gaps) > 20000:
                ops.append(RETURN)
                runs.pop()
                continue
            ops += [ENTER + edge] if op == ENTER else [TAIL, edge]
            run = runs.pop() if op == TAIL else []
            runs.append(run[:(run + [edge]).index(edge)] + [edge])
            wanted[names[edge]][0] += 1
        file = self.tails().events(varints(*ops), gaps).end()
        times = self.times(file)
        self.assertEqual({name: [row[0], row[2]] for name, row in times.items()}, wanted)
        self.assertEqual(self.times(file, "-D", "9999"), times)

    def test_so_do_those_that_were_written_as_an_exit_and_an_entry(self):
        file = self.tails().events(varints(ENTER, LEFT, ENTER + 1, RETURN), [0, 1, 10, 100]).end()
        self.assertEqual(self.times(file), {"work": (1, 111, 11), "b": (1, 100, 100)})

    def test_a_range_finds_the_start_of_a_run_in_an_earlier_chunk(self):
        file = self.tails().events(varints(ENTER, TAIL, 1), [0, 10])
        ops = varints(STATE, 0, 1, 0, 0, 1010, 1, 1000, 0, STATE_FRAME, 4 * 1 + 2, 0, 10, STATE_END,
                      SWITCH, 0, 0, RETURN)
        file = file.chunk(EVENTS, plain(ops, varints(990)), (2000, 2000), key=True).end()
        self.assertEqual(self.times(file), {"work": (1, 1000, 10), "b": (1, 990, 990)})
        self.assertEqual(self.times(file, "-r", "600~"), {"work": (0, 400, 0), "b": (0, 400, 400)})

    def test_what_version_1_only_hinted_at(self):
        run = record(1, {1: b"'idle: x' '' '' ''", 6: b"-P '*' -t1ms"})
        note = record(10, {4: b"threads whose older events were overwritten: 1"})
        self.read(File().define(run + note).calls(1, 1000).end(), says="-t1ms")
        self.assertFalse(self.report()["complete"])
        self.assertRegex(self.latent("info").stdout, "Command +'idle: x'\n")

    def test_the_cost_of_recording_is_found_in_version_1(self):
        ops = varints(ENTER, *[ENTER + 1, RETURN] * 20000, RETURN)
        file = self.tails().chunk(DEFINITIONS, plain(record(1, {7: b"tsc"})))
        times = self.times(file.events(ops, [0, *[15] * 40000, 100000]).end())
        self.assertAlmostEqual(times["work"][2], 100000, delta=3000)
        self.assertAlmostEqual(times["b"][2], 0, delta=3000)

    def test_long_names_are_cut(self):
        data = File().define(name=b"x" * 100000).calls(1, 1000).end()
        self.assertEqual(self.read(data), {"x" * 16384: 1})

    def test_sparse_ids_take_no_memory(self):
        if b"__asan_init" in open(LATENT, "rb").read():
            self.skipTest("AddressSanitizer cannot run under a limit on address space")
        top = 2**24 - 1
        records = b"".join(record(kind, {1: top}) for kind in range(2, 8))
        (self.dir / "trace.latent").write_bytes(File().define(records).calls(1, 1000).end())
        self.call("sh", "-c", 'ulimit -v 60000 && exec "$0" report', LATENT)


if __name__ == "__main__":
    main()
