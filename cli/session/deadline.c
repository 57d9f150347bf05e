#include "cli/session/deadline.h"

#include <errno.h>
#include <signal.h>
#include <sys/time.h>

#include "cli/base/clock.h"
#include "cli/base/units.h"

#define GRACE_US 100000
#define USEC_PER_SEC 1000000

static struct arena *watched;
static _Atomic uint64_t struck_ns;

static void strike(int number)
{
	int error = errno;

	(void)number;
	struck_ns = clock_ns(CLOCK_MONOTONIC);
	arena_abandon(watched);
	errno = error;
}

void deadline_set(struct arena *arena, uint64_t ns)
{
	struct sigaction action = { .sa_handler = strike, .sa_flags = SA_RESTART };
	uint64_t us = ns / 1000 + GRACE_US;
	struct timeval delay = { (time_t)(us / USEC_PER_SEC), (suseconds_t)(us % USEC_PER_SEC) };

	watched = arena;
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = delay }, NULL);
}

void deadline_cancel(void)
{
	if (watched)
		setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	watched = NULL;
}

uint64_t deadline_struck_ns(void)
{
	return struck_ns;
}
