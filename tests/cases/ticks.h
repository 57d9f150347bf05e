/* A signal that comes at no particular instruction. */
#ifndef CASES_TICKS_H
#define CASES_TICKS_H

#include <signal.h>
#include <sys/time.h>

#include "check.h"

/* One SIGALRM. */
#define TICK_AFTER(microseconds)                                                                 \
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = (microseconds) }, \
	                 NULL))

KEEP long leaf(long x)
{
	return x ^ x >> 3;
}

KEEP long hop(long x)
{
	return leaf(x + 1);
}

KEEP long churn(long x, int left)
{
	return (left ? churn(x, left - 1) : hop(x)) % 1000003;
}

#endif
