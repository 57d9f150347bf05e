/* Fires tracepoints with every kind of value, for a recorder or a debugger to see. */
#include <latent/tracepoint.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "check.h"

#define TICKS 20000

struct pair {
	long left, right;
};

LATENT_DEFINE_KEY(verbose, true);
LATENT_DEFINE_KEY(quiet, false);
LATENT_DEFINE_CALL(printer, puts);
LATENT_DEFINE_TRACEPOINT(db, open);
LATENT_DEFINE_TRACEPOINT(db, query, (long, id), (const char *, text));
LATENT_DEFINE_TRACEPOINT(db, kinds, (signed char, tiny), (unsigned, big), (float, half),
                         (double, quarter), (void *, place), (struct pair, pair));
LATENT_DEFINE_TRACEPOINT(clock, tick, (int, number));

static void *tick(void *unused)
{
	for (int i = 0; i < TICKS; i++)
		latent_trace(clock, tick, i);
	return unused;
}

KEEP void query_awkwardly(void)
{
	size_t page = (size_t)getpagesize();
	char *text = (char *)mmap(NULL, 2 * page, PROT_READ | PROT_WRITE,
	                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memset(text, 'x', page);
	CHECK_EQ(mprotect(text + page, page, PROT_NONE), 0);
	latent_trace(db, query, 1, NULL);
	latent_trace(db, query, 2, text + page);
	latent_trace(db, query, 3, text + page - 3);
	latent_trace(db, query, 4, text);
	latent_trace(db, query, 5, "");
}

int main(void)
{
	pthread_t thread;

	latent_trace(db, open);
	latent_trace(db, query, -42, "select \"é\"");
	latent_trace(db, kinds, -5, UINT_MAX, 0.5F, 0.25, (void *)0x1234, (struct pair){ 1, 2 });
	query_awkwardly();

	CHECK_EQ(pthread_create(&thread, NULL, tick, NULL), 0);
	if (!fork()) {
		tick(NULL);
		_exit(0);
	}
	tick(NULL);
	return wait(NULL) < 0 || pthread_join(thread, NULL);
}
