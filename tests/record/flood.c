/*
 * Calls step() as fast as it can.
 * usage: flood THREADS CALLS [ENDING]
 *
 * ENDING is `kill`, to end by SIGKILL; `storm`, to have a timer's handler call step() too; or
 * `pause`, to say so and read a line before and after the calls.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "check.h"

static long calls;
static _Atomic long ticks;

KEEP long step(long x)
{
	return x + 1;
}

KEEP void on_tick(int number)
{
	ticks += step(number) - number;
}

KEEP void *worker(void *unused)
{
	long x = 0;

	for (long i = 0; i < calls; i++)
		x = step(x);
	CHECK_EQ(x, calls);
	return unused;
}

static inline __attribute__((always_inline)) void pause_at(const char *place)
{
	char line[8];

	printf("%s\n", place);
	fflush(stdout);
	CHECK(fgets(line, sizeof(line), stdin));
}

int main(int argc, char **argv)
{
	const char *ending = argc > 3 ? argv[3] : "";
	long count = strtol(argv[1], NULL, 10);
	pthread_t threads[64];

	calls = strtol(argv[2], NULL, 10);
	if (!strcmp(ending, "storm")) {
		signal(SIGALRM, on_tick);
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50 }, { 0, 50 } }, NULL);
	}
	if (!strcmp(ending, "pause"))
		pause_at("before");
	for (long i = 1; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, worker, NULL));
	worker(NULL);
	for (long i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	signal(SIGALRM, SIG_IGN);
	if (!strcmp(ending, "pause"))
		pause_at("after");
	if (!strcmp(ending, "kill"))
		raise(SIGKILL);
	printf("%ld\n", ticks);
	return 0;
}
