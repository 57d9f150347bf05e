"""--value and --when, and the strings and buffers of -A."""

import glob
import random
import re

from harness import CLANG, COMPILERS, main, note_skip
from served import SOURCES, Served, options
from shown import HERE

NUMBERS = ["r->count", "r->grid[1][2]", "r->grid[n][r->count]", "r->flags", "r->delta", "r->bits",
           "r->words[r->count - 1]->length", "(*r).id", "at.y", "config.limit", "served", "7", "3u",
           "0xffffffffff", "*(unsigned char *)&r->id", "(&r->count)[0]", "'a'", "PUT",
           "(r->words + 2 - r->words)", "((word_t *)r->words[0])->length", "(int)r->path[1]"]
BINARY = "+ - * & | ^ == != < <= > >= && ||".split()


def arithmetic(dice, depth):
    """An expression whose value C defines, given -fwrapv."""
    if not depth:
        return dice.choice(NUMBERS)
    a, b, c = (arithmetic(dice, dice.randrange(depth)) for _ in range(3))
    return dice.choice([f"({a} {dice.choice(BINARY)} {b})"] * 4 + [
        f"({a} {dice.choice(BINARY)} {b} {dice.choice(BINARY)} {c})",
        f"({a} {dice.choice(['/', '%', '<<', '>>'])} {dice.randrange(1, 9)})",
        f"({dice.choice('-~!')}({a}))", f"({a} ? {b} : {c})",
        f"(({dice.choice(['short', 'unsigned char', 'unsigned', 'long'])}){a})"])


