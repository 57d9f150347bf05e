/* Calls of known number and length. The first argument names what to do. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static atomic_bool stop;

static inline __attribute__((always_inline)) long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEEP void mix(void)
{
	BARRIER();
}

KEEP void relay(void)
{
	mix();
}

/* Returns the nanoseconds that it has taken. */
KEEP long spin(long us)
{
	long start = now_ns(), ns;

	while ((ns = now_ns() - start) <= 1000 * us)
		;
	return ns;
}

KEEP void handle(const char *key, long mixes, long sleep_us)
{
	(void)key;
	for (; mixes; mixes--)
		(mixes % 2 ? mix : relay)();
	if (sleep_us)
		usleep((useconds_t)sleep_us);
	BARRIER();
}

static void quick_requests(void)
{
	for (int i = 0; i < 3000; i++)
		handle("quick", i % 100 ? 10 : 3000, 0);
}

KEEP void *churn(void *unused)
{
	while (!stop)
		spin(0);
	return unused;
}

KEEP void *idle(void *unused)
{
	for (int i = 0; i < 10000; i++)
		mix();
	puts("idle");
	fflush(stdout);
	getchar();
	return unused;
}

/* Many callees that are long enough to keep, each with counts of its own. */
KEEP void batch(void)
{
	for (int i = 0; i < 4000; i++) {
		handle("part", 10, 0);
		spin(20);
	}
	BARRIER();
}

int main(int argc, char **argv)
{
	static long spins[5000];
	pthread_t thread;

	CHECK(argc == 2);
	if (!strcmp(argv[1], "spins")) {
		for (int i = 0; i < 5000; i++)
			spins[i] = spin(i % 5 ? 10 : 100);
		for (int i = 0; i < 5000; i++)
			printf("%ld\n", spins[i]);
	} else if (!strcmp(argv[1], "idle")) {
		idle(NULL);
	} else if (!strcmp(argv[1], "batch")) {
		batch();
	} else {
		CHECK(!pthread_create(&thread, NULL, churn, NULL));
		quick_requests();
		handle("slow", 2000000, 600000);
		quick_requests();
		stop = !strcmp(argv[1], "requests");
		CHECK(!stop || !pthread_join(thread, NULL));
	}
	return 0;
}
