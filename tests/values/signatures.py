"""Seeded programs that call functions with awkward signatures, and print what each received.

A function prints `NAME KEY=VALUE` for each parameter and member, as `latent replay` should show it.
"""

import random

INTEGERS = ["signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long"]
BITS = {"unsigned char": 8, "short": 16, "int": 32, "unsigned": 32, "long": 64}
REALS = ["float", "double"]
# Nothing is shown of these, but they take room.
BULKY = ["long double", "__int128", "_Complex float", "_Complex double", "_Complex long double",
         "v2f", "v4f", "v2c", "v1d", "v1l", "v8f", "loose"]
ATOMIC = ["_Atomic int", "_Atomic float", "_Atomic long"]

PRELUDE = """
#include <stdio.h>
#include <string.h>
typedef float v2f __attribute__((vector_size(8)));
typedef float v4f __attribute__((vector_size(16)));
typedef float v8f __attribute__((vector_size(32)));
typedef char v2c __attribute__((vector_size(2)));
typedef double v1d __attribute__((vector_size(8)));
typedef long v1l __attribute__((vector_size(8)));
typedef long loose __attribute__((aligned(2)));
#if __cpp_concepts >= 202002 /* the compiler can choose among destructors */
#define IF_CHOSEN(method) method
#else
#define IF_CHOSEN(method)
#endif
#define KEEP __attribute__((noinline))
#ifndef CONVENTION
#define CONVENTION
#endif
#define SAY(key, number) say(__func__, key, (double)(number))
volatile long zero;
volatile double kept[1024];
KEEP void say(const char *function, const char *key, double number)
{
    printf("%s %s=%g\\n", function, key, number);
}
"""

# What a class can declare. T is its name.
SPECIALS = [
    "~T() { zero = 0; }",
    "~T() = default;",
    "virtual void method() {}",
    "T(const T &o) { memcpy((void *)this, &o, sizeof o); }",
    "T(const T &) = default;",
    "T(T &&o) { memcpy((void *)this, &o, sizeof o); }",
    "T(T &&) = default;",
    "T(const T &) = delete;",
    "T(const T &) = delete; T(T &&) = default;",
    "T(T &&) = delete;",
    "T(const T &) = default; T(T &&o) { memcpy((void *)this, &o, sizeof o); }",
    "T(const T &o, int = 0) { memcpy((void *)this, &o, sizeof o); }",
    "T(const T &, long) {}",
    "T &operator=(T &&) { return *this; }",
    "T &operator=(const T &) { return *this; }",
    "template <class U> T(U &, U * = 0) {}",
    "IF_CHOSEN(~T() requires(sizeof(P) > 99) {}) ~T() = default;",
    "~T() requires(sizeof(P) < 99) { zero = 0; } ~T() = default;",
    "T(const T &) requires(sizeof(P) > 99) {} T(const T &) = default;",
    "T(const other::T &) {}",
]


class Record:
    """A struct, a union or a class. `leaves` are its members that hold numbers, with types."""

    def __init__(self, name, text, leaves):
        self.name, self.text, self.leaves = name, text, leaves