class Expressions(Served):
    def test_arithmetic_is_that_of_c(self):
        for seed, cc in enumerate(COMPILERS):
            dice = random.Random(seed)
            expressions = sorted({arithmetic(dice, 3) for _ in range(120)})
            show = "".join(f'printf(({each}) < 0 ? "%lld\\n" : "%llu\\n", (long long)({each}));'
                           for each in expressions)
            program = self.build(cc, "-g", "-w", "-fwrapv", f"-DSHOW={show}", *SOURCES)
            found = {}
            for first in range(0, len(expressions), 30):
                done = self.record(*options("--value", *expressions[first:first + 30]), program, 1)
                found.update(self.values()[0])
            true = dict(zip(expressions, map(int, done.stdout.split())))
            self.assertEqual(found.keys(), true.keys())
            self.assertEqual([(key, value, true[key]) for key, value in found.items()
                              if (ord(value) if value == "a" else int(value)) != true[key]], [])

    def test_what_can_be_reached(self):
        expected = {
            "r->words[0]->text": "KEYS", "r->words[1]->text@r->words[1]->length": "a\0b*",
            "*r->path@1": "/", "r->tag": "abcd", "r->method": "GET", "r->weight": 0.1,
            "r->price": -2.5, "r->session->user": 77, "config.name": "main",
            "r->id": str(2**64 - 1),
            "r->next->next": None, "r->next->next->count": None, "r->path + 1": "a",
            'n ? r->path : "none"': "none", "r->words[2]->text == &served": True,
            "((struct request *)arg1)->count": 2, "*(int *)(arg1 + 12)": 2, "arg2": 0,
            "(std::uint8_t)-1": 255,
        }
        for cc in COMPILERS:
            for flags in (["-O0"], ["-O2", "-gdwarf-4", "-no-pie"]):
                with self.subTest(cc=cc, flags=flags):
                    self.record(*options("--value", *expected, "at", "r->words[2]->text"),
                                self.build(cc, "-g", *flags, *SOURCES), 1)
                    (row,) = self.rows()
                    self.assertRegex(row["values"].pop("r->words[2]->text"), "^0x")
                    self.assertEqual(row["values"], {**expected, "at.x": 0, "at.y": -4})
                    self.assertEqual(row["unreadable"], ["r->next->next->count"])

    def test_without_dwarf(self):
        program = self.build("gcc", *SOURCES)
        self.record(*options("--value", "*(char **)(arg1 + 88)", "(int)arg2", "served"),
                    *options("--when", '*(str *)(arg1 + 88) == "/a"'), program)
        self.assertEqual([list(each.values()) for each in self.values()],
                         [["/a", n, n] for n in (0, 3, 6)])
        self.record("-A", "serve=r:ptr,n:int", "--when", "serve=n == 4", program)
        self.assertEqual([each["n"] for each in self.values()], [4])
        self.record("-A", "serve=ptr:ptr,n:int", "--when", "serve=(ptr) != 0 && n == 5", program)
        self.assertEqual([each["n"] for each in self.values()], [5])

    def test_a_program_without_sites(self):
        self.call("gcc", "-g", "-O2", *SOURCES, "-o", "plain")
        self.latent("record", *options("--value", "r->count", "served"), "./plain", 3)
        self.assertEqual(self.values(), [{"r->count": n + 2, "served": n} for n in range(3)])
        self.latent("record", "--when", "serve=r->count == 3", "./plain")
        self.assertEqual(self.calls(), {"serve": 1, "step": 1})

    def test_a_library_sees_the_copy_in_the_executable(self):
        self.build("gcc", "-g", "-shared", "-fPIC", HERE / "session.c",
                   self.write("poll.c", "extern long served; long poll(void) { return served; }"),
                   out="libsession.so")
        source = self.write("main.c", "extern long served; long poll(void);"
                            "int main(void) { served = 5; return poll() - 5; }")
        self.record("--value", "poll=served",
                    self.build("gcc", "-no-pie", "-fno-pie", source, "./libsession.so"))
        self.assertEqual(self.values(name="poll"), [{"served": 5}])

    def test_conditions(self):
        program = self.build("gcc", "-g", *SOURCES)
        for conditions, chosen in (
                (["r->count > 9"], [8, 9]), (["r->method == PUT", "n < 4"], [1, 3]),
                (['r->path == "=1+1"'], [2, 5, 8]), (["r->path != '/a' && n > 5"], [7, 8, 9]),
                (['r->path@2 == "/b"'], [1, 4, 7]), (["!r->path"], [9]),
                (["r->price < -1"], [0, 1]),
                (["r->weight == 0.1 && n == 2"], [2]), (["r->next->count == 0"], [0, 5]),
                (["r->next->count == 1 || n == 3"], [3]), (["r->path == r->path && n == 9"], [9])):
            with self.subTest(conditions):
                self.record("--value", "serve=n", *options("--when", *conditions), program)
                self.assertEqual([each["n"] for each in self.values()], chosen)
                self.assertEqual(self.calls(), {"serve": len(chosen),
                                                "step": len(chosen) + 50000 * (7 in chosen)})

    def test_conditions_among_other_filters(self):
        program = self.build("gcc", "-g", *SOURCES)
        self.record("-A", "descend", "--when", "descend=depth == 2", program)
        self.assertEqual(self.replayed(), [f"descend(depth={n})" for n in (2, 1, 0)])
        self.assertIn("--when", self.report()["filters"])
        self.record("-F", "serve", "--when", "step=number == 3", program)
        self.assertEqual(self.calls(), {"serve": 10, "step": 2})
        self.record("-t", "10s", "--when", "serve=n % 1000 == 7", program, 20000)
        self.assertEqual(self.calls(), {"serve": 20, "step": 50020})
        self.record("-P", "step", "--when", "serve=n == 1", "--ring", "8M", program)
        self.assertEqual(self.calls(), {"serve": 1, "step": 1})

    def test_mistakes_are_found_before_the_program_runs(self):
        program = self.build("gcc", "-g", '-DSHOW=puts("ran");', *SOURCES)
        for option, text, message in (
                ("--value", "r->words[0]->lenght",
                 r"word has no member 'lenght'\n.*\n( +) {13}\^~{5}\n *Did you mean length\?"),
                ("--value", "r->zzz", "Its members are id, method"),
                ("--value", "m", "no argument or global 'm'"), ("--value", "arg0", "first.*arg1"),
                ("--value", "arg4", "no argument number 4"), ("--value", "n->x", "not a pointer"),
                ("--value", "(struct nope *)r", "no type 'nope'"), ("--value", "r->", "a member"),
                ("--value", "*r->words[0]->text", "Cast it"),
                ("--value", "r->price + 1", "floating"),
                ("--value", "strlen(r->path)", "cannot be called"), ("--value", '"a', "not closed"),
                ("--value", "(" * 99 + "n" + ")" * 99, "too deeply"),
                ("--value", "1+" * 600 + "1", "at most 1024"),
                ("--value", "n+(" * 20 + "n" + ")" * 20, "too complex"),
                ("--when", "n = 3", "write =="), ("--when", 'n == "a"', "compared with a string"),
                ("--when", 'r->words[0] == "KEYS"', r"word \* cannot be compared with a string"),
                ("--when", "n > 1e6", "int cannot be compared with a floating-point"),
                ("--value", "(word_t)*r", "'word_t' is a type"),
                ("--when", "at", "neither a number")):
            with self.subTest(text):
                done = self.latent("record", option, f"serve={text}", program, status=2)
                self.assertRegex(done.stderr, message)
                self.assertEqual(done.stdout, "")
        for text in ("n > 3", "n==3", "n>=3"):
            self.assertIn("a function, '='",
                          self.latent("record", "--when", text, program, status=2).stderr)
        messages = self.latent("record", "--value", "s*=n", "--value", "nope=n", program).stderr
        self.assertRegex(messages, "(?s)for step: there is no.*'nope' matches no")
        self.assertEqual(len(self.values()), 10)


