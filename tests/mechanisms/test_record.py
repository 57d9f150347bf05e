"""Tracepoints from `latent record -T` to what the readers show."""

import json
import re
from collections import defaultdict

from harness import BUILD, CLANG, ROOT, Case, cxx, main

HERE = ROOT / "tests" / "mechanisms"
TICKS = 20000
EVENTS = [
    "db:open()",
    r'db:query(id=-42, text="select \"é\"")',
    "db:kinds(tiny=-5, big=4294967295, half=0.5, quarter=0.25, place=0x1234, pair={...})",
    "db:query(id=1, text=NULL)",
    "db:query(id=2, text=<unreadable>)",
    'db:query(id=3, text="xxx"...)',
    f'db:query(id=4, text="{"x" * 256}"...)',
    'db:query(id=5, text="")',
]


class Record(Case):
    def record(self, *arguments):
        self.assertEqual(self.latent("record", *arguments).stderr, "")

    def replayed(self):
        return re.findall(r"/\* (\w+:\w+\(.*\)) \*/", self.latent("replay").stdout)

    def exported(self):
        self.latent("export", "--format", "chrome", "-o", "out.json")
        events = json.loads((self.dir / "out.json").read_text())["traceEvents"]
        return [event for event in events if event.get("cat") == "tracepoint"]

    def test_values_among_the_calls(self):
        self.record("-T", "db:*", self.build("gcc", HERE / "events.c"))
        self.assertEqual(self.replayed(), EVENTS)
        self.assertRegex(self.latent("replay").stdout,
                         r"query_awkwardly\(\) \{\n.*\] {5}/\* db:query\(id=1,")
        self.assertEqual(self.exported()[1]["args"], {"id": -42, "text": 'select "é"'})
        self.latent("export", "--format", "perfetto", "-o", "out.pftrace")
        self.assertIn('select "é"'.encode(), (self.dir / "out.pftrace").read_bytes())
        self.assertEqual(set(self.calls()), {"main", "query_awkwardly", "tick"})

    def test_cxx_and_the_fallback_record_the_same(self):
        self.need(CLANG)
        for cc, *flags in ([cxx(CLANG), "-x", "c++"], [CLANG, "-DLATENT_FALLBACK"]):
            self.record("-T", "db:*", self.build(cc, *flags, HERE / "events.c"))
            self.assertEqual(self.replayed(), EVENTS)

    def test_threads_and_forks_lose_nothing_without_sites(self):
        self.call("gcc", "-O2", f"-I{ROOT}/include", f"-I{ROOT}/tests/support", HERE / "events.c",
                  BUILD / "liblatent.a", "-o", "prog")
        self.record("--buffer", "256K", "-T", "clock:tick@prog", "./prog")
        numbers = defaultdict(list)
        for event in self.exported():
            numbers[event["tid"]].append(event["args"]["number"])
        self.assertEqual(list(numbers.values()), 3 * [list(range(TICKS))])

        self.assertIn("-T '*'", self.latent("record", "./prog").stderr)
        self.assertIn("-T 'tick' matches no tracepoint",
                      self.latent("record", "-T", "tick", "./prog").stderr)

    def test_more_than_one_request_holds(self):
        names = [f"event{number}_{'x' * 3000}" for number in range(12)]
        self.write("many.c", "#include <latent/tracepoint.h>\n" + "".join(
            f"LATENT_DEFINE_TRACEPOINT(many, {name});\n" for name in names
        ) + "int main(void) {" + "".join(f"latent_trace(many, {name});" for name in names) + "}")
        self.record("-T", "many:*", self.build("gcc", "many.c"))
        self.assertEqual([event["name"] for event in self.exported()],
                         [f"many:{name}" for name in names])

    def test_a_plugin_that_is_loaded_twice(self):
        self.build("gcc", "-shared", "-fPIC", HERE / "greeter.c", out="greeter.so")
        self.record("-T", "*", self.build("gcc", "-DHOST", HERE / "greeter.c"))
        self.assertEqual(self.replayed(),
                         2 * ['plugin:says(word="hello")', 'plugin:says(word="bye")'])


if __name__ == "__main__":
    main()
