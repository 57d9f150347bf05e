/* A traced signal handler runs after every instruction of some calls, the recorder's too. */
#include "tests/cases/steps.h"

static long steps;

KEEP void note(void)
{
	steps++;
}

KEEP void on_step(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGTRAP && info);
	if (step_on(context))
		note();
	BARRIER();
}

int main(void)
{
	ON_STEP(on_step, 0);
	for (int i = 0; i < 30; i++) {
		stepped_leg = i % LEGS;
		run_legs(i);
	}
	CHECK(steps > 60);
	return 0;
}
