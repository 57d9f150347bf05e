/* Calls a function that begins as most do, and prints the nanoseconds that each call took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline, weak)) long step(long x)
{
	__asm__ volatile("" : "+r"(x) : : "rbx", "r12");
	return x + 1;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	double start = now();

	for (long x = 0; x < calls;)
		x = step(x);
	printf("%.3f\n", (now() - start) / (double)calls);
	return 0;
}
