/*
 * Prints the nanoseconds of a call of recursive fib(), on the slowest of THREADS threads. Each
 * takes the least of many short runs, so that a busy machine disturbs it little. A run still fills
 * more than a dozen blocks. usage: fib THREADS
 *
 * With 0 threads it marks stretches of calls for steps.c instead.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "../timing.h"
#include "fib.h"

enum {
	ARGUMENT = 19,
	RESULT = 4181,
	CALLS = 13529,
	SHORT_ARGUMENT = 9,
	RUNS = 500,
	MOST_THREADS = 8
};

__attribute__((noinline, weak)) long fib(long n)
{
	long sum;

	if (n < 2)
		return n;
	sum = fib(n - 1) + fib(n - 2);
	__asm__ volatile("" : "+r"(sum));
	return sum;
}

static void *measure(void *result)
{
	double *least = result;

	for (int run = 0; run < RUNS; run++) {
		double start = now_ns(), ns;

		if (fib(ARGUMENT) != RESULT)
			abort();
		ns = (now_ns() - start) / CALLS;
		*least = run && *least < ns ? *least : ns;
	}
	return NULL;
}

static int mark_stretches(void)
{
	for (volatile int run = -RUNS; run <= SHORT_STRETCHES; run++) {
		if (run >= 0)
			__asm__ volatile("int3");
		fib(run >= 0 && run < SHORT_STRETCHES ? SHORT_ARGUMENT : ARGUMENT);
	}
	__asm__ volatile("int3");
	return 0;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	double least[MOST_THREADS] = { 0 }, slowest = 0;
	pthread_t threads[MOST_THREADS];

	if (argc > 1 && !count)
		return mark_stretches();
	if (count < 1 || count > MOST_THREADS)
		return 2;
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, measure, &least[i]);
	for (long i = 0; i < count; i++) {
		pthread_join(threads[i], NULL);
		slowest = least[i] > slowest ? least[i] : slowest;
	}
	printf("%.3f\n", slowest);
	return 0;
}
