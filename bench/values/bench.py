"""What a recorded value adds to a call, by how it is reached, and what is left under a budget."""

from harness import Bench, Word

CALLS = 300_000
DEEP = "serve=r->words[0]->text"
KINDS = {
    "in a register": ["--value", "serve=n"],
    "behind one pointer": ["--value", "serve=r->size"],
    "two members behind one pointer": ["--value", "serve=r->size", "--value", "serve=r->kind"],
    "a string behind four pointers": ["--value", DEEP],
    "the same, if a condition on a register fails": ["--value", DEEP, "--when", "serve=n < 0"],
}


def run(bench: Bench) -> None:
    program = bench.cc("calls", bench.source / "calls.c", "-g", sites=True)
    record: list[Word] = [bench.latent, "record", "--ring", "8M", "-P", "serve"]
    runs = {name: bench.printed(*record, *options, program, CALLS)
            for name, options in KINDS.items()}
    runs["none"] = bench.printed(*record, program, CALLS)
    # Long enough for the saved-up share not to count.
    runs["budget"] = bench.printed(*record, "--max-overhead", "5", "--value", DEEP, program,
                                   30 * CALLS)
    ns = bench.compare(runs, rounds=5)
    bench.figure("a call without values", ns["none"], "ns")
    for name in KINDS:
        bench.figure(f"call with a value: {name}", ns[name] / ns["none"], "x")
    bench.figure("call with a value: the string under a 5% budget", ns["budget"] / ns["none"], "x")
