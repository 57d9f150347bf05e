/* Left to itself, the kernel may keep young threads on one CPU, where they never overlap. */
#ifndef TESTS_APART_H
#define TESTS_APART_H

#include <sched.h>

#include "check.h"

/* Keeps the calling thread off @cpu, unless that is the only one it has. */
static inline void leave_cpu(int cpu)
{
	cpu_set_t cpus;

	CHECK(!sched_getaffinity(0, sizeof(cpus), &cpus));
	CPU_CLR(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

#endif
