/* A mapping full of sites, a thread that runs them, and ways to check on both. */
#ifndef TESTS_FIXTURE_H
#define TESTS_FIXTURE_H

#include <errno.h>
#include <latent/text.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "apart.h"
#include "check.h"
#include "sites.h"

#define PAGE ((size_t)getpagesize())
#define SYNCS (NEEDS_GUARDS ? 3 : 1)
#define BREAKPOINT_SIZE (sizeof(BREAKPOINT) - 1)
#define ALIGNMENTS 64

struct code {
	uint8_t *pages;
	size_t size;
	struct site *sites;
	size_t count;
	int form; /* that the sites should now have */

	pthread_t runner;
	atomic_bool stop;
	_Atomic unsigned long commits;  /* odd during one */
	_Atomic unsigned long overlaps; /* commits during which the runner ran a site */
};

/*
 * Places up to @count sites, @stride apart.
 * With a stride of just over a page they walk over page ends.
 */
static inline struct code *make_code(enum kind kind, size_t count, size_t stride, bool awkward)
{
	struct code *code = calloc(1, sizeof(*code));

	CHECK(code);
	code->size = (count * stride / PAGE + 3) * PAGE;
	code->sites = calloc(count, sizeof(*code->sites));
	code->pages =
		mmap(NULL, code->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(code->sites && code->pages != MAP_FAILED);

	uint8_t *one = code->pages, *two = code->pages + code->size - SITE_ROOM;

	write_function(one, 1);
	write_function(two, 2);
	for (size_t i = 0; i < count; i++) {
		uint8_t *at = code->pages + PAGE - ALIGNMENTS / 2 * SITE_ALIGN + i * stride;

		if (awkward || !needs_breakpoint(kind, at))
			write_site(&code->sites[code->count++], kind, at, one, two);
	}
	CHECK_EQ(mprotect(code->pages, code->size, PROT_READ | PROT_EXEC), 0);
	return code;
}

static inline struct code *make_every_alignment(enum kind kind, bool awkward)
{
	return make_code(kind, ALIGNMENTS, PAGE + SITE_ALIGN, awkward);
}

static inline int queue_site(struct latent_text_batch *batch, const struct site *site, int from)
{
	return latent_text_queue(batch, site->address, site->code[from], site->code[!from],
	                         site->length);
}

static inline void queue_code(struct latent_text_batch *batch, const struct code *code)
{
	for (size_t i = 0; i < code->count; i++)
		CHECK_EQ(queue_site(batch, &code->sites[i], code->form), 0);
}

static inline struct latent_text_batch *make_batch(const struct code *code, unsigned int flags)
{
	struct latent_text_batch *batch;

	CHECK_EQ(latent_text_create(flags, &batch), 0);
	if (code)
		queue_code(batch, code);
	return batch;
}

static inline void check_code(const struct code *code)
{
	for (const struct site *site = code->sites; site < code->sites + code->count; site++) {
		CHECK_EQ(memcmp(site->address, site->code[code->form], site->length), 0);
		CHECK_EQ(run_site(site), site->result[code->form]);
	}
}

/* The kernel fails a read() into a page that is not writable. */
static inline void check_read_only(const struct code *code)
{
	int ends[2];

	CHECK_EQ(pipe(ends), 0);
	CHECK_EQ(write(ends[1], "", 1), 1);
	for (size_t at = 0; at < code->size; at += PAGE)
		CHECK(read(ends[0], code->pages + at, 1) == -1 && errno == EFAULT);
	close(ends[0]);
	close(ends[1]);
}

static inline void flip(struct code *code, struct latent_text_batch *batch)
{
	code->commits++;
	CHECK_EQ(latent_text_commit(batch), 0);
	code->commits++;
	latent_text_reverse(batch);
	code->form = !code->form;
	check_code(code);
}

static inline void *run_sites(void *argument)
{
	struct code *code = argument;
	unsigned long counted = 0;

	for (size_t i = 0; !code->stop; i = (i + 1) % code->count) {
		const struct site *site = &code->sites[i];
		unsigned long commit = code->commits;
		long result = run_site(site);

		CHECK(result == site->result[0] || result == site->result[1]);
		if (commit % 2 && commit != counted && commit == code->commits) {
			counted = commit;
			code->overlaps++;
		}
	}
	return NULL;
}

/* The runner blocks every signal but @open_signal, which may be 0. */
static inline void start_runner(struct code *code, int open_signal)
{
	sigset_t mask, old;

	sigfillset(&mask);
	if (open_signal)
		sigdelset(&mask, open_signal);
	pthread_sigmask(SIG_SETMASK, &mask, &old);
	code->stop = false;
	start_apart(&code->runner, run_sites, code);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

static inline void stop_runner(struct code *code)
{
	code->stop = true;
	CHECK_EQ(pthread_join(code->runner, NULL), 0);
}

static inline struct latent_text_stats stats(void)
{
	struct latent_text_stats now = { .size = sizeof(now) };

	CHECK_EQ(latent_text_get_stats(&now), 0);
	return now;
}

/* Runs @test in a child, which leaves no core file, and returns its shell-style status. */
static inline int status_of(void (*test)(void))
{
	int status;
	pid_t child = fork();

	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		test();
		_exit(0);
	}
	CHECK_EQ(waitpid(child, &status, 0), child);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* A test that the machine cannot run has said why, and scripts/skips.py reports that. */
#define RUN(test)                                       \
	do {                                            \
		fprintf(stderr, "%s\n", #test);         \
		int status = status_of(test);           \
		CHECK_EQ(status == 77 ? 0 : status, 0); \
	} while (0)

#endif
