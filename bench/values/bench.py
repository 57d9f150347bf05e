"""What a recorded value adds to a call, by how it is reached, and what --locks adds to a lock."""

from harness import Bench, Word

CALLS = 100_000
LOCKS = 2_000_000
DEEP = "serve=r->words[0]->text"
KINDS = {
    "in a register": ["--value", "serve=n"],
    "behind one pointer": ["--value", "serve=r->size"],
    "two members behind one pointer": ["--value", "serve=r->size", "--value", "serve=r->kind"],
    "a string behind four pointers": ["--value", DEEP],
    "the same, if a condition on a register fails": ["--value", DEEP, "--when", "serve=n < 0"],
}


def measure_values(bench: Bench) -> None:
    program = bench.cc("calls", bench.source / "calls.c", "-g", sites=True)
    record: list[Word] = [bench.latent, "record", "--ring", "8M", "-P", "serve"]
    runs = {name: bench.printed(*record, *options, program, CALLS)
            for name, options in KINDS.items()}
    runs["none"] = bench.printed(*record, program, CALLS)
    # -F keeps it timed. It runs long enough for the saved-up share not to count.
    runs["budget"] = bench.printed(*record, "--max-overhead", "5", "-F", "serve", "--value", DEEP,
                                   program, 50 * CALLS)
    ns = bench.compare(runs, rounds=5)
    bench.figure("a call without values", ns["none"], "ns")
    for name in KINDS:
        bench.figure(f"with a value: {name}", ns[name], "ns")
    bench.figure("with a value: the string, as often as a 5% budget allows", ns["budget"], "ns")


def measure_locks(bench: Bench) -> None:
    program = bench.cc("locks", bench.source / "locks.c")
    runs = {"alone": bench.printed(program, LOCKS),
            "under --locks": bench.printed(bench.latent, "record", "--locks", program, LOCKS)}
    for name, ns in bench.compare(runs, rounds=5).items():
        bench.figure(f"locking and unlocking a free mutex, {name}", ns, "ns")


def run(bench: Bench) -> None:
    measure_values(bench)
    measure_locks(bench)