class Texts(Served):
    def libraries(self):
        yield from ([cc, level] for cc in COMPILERS for level in ("-O0", "-O2"))
        yield ["gcc", "-D_GLIBCXX_USE_CXX11_ABI=0"]
        roots = sorted(glob.glob("/usr/lib/llvm-*/include/c++/v1"))
        if not roots or not CLANG:
            return note_skip("libc++ is not installed")
        lib = roots[-1].replace("include/c++/v1", "lib")
        yield [CLANG, "-nostdinc++", "-nostdlib++", "-isystem", roots[-1], f"-L{lib}",
               f"-Wl,-rpath,{lib},--no-as-needed", "-lc++", "-lc++abi"]

    def test_cxx_strings(self):
        for cc, *flags in self.libraries():
            with self.subTest(cc=cc, flags=flags):
                program = self.build(cc, "-g", "-std=c++17", *flags, HERE / "strings.cc")
                ship = ("item", "this->id", "opened", "shop::Order::made")
                self.record("-A", "take", "-A", "give*", "-R", "give*",
                            *options("--value", *ship, function="shop::Order::ship"), program)
                self.assertEqual([re.sub(r"\[abi:\w+\]", "", call) for call in self.replayed()
                                  if "=" in call], [
                    f'take(copy="short", same="{"l" * 40}", view="view", after=1)',
                    f'take(copy="{"x" * 128}"..., same="a\\0b", view="", after=2)',
                    'give(order={item="tea", id=4}) = "tea!"',
                    'shop::Order::ship(item="tea", this->id=4, opened=9, shop::Order::made=3)'])
                self.record("-A", "take", "--when", 'take=same == "a\\0b" && view != copy', program)
                self.assertEqual([each["after"] for each in self.values(name="take")], [2])

    def test_cxx_containers(self):
        wanted = {"r.user->name": "ann", "(*r.owner).name.size()": 30, "r.raw": "x",
                  "r.owner.get()->name[1]": "b", "r.friends[1].name.c_str()": "di",
                  "r.friends.size()": 2, "r.ports[1]": 443, "r.tries": 3,
                  "r.names.size()": 2, "r.ports.size()": 3, "r.ports.data()[2]": 8080}
        condition = "serve=r.kind == Put && r.last == Get && r.user && r.tries > 2"
        for cc, *flags in self.libraries():
            with self.subTest(cc=cc, flags=flags):
                program = self.build(cc, "-g", "-std=c++17", *flags, HERE / "containers.cc")
                self.record(*options("--value", *wanted, function="serve"), "--when", condition,
                            program)
                self.assertEqual(self.values(name="serve"), [wanted])
        for text in ("r.bits.size()", "r.user->name.front()", "r.user->get()"):
            done = self.latent("record", "--value", f"serve={text}", program, status=2)
            self.assertIn("a function cannot be called here", done.stderr)

    def test_cxx_bases(self):
        wanted = {"id": 1, "this->tag": 2, "made": 3, "this->made + own": 8, "::id": -1,
                  "((Job *)second)->own": 5, "((Second *)this)->tag": 2, "(Job *)none": None}
        whole = {"*this.own": 5, "*this.id": 1, "*this.tag": 2}
        for cc in COMPILERS:
            with self.subTest(cc):
                self.call(cc, "-g", "-c", "-DBASES", HERE / "bases.cc", "-o", "bases.o")
                program = self.build(cc, "-g", HERE / "bases.cc", "bases.o")
                self.record(*options("--value", *wanted, "*this", function="Job::serve"), program)
                self.assertEqual(self.values(name="Job::serve"), [{**wanted, **whole}])
                self.record("--value", "Job::count=made", "--value", "*visit=id", program)
                self.assertEqual(self.values(name="Job::count"), [{"made": 3}])
                self.assertEqual(self.values(name="(anonymous namespace)::inner::visit"),
                                 [{"id": 6}])
                for text in ("common", "(Common *)this"):
                    done = self.latent("record", "--value", f"Job::serve={text}", program, status=2)
                    self.assertIn("virtual base", done.stderr)
        self.call("gcc", "-c", "-DBASES", HERE / "bases.cc", "-o", "bases.o")
        done = self.latent("record", "--value", "Job::serve=this->id",
                           self.build("gcc", "-g", HERE / "bases.cc", "bases.o"), status=2)
        self.assertIn("lacks the members of its base Base", done.stderr)

    def test_buffers_of_libc(self):
        self.record("--libcalls", "-A", "*", "-R", "*", self.build("gcc", "-g", HERE / "buffers.c"))
        self.assertEqual([re.sub(r"fd=\d+, |, flags=\d+", "", call) for call in self.replayed()
                          if "fd=" in call], [
            'write(buffer="hello", size=5) = 5', 'read(buffer="hello", size=32) = 5',
            r'send(buffer="a\0b\ncd", size=6) = 6', r'recv(buffer="a\0b\n", size=4) = 6',
            "read(fd=-1, size=32) = -1"])


if __name__ == "__main__":
    main()
