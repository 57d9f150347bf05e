/* Prints the nanoseconds that a call of a tiny function takes, made in three ways. */
#include <latent/call.h>
#include <stdio.h>

#include "../timing.h"

#define CALLS 20000000

/* Weak, so that the compiler assumes nothing of it. */
__attribute__((weak, aligned(64))) unsigned long step(unsigned long x)
{
	return x + 1;
}

LATENT_DEFINE_NULL_CALL(stepper, step);
static unsigned long (*volatile pointer)(unsigned long) = step;

#define MEASURE(name, callee)                                         \
	__attribute__((noinline, aligned(64))) static void name(void) \
	{                                                             \
		double start = now_ns();                              \
		unsigned long x = 0;                                  \
                                                                      \
		while (x < CALLS)                                     \
			x = callee(x);                                \
		printf("%s %f\n", #name, (now_ns() - start) / CALLS); \
	}

MEASURE(direct, step)
MEASURE(static_call, latent_call(stepper))
MEASURE(indirect, pointer)

int main(void)
{
	if (latent_call_update(stepper, step))
		return 1;
	direct();
	static_call();
	indirect();
	return 0;
}
