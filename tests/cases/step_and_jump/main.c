/*
 * A signal handler leaves by siglongjmp after one instruction of a call, then after two, and so on
 * until the call gets through. Half the time it runs on an alternate stack.
 */
#include <setjmp.h>

#include "tests/cases/steps.h"

static sigjmp_buf escape;
static long left;

KEEP void on_step(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGTRAP && info);
	if (step_on(context) && !left--)
		siglongjmp(escape, 1);
}

KEEP void recover(void)
{
	BARRIER();
}

KEEP int attempt(long steps)
{
	left = steps;
	if (sigsetjmp(escape, 1)) {
		if (steps % 3)
			recover();
		return 0;
	}
	run_legs(steps);
	return 1;
}

int main(void)
{
	char stack[65536];

	CHECK(sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL) == 0);
	for (stepped_leg = 0; stepped_leg < LEGS; stepped_leg++) {
		long steps = 0;

		do
			ON_STEP(on_step, steps % 2 ? SA_ONSTACK : 0);
		while (!attempt(steps++));
		CHECK(steps > 1);
	}
	return 0;
}
