/*
 * A thread that spends most of its time inside sites. It says "0" when that has started, and ends
 * with its standard input.
 */
#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "apart.h"

#define FOUR(what, n) what(n##0) what(n##1) what(n##2) what(n##3)
#define SIXTEEN(what, n) FOUR(what, n##0) FOUR(what, n##1) FOUR(what, n##2) FOUR(what, n##3)
#define ALL(what) SIXTEEN(what, a) SIXTEEN(what, b) SIXTEEN(what, c) SIXTEEN(what, d)

#define DEFINE(name)           \
	KEEP long name(long n) \
	{                      \
		return n + 1;  \
	}
#define CALL(name) n = name(n);

ALL(DEFINE)

static int first_cpu;

KEEP void *cross(void *unused)
{
	leave_cpu(first_cpu);
	for (long round = 1, n = 0;; round++) {
		ALL(CALL)
		CHECK(n == 64 * round);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;
	char byte;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	first_cpu = sched_getcpu();
	CHECK(!pthread_create(&thread, NULL, cross, NULL));
	CHECK(puts("0") >= 0 && !fflush(stdout));
	while (read(STDIN_FILENO, &byte, 1))
		CHECK(errno == EINTR);
	_exit(0);
}
