/* Threads that call a function and libc until standard input ends. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"
#include "kept.h"

KEPT long tick(const char *name, long number)
{
	USE(*name);
	return number + 1;
}

static void *run(void *unused)
{
	for (;;) {
		for (int i = 0; i < 100; i++)
			CHECK(tick("clock", strtol("41", NULL, 10)) == 42);
		usleep(2000);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < 2; i++)
		CHECK_EQ(pthread_create(&thread, NULL, run, NULL), 0);
	printf("%d\n", getpid());
	fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
