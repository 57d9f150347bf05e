/* The function that is measured, and the loop that calls it. */
#include <stdio.h>
#include <time.h>

__attribute__((weak, aligned(64))) void relevant(void)
{
}

/* The best of several short runs, which leaves out those that were interrupted. */
__attribute__((noinline, aligned(64))) static double nanoseconds_per_call(int calls)
{
	double best = 1e9;

	for (int run = 0; run < 9; run++) {
		struct timespec start, end;
		double time;

		clock_gettime(CLOCK_MONOTONIC, &start);
		for (int i = 0; i < calls; i++)
			relevant();
		clock_gettime(CLOCK_MONOTONIC, &end);
		time = (double)(end.tv_sec - start.tv_sec) * 1e9 +
		       (double)(end.tv_nsec - start.tv_nsec);
		best = time < best * calls ? time / calls : best;
	}
	return best;
}
