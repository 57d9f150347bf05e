"""Traces whose every call and time is known, written through script_trace.c."""

import random
import struct
import subprocess
from collections import Counter, defaultdict

from harness import BUILD

ORIGIN = 5_000_000_000_000
RETURN, UNWIND, JUMP, TAIL, UNFINISHED, LOST = range(6)
THREAD, COROUTINE, SIGNAL = range(3)
ARGUMENTS, RESULT, TRACEPOINT = range(3)
TYPES = {int: 1, float: 2, str: 4, bool: 6}

AWKWARD = ['say "hi"', "a;b", "pair<int, long>::swap", "größe_日本", "back\\slash", "=1+1",
           "</script><img src=x onerror=alert(1)>", "<!--<script>", "lambda 2", "@DATA@"]
HOSTILE = b"bell\x07\x1b[2Jnew\nline\xff"


class Script:
    """Times are nanoseconds from the first event. Thread N has tid 100 + N and stack N."""

    def __init__(self, threads=1, off_cpu=False, module="/bin/prog"):
        self.lines = []
        self.ids = {}
        self.open = defaultdict(list)
        self.stacks = 0
        self.add("run", off_cpu, a="prog --fast")
        self.add("module", 1, a=module, b="abcd")
        self.add("process", 1, 100, a="prog")
        for number in range(threads):
            self.add("thread", number + 1, 1, 100 + number, a=f"worker{number}")
            self.new_stack(THREAD)
        self.switch(0)

    def add(self, verb, *numbers, a="", b=""):
        texts = [(text if isinstance(text, bytes) else text.encode()).hex() for text in (a, b)]
        numbers = [str(int(number)) for number in (*numbers, 0, 0, 0, 0)[:4]]
        self.lines.append("\t".join([verb, *numbers, *texts]) + "\n")

    def edge(self, name):
        """Function N + 1 is on line 10 * (N + 1), and edge N calls it from the line after."""
        if name not in self.ids:
            number = len(self.ids) + 1
            self.ids[name] = number - 1
            self.add("function", number, 1, 10 * number, a=name, b="prog.c")
            self.add("edge", number, 10 * number + 1, a="caller.c")
        return self.ids[name]

    def new_stack(self, kind):
        self.add("stack", kind)
        self.stacks += 1
        return self.stacks - 1

    def switch(self, thread, stack=None):
        self.thread, self.stack = thread, thread if stack is None else stack
        self.add("switch", self.stack, thread + 1)

    def payload(self, kind, owner, values):
        words = strings = b""
        for position, (name, value) in enumerate(values.items()):
            self.add("field", kind, owner, position, TYPES[type(value)], a=name)
            if isinstance(value, str):
                strings += value.encode()
                value = len(value.encode())
            words += struct.pack("=d" if isinstance(value, float) else "=q", value)
        return words + strings

    def enter(self, name, ns, how="enter", **arguments):
        edge = self.edge(name)
        if arguments:
            self.add("arguments", edge + 1, a=self.payload(ARGUMENTS, edge + 1, arguments))
        self.add(how, edge, ORIGIN + ns)
        if how != "untimed":
            self.open[self.stack].append(edge + 1)

    def leave(self, ns, how=RETURN, result=None):
        function = self.open[self.stack].pop()
        if result is not None:
            self.add("result", function, a=self.payload(RESULT, function, {"": result}))
        self.add("leave", how, ORIGIN + ns)

    def call(self, name, start, end):
        self.enter(name, start)
        self.leave(end)

    def hit(self, ns, **values):
        self.add("tracepoint", 1, 1, a="db", b="query")
        self.add("hit", 1, ORIGIN + ns, a=self.payload(TRACEPOINT, 1, values))

    def off_cpu(self, start, end, preempted=False):
        self.add("off", self.thread + 1, ORIGIN + start, ORIGIN + end, preempted)

    def save(self, folder, name="trace.latent"):
        with open(folder / name, "wb") as file:
            subprocess.run([BUILD / "tests/readers/script-trace"], check=True, stdout=file,
                           input="".join(self.lines).encode())
        return name


def everything():
    """One of each thing that a trace can hold."""
    script = Script(threads=2, off_cpu=True)
    script.enter("main", 0, how="partial")
    script.enter("open", 100, path='a "b"', mode=-2, ratio=1.5, create=True)
    script.leave(300, result=3)
    script.enter("work", 1000)
    script.hit(1100, id=7, text="select")
    script.add("mark", ORIGIN + 1200, a="half way")
    script.enter("setjmp", 1300, how="untimed")
    script.enter("wait", 2000)
    script.off_cpu(3000, 8000)
    script.leave(9000)
    script.enter("throws", 9100)
    script.leave(9200, UNWIND)
    script.enter("first", 9300)
    script.enter("second", 9400, how="tail")
    script.leave(9600)
    script.leave(9600)
    script.leave(10000, result="ok")
    script.enter("resume", 11000)
    coroutine = script.new_stack(COROUTINE)
    script.switch(0, coroutine)
    script.enter("task", 11100)
    script.call("step", 11200, 11300)
    script.switch(0)
    script.leave(12000)
    script.switch(1, coroutine)
    script.leave(13000)
    script.switch(1)
    script.enter("serve", 14000)
    script.leave(14500, LOST)
    script.add("lost", 42, ORIGIN + 14500)
    script.switch(0)
    script.leave(20000, UNFINISHED)
    return script


def named(names):
    """main calls each of the names, for 1000, 2000, ... ns."""
    script, now = Script(), 100
    script.enter("main", 0)
    for number, name in enumerate(names, 1):
        script.call(name, now, now + 1000 * number)
        now += 1000 * number
    script.leave(now)
    return script


def recursion(depth):
    """Every level has 2 ns of its own."""
    script = Script()
    for level in range(depth):
        script.enter("ping" if level % 2 else "pong", level)
    for level in range(depth):
        script.leave(depth + level + 1)
    return script


class Forest:
    """Random calls on three threads, many of no duration, with what readers must make of them."""

    def __init__(self, seed, calls=3000):
        self.random = random.Random(seed)
        self.script = Script(threads=3)
        self.slices = []  # (tid, depth, start, duration, name)
        self.calls, self.own, self.total = Counter(), Counter(), Counter()  # by path
        for thread in range(3):
            self.script.switch(thread)
            self.now, self.left = 0, calls // 3
            while self.left > 0:
                self.grow(())

    def tick(self):
        self.now += self.random.choice([0, 0, 1, 7, 999, 123457])

    def grow(self, path):
        path += (f"f{self.random.randrange(6)}",)
        start, inside = self.now, 0
        self.left -= 1
        self.script.enter(path[-1], start)
        self.tick()
        while self.left > 0 and len(path) < 9 and self.random.random() < 0.55:
            inside += self.grow(path)
            self.tick()
        self.script.leave(self.now)
        duration = self.now - start
        self.slices.append((100 + self.script.thread, len(path) - 1, start, duration, path[-1]))
        self.calls[path] += 1
        self.own[path] += duration - inside
        self.total[path] += duration
        return duration


def by_function(by_path):
    sums = Counter()
    for path, value in by_path.items():
        sums[path[-1]] += value
    return sums
