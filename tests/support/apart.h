/* Left to itself, the kernel may keep young threads on one CPU, where they never overlap. */
#ifndef TESTS_APART_H
#define TESTS_APART_H

#include <pthread.h>
#include <sched.h>

#include "check.h"

/* Keeps @thread off @cpu, unless that is the only one the caller has. */
static inline void keep_off_cpu(pthread_t thread, int cpu)
{
	cpu_set_t cpus;

	CHECK(!sched_getaffinity(0, sizeof(cpus), &cpus));
	CPU_CLR((size_t)cpu, &cpus);
	pthread_setaffinity_np(thread, sizeof(cpus), &cpus);
}

static inline void leave_cpu(int cpu)
{
	keep_off_cpu(pthread_self(), cpu);
}

static inline void start_apart(pthread_t *thread, void *(*run)(void *), void *argument)
{
	CHECK_EQ(pthread_create(thread, NULL, run, argument), 0);
	keep_off_cpu(*thread, sched_getcpu());
}

#endif
