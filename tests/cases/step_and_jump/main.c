/*
 * A signal handler leaves by siglongjmp after one instruction of some calls, then after two, and so
 * on until they get to the end. The second time round, it runs on an alternate stack.
 */
#include <setjmp.h>

#include "cases/steps.h"

static sigjmp_buf escape;
static long left;

KEEP void on_step(int number)
{
	if (number == SIGTRAP && !left--)
		siglongjmp(escape, 1);
}

KEEP long leaf(long x)
{
	return x ^ 1;
}

KEEP long last(long x)
{
	return leaf(x) + 2;
}

KEEP long middle(long x)
{
	return last(leaf(x));
}

KEEP long outer(long x)
{
	return -middle(x);
}

KEEP void recover(void)
{
	BARRIER();
}

KEEP int attempt(long steps)
{
	left = steps;
	if (sigsetjmp(escape, 1)) {
		if (steps % 2)
			recover();
		return 0;
	}
	STEPS_BEGIN();
	CHECK_EQ(outer(steps), -steps - 2);
	STEPS_END();
	return 1;
}

KEEP void finished(long steps)
{
	CHECK(steps > 10);
}

int main(void)
{
	char stack[65536];

	CHECK(sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL) == 0);
	for (int round = 0; round < 2; round++) {
		struct sigaction action = { .sa_handler = on_step,
			                    .sa_flags = round ? SA_ONSTACK : 0 };
		long steps = 0;

		CHECK(sigaction(SIGTRAP, &action, NULL) == 0);
		while (!attempt(steps))
			steps += 1 + steps / 1000;
		finished(steps);
	}
	return 0;
}
