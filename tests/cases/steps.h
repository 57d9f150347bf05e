/* Single-stepping by the trap flag of x86-64: SIGTRAP follows every instruction. */
#ifndef CASES_STEPS_H
#define CASES_STEPS_H

#include <signal.h>
#include <ucontext.h>

#include "check.h"

#define TRAP_FLAG 0x100

/* Not for a function that uses the red zone, or that is unwound from inside these. */
#define STEPS_BEGIN() \
	__asm__ volatile("pushf; orq %0, (%%rsp); popf" ::"i"(TRAP_FLAG) : "memory", "cc")
#define STEPS_END() \
	__asm__ volatile("pushf; andq %0, (%%rsp); popf" ::"i"(~TRAP_FLAG) : "memory", "cc")

#define ON_SIGNAL(number, handler)                                                                \
	CHECK(sigaction(number,                                                                   \
	                &(struct sigaction){ .sa_sigaction = (handler), .sa_flags = SA_SIGINFO }, \
	                NULL) == 0)

#endif