class Program:
    def __init__(self, seed, cxx, functions):
        self.random = random.Random(seed)
        self.cxx = cxx
        self.serial = 0
        self.records = []
        self.unused = set()  # of functions and their parameters
        self.static = set()
        for number in range(functions // 2):
            self.records.append(self.record(f"T{number}"))
        parts = [self.function(f"f{number}") for number in range(functions)]
        self.text = "\n".join([
            PRELUDE, *(record.text for record in self.records), *(part[0] for part in parts),
            "int main(void) {", *(part[1] for part in parts), "return 0; }", ""])

    def chance(self, share):
        return self.random.random() < share

    def value(self, kind):
        """Small and seldom repeated, so that a value from another place shows."""
        self.serial += 1
        number = self.serial % 101 + 20
        if isinstance(kind, int):
            return self.serial % (1 << min(kind - 1, 6))
        if kind in REALS:
            return number + 0.5
        return number if "unsigned" in kind or self.chance(0.7) else -number

    def member(self, name):
        """Its declaration, and its leaves. A bit-field's type is its width."""
        pick = self.random.choice
        kind = pick(["plain"] * 7 + ["bits"] * 2 + ["gap", "array", "bulky", "nested", "nested"])
        if kind in ("bits", "gap"):
            base = pick(list(BITS))
            if kind == "gap":
                return f"{base} : {pick([0, 3, 8, BITS[base]])};", []
            width = pick([2, 7, BITS[base] - 1, BITS[base]])
            return f"{base} {name} : {width};", [(name, width)]
        if kind == "array":
            base, count = pick(["short", "float", "double", "int"]), pick([1, 2, 3])
            return f"{base} {name}[{count}];", [(f"{name}[{i}]", base) for i in range(count)]
        if kind == "bulky":
            base = pick(BULKY + ([] if self.cxx else ATOMIC))
            plain = base.replace("_Atomic ", "").replace("loose", "long")
            return f"{base} {name};", [(name, plain)] * (plain in INTEGERS + REALS)
        if kind == "nested" and self.records:
            inner = pick(self.records)
            return f"{inner.name} {name};", [(f"{name}.{key}", of) for key, of in inner.leaves]
        base = pick(INTEGERS + REALS * 3)
        aligned = f" __attribute__((aligned({pick([8, 16])})))" * self.chance(0.04)
        return f"{base} {name}{aligned};", [(name, base)]

    def record(self, name):
        union = self.chance(0.12)
        count = self.random.choice([0, 1, 1, 2, 2, 2, 3, 4])
        members = [self.member(f"m{i}") for i in range(count)]
        body = " ".join(text for text, _ in members)
        leaves = [] if union else [leaf for _, some in members for leaf in some]
        packed = "__attribute__((packed))" * self.chance(0.15)
        aligned = f"__attribute__((aligned({self.random.choice([16, 32])})))" * self.chance(0.06)
        head = f"{'union' if union else 'struct'} {packed} {aligned}"
        if not self.cxx:
            return Record(name, f"typedef {head} {{ {body} }} {name};", leaves)
        special = self.random.choice(SPECIALS) if self.chance(0.55) and not union else ""
        special = special.replace("T", name)
        before = f"namespace other {{ struct {name} {{}}; }}\n" * ("other::" in special)
        before += "template <class P> " * ("requires" in special)
        if union:
            special = f"~{name}() {{}}" * any("T" in text for text, _ in members)
        stores = "".join(f"{key} = 1; " for key, _ in leaves)
        constructor = f"{name}() {{ {stores}}}" * bool(special)
        return Record(name + "<int>" * ("requires" in special),
                      f"{before}{head} {name} {{ {body} {constructor} {special} }};", leaves)

    def filled(self, record, leaves):
        """An expression of the record's type. In C++ it needs no copy, which may be deleted."""
        stores = "".join(f"v.{key} = {value}; " for key, value in leaves)
        if not self.cxx:
            return f"({{ {record.name} v; memset(&v, 0, sizeof v); {stores}v; }})"
        return (f"[]<class R = {record.name}>() {{ if constexpr (requires(R &&r) {{ "
                f"R(static_cast<R &&>(r)); }}) {{ R v{{}}; {stores}return v; }} "
                f"else return R{{}}; }}()")

    def parameter(self, name):
        """Its type, the argument, and the keys that the function can print."""
        if self.chance(0.35):
            record = self.random.choice(self.records)
            leaves = [(key, self.value(kind)) for key, kind in record.leaves]
            return record.name, self.filled(record, leaves), [f"{name}.{key}" for key, _ in leaves]
        if self.chance(0.08):
            kind = self.random.choice(BULKY[:-1])
            return kind, f"({{ {kind} v; memset(&v, 0, sizeof v); v; }})", []
        kind = self.random.choice(INTEGERS + REALS + ["long"] * 3 + ATOMIC[:1] * (not self.cxx))
        varied = " + zero" * self.chance(0.7)
        return kind, f"{self.value(kind)}{varied}", [name]

    def result(self):
        """Its type, and what is returned."""
        if self.chance(0.45):
            record = self.random.choice(self.records)
            leaves = [(key, self.value(kind)) for key, kind in record.leaves]
            return record.name, self.filled(record, leaves), ["r." + key for key, _ in leaves]
        kind = self.random.choice(["long", "short", "double", "float"])
        return kind, f"{self.value(kind)}{' + zero' * self.chance(0.8)}", ["r"]

    def opening(self, longs):
        """Assignments that take no instruction. The caller prints what these parameters were."""
        if len(longs) < 2 or self.chance(0.6):
            return "", []
        a, b = self.random.sample(longs, 2)
        return self.random.choice([(f"{a} = {b};", [a]), (f"{a} = 5;", [a]), (f"{a}++;", [a]),
                                   (f"{a} = {b}; {b} = 5;", [a, b]),
                                   (f"{a} = {b}; {b} = zero;", [a, b]),
                                   (f"long t = {a}; {a} = {b}; {b} = t;", [a, b])])

    def telling(self, name, keys):
        """What the function does with its values, and its caller then. A leaf calls nothing."""
        if self.chance(0.6):
            return "".join(f'SAY("{key}", {value}); ' for key, value in keys), ""
        return ("".join(f"kept[{i}] = {value}; " for i, (_, value) in enumerate(keys)),
                "".join(f'say("{name}", "{key}", kept[{i}]); ' for i, (key, _) in enumerate(keys)))

    def function(self, name):
        """Its definition and its call."""
        count = self.random.randint(0, self.random.choice([3, 11, 11]))
        parameters = {f"p{i}": self.parameter(f"p{i}") for i in range(count)}
        kind, returned, result_keys = self.result()
        opening, changed = self.opening([key for key, each in parameters.items()
                                         if each[0] == "long"])
        unused = [key for key in parameters if key not in changed and self.chance(0.1)]
        self.unused |= {(name, key) for key in unused}
        says, after = self.telling(name, [(key + "-later" * (key in changed), key)
                                          for whole, each in parameters.items() for key in each[2]
                                          if whole not in unused])
        listed = ", ".join(f"{each[0]} {key}" for key, each in parameters.items()) or "void"
        linkage = "static " * self.chance(0.5 if changed else 0.25)
        self.static |= {name} if linkage else set()
        linkage = linkage or 'extern "C" ' * (self.cxx and self.chance(0.15))
        call = f"{name}({', '.join(each[1] for each in parameters.values())})"
        before = "".join(f'say("{name}", "{key}", {parameters[key][1]}); '
                         for key in changed + unused if parameters[key][2] == [key])
        ignored = result_keys == ["r"] and self.chance(0.15)
        after += "".join(f'say("{name}", "{key}", {returned if ignored else key}); '
                         for key in result_keys)
        return (f"{linkage}KEEP CONVENTION {kind} {name}({listed}) "
                f"{{ {opening} {says}return {returned}; }}",
                f"{{ {before}{kind} r = {call}; {after}}}")
