/* A timer's handler jumps out of a loop of short calls, a thousand times. */
#include <setjmp.h>

#include "tests/cases/ticks.h"

static sigjmp_buf escape;

KEEP void on_tick(int number)
{
	siglongjmp(escape, number);
}

KEEP void attempt(int round)
{
	if (sigsetjmp(escape, 1))
		return;
	TICK_AFTER(5 + round % 20);
	for (int i = 0; i < 200; i++)
		churn(i, i % 4);
	for (;;)
		pause();
}

int main(void)
{
	signal(SIGALRM, on_tick);
	for (int round = 0; round < 1000; round++)
		attempt(round);
	return 0;
}
