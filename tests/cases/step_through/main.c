/* A traced signal handler runs after every instruction of some calls, the recorder's too. */
#include "cases/steps.h"

static volatile long steps;

KEEP void note(void)
{
	steps++;
}

KEEP void on_step(int number, siginfo_t *info, void *context)
{
	note();
	CHECK(number == SIGTRAP && info && context);
}

KEEP long leaf(long x)
{
	return x + 1;
}

KEEP long last(long x)
{
	return leaf(x) * 2;
}

KEEP long middle(long x)
{
	return last(leaf(x));
}

KEEP long outer(long x)
{
	return middle(x) + 1;
}

int main(void)
{
	ON_SIGNAL(SIGTRAP, on_step);
	for (long i = 0; i < 3; i++) {
		STEPS_BEGIN();
		CHECK_EQ(outer(i), 2 * i + 5);
		STEPS_END();
	}
	CHECK(steps > 30);
	return 0;
}
