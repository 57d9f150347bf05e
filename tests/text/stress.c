/*
 * One thread runs sites at every alignment, across cache lines and pages, while another patches
 * them. An argument sets how many commits of each kind should overlap with the running thread.
 */
#include <sched.h>

#include "fixture.h"

#define CONTROL_SECONDS 120
#define FEWEST_OVERLAPS 10

static unsigned long wanted_overlaps = 300;

/* On a busy machine threads overlap only by preemption, which is slow, so a few times must do. */
static bool wants_more(const struct code *code)
{
	return code->overlaps < FEWEST_OVERLAPS ||
	       (code->overlaps < wanted_overlaps && code->commits / 2 < 2 * wanted_overlaps);
}

static void stress(enum kind kind, unsigned int flags)
{
	bool traps = flags & LATENT_TEXT_BREAKPOINT;
	struct code *code = make_every_alignment(kind, traps);
	struct latent_text_batch *batch = make_batch(code, flags);
	struct latent_text_stats before = stats();

	if (!code->count)
		return; /* this kind always needs a breakpoint */
	start_runner(code, traps ? SIGTRAP : 0);
	while (wants_more(code) || (traps && stats().traps == before.traps))
		flip(code, batch);
	stop_runner(code);
	CHECK(stats().syncs - before.syncs <= 3 * (stats().batches - before.batches));
	CHECK(traps || stats().traps == before.traps);
	check_read_only(code);
	fprintf(stderr, "kind %d: %lu of %lu commits overlapped, %lu traps\n", kind,
	        (unsigned long)code->overlaps, code->commits / 2,
	        (unsigned long)(stats().traps - before.traps));
	latent_text_destroy(batch);
}

static void threads_that_block_signals_survive(void)
{
	for (enum kind kind = 0; kind < KINDS; kind++)
		stress(kind, 0);
}

static void threads_survive_breakpoints(void)
{
	for (enum kind kind = 0; kind < KINDS; kind++)
		stress(kind, LATENT_TEXT_BREAKPOINT);
}

static void *flip_until_stopped(void *argument)
{
	struct code *code = argument;
	struct latent_text_batch *batch = make_batch(code, 0);

	while (!code->stop)
		flip(code, batch);
	return NULL;
}

static struct code *shared;

static void finds_whole_code(void)
{
	shared->form = run_site(shared->sites) == shared->sites->result[1];
	check_code(shared);
	check_read_only(shared);
	flip(shared, make_batch(shared, 0));
}

static void fork_never_sees_half_a_commit(void)
{
	shared = make_every_alignment(WIDE_TO_WIDE, false);
	start_apart(&shared->runner, flip_until_stopped, shared);
	for (int forks = 0; forks < 30; forks++) {
		while (shared->commits % 2 == 0)
			sched_yield();
		CHECK_EQ(status_of(finds_whole_code), 0);
	}
	stop_runner(shared);
}

static void run_all_sites(int signal)
{
	(void)signal;
	for (size_t i = 0; i < shared->count; i++)
		run_site(&shared->sites[i]);
	shared->overlaps += shared->commits % 2;
}

/* A handler that met a jump-to-self on the committing thread would never return. */
static void handlers_on_the_patching_thread_are_safe(void)
{
	shared = make_every_alignment(WIDE_TO_WIDE, false);

	struct latent_text_batch *batch = make_batch(shared, 0);

	signal(SIGALRM, run_all_sites);
	ualarm(200, 200);
	while (shared->overlaps < 100)
		flip(shared, batch);
}

/* The control: the same test must catch a patcher that has no protocol. */
static void patch_byte_by_byte(void)
{
	struct code *code = make_every_alignment(NOP_TO_JUMP, false);

	CHECK_EQ(mprotect(code->pages, code->size, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
	start_runner(code, 0);
	alarm(CONTROL_SECONDS);
	for (int form = 1;; form = !form)
		for (const struct site *site = code->sites; site < code->sites + code->count;
		     site++)
			for (size_t i = 0; i < site->length; i++)
				((volatile uint8_t *)site->address)[i] = site->code[form][i];
}

static void plain_stores_crash(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) < 2)
		SKIP("the control needs two CPUs");

	int status = status_of(patch_byte_by_byte);

	CHECK(status != 0 && status != 128 + SIGALRM);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		wanted_overlaps = strtoul(argv[1], NULL, 10);
	RUN(threads_that_block_signals_survive);
	RUN(threads_survive_breakpoints);
	RUN(fork_never_sees_half_a_commit);
	RUN(handlers_on_the_patching_thread_are_safe);
	RUN(plain_stores_crash);
	return 0;
}
