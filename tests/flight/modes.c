/*
 * Does the same however it is recorded, and then calls last(). usage: modes MODE [PROGRAM]
 * In the modes "own" and "core" it records itself, and takes a snapshot or aborts. In
 * those that begin with "attached" it first waits for the end of its input.
 */
#include <errno.h>
#include <latent/record.h>
#include <latent/tracepoint.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/session.h"
#include "check.h"

#define FUNCTION __attribute__((noinline, weak))

LATENT_DEFINE_TRACEPOINT(http, request, (int, id), (const char *, path));

FUNCTION void step(void)
{
	__asm__ volatile("");
}

FUNCTION void walk(void)
{
	__asm__ volatile("");
}

void pace(void) __attribute__((weak, alias("walk")));

FUNCTION void last(void)
{
	__asm__ volatile("");
}

FUNCTION void *who_called(void)
{
	return __builtin_return_address(0);
}

FUNCTION void *brief(void *unused)
{
	step();
	pthread_setname_np(pthread_self(), "long gone");
	return unused;
}

/* As the runtime does on a CPU with a shadow stack, which few hosts have. */
static void report_untimed(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512], access[8];
	void *start;

	while (fgets(line, sizeof(line), maps)) {
		struct session *header;

		CHECK(sscanf(line, "%p-%*p %7s", &start, access) == 2);
		header = start;
		if (!strncmp(access, "rw", 2) && header->magic == SESSION_MAGIC)
			header->status.edge_error = -ENOTSUP;
	}
	fclose(maps);
}

int main(int argc, char **argv)
{
	bool own = !strcmp(argv[1], "own"), core = !strcmp(argv[1], "core");
	pthread_t thread;

	if (own || core)
		CHECK(latent_record_start(NULL) == 0);
	if (!strncmp(argv[1], "attached", strlen("attached")))
		CHECK(puts("ready") && !fflush(stdout) && getchar() == EOF);
	if (argc > 2)
		CHECK(system(argv[2]) == 0);
	CHECK(!pthread_create(&thread, NULL, brief, NULL) && !pthread_join(thread, NULL));
	latent_trace(http, request, 7, "/slow");
	CHECK(who_called());
	walk();
	report_untimed();
	last();
	if (core)
		abort();
	return own && latent_record_snapshot("trace.latent");
}
