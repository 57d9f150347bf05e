/*
 * Single-stepping by the trap flag of x86-64, so that a SIGTRAP handler runs after every
 * instruction.
 *
 * run_legs() makes calls with one event on each leg of the way. Only the leg in `stepped_leg` is
 * stepped, which keeps a test that stops at each instruction in turn short.
 */
#ifndef CASES_STEPS_H
#define CASES_STEPS_H

#include <signal.h>
#include <ucontext.h>

#include "check.h"

#define TRAP_FLAG 0x100

enum {
	LEG_ENTRY,
	LEG_TAIL_CALL,
	LEG_EXIT,
	LEGS
};

static volatile int leg, stepped_leg;

#define LEG(number)                                            \
	do {                                                   \
		leg = (number);                                \
		if (leg == stepped_leg)                        \
			__asm__ volatile("int3" ::: "memory"); \
	} while (0)

/* For the handler: asks for another step, unless the leg is over. */
static inline __attribute__((always_inline)) int step_on(void *context)
{
	greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];

	*flags = leg == stepped_leg ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
	return leg == stepped_leg;
}

KEEP long second(long x)
{
	LEG(LEG_EXIT);
	return x * 3;
}

KEEP long first(long x)
{
	LEG(LEG_TAIL_CALL);
	return second(x + 1);
}

KEEP void run_legs(long x)
{
	LEG(LEG_ENTRY);
	CHECK_EQ(first(x), 3 * x + 3);
	leg = LEGS;
}

#define ON_STEP(handler, flags)                                                   \
	CHECK(!sigaction(SIGTRAP,                                                 \
	                 &(struct sigaction){ .sa_sigaction = (handler),          \
	                                      .sa_flags = SA_SIGINFO | (flags) }, \
	                 NULL))

#endif
