/*
 * A program with a great many functions, which the benchmark generates and links in.
 *
 * usage: many [spin FILE]
 *
 * It exits at once or, built with XRAY, prints the seconds that __xray_patch() takes. With `spin`
 * it calls a function until FILE exists, then prints the most seconds from one call to the next.
 */
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

int __xray_patch(void);

__attribute__((noinline, weak)) double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double longest_pause(const char *until)
{
	double longest = 0, last = now();

	while (access(until, F_OK)) {
		double time = now();

		if (time - last > longest)
			longest = time - last;
		last = time;
	}
	return longest;
}

int main(int argc, char **argv)
{
	if (argc > 2) {
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		puts("spinning");
		fflush(stdout);
		printf("%.9f\n", longest_pause(argv[2]));
	}
#ifdef XRAY
	double start = now();

	__xray_patch();
	printf("%.9f\n", now() - start);
#endif
	return 0;
}
