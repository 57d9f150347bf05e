/* Threads that call a function and libc for some ROUNDS, or until standard input ends. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"
#include "kept.h"

#ifndef ROUNDS
#define ROUNDS 0
#endif

KEPT long tick(const char *name, long number)
{
	USE(*name);
	return number + 1;
}

static void *run(void *unused)
{
	for (long round = 1; round != ROUNDS + 1 || !ROUNDS; round++) {
		for (int i = 0; i < 100; i++)
			CHECK(tick("clock", strtol("41", NULL, 10)) == 42);
		usleep(2000);
	}
	return unused;
}

int main(void)
{
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, run, NULL), 0);
	printf("%d\n", getpid());
	fflush(stdout);
	while (getchar() != EOF)
		;
	for (int i = 0; ROUNDS && i < 2; i++)
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
	return 0;
}
