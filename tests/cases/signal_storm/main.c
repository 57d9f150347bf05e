/* A timer that rearms itself every 20 microseconds interrupts a loop of short
   calls 3000 times; the handler calls the same function as the loop. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

enum {
	TICKS = 3000,
	STEPS = 1000000
};
static timer_t timer;
static volatile sig_atomic_t ticks;
static const struct itimerspec soon = { .it_value.tv_nsec = 20000 };

KEEP unsigned long scramble(unsigned long x)
{
	return x * 2862933555777941757UL + 13;
}

KEEP void on_tick(int sig)
{
	int saved = errno;
	if (scramble(0) != 13 || sig != SIGALRM)
		_exit(1);
	if (++ticks < TICKS)
		timer_settime(timer, 0, &soon, NULL);
	errno = saved;
}

int main(void)
{
	struct sigaction sa = { .sa_handler = on_tick };
	unsigned long x = 1, want = 1;

	sigaction(SIGALRM, &sa, NULL);
	CHECK(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
	timer_settime(timer, 0, &soon, NULL);
	for (int i = 0; i < STEPS; i++) {
		x = scramble(x);
		want = want * 2862933555777941757UL + 13;
		CHECK(x == want);
	}
	while (ticks < TICKS)
		;
	printf("%lx after %d ticks\n", x, (int)ticks);
	return 0;
}
