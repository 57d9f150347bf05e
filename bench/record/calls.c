/*
 * Calls a tiny function and prints the nanoseconds that each call took.
 * usage: calls CALLS THREADS
 *
 * With FLOOR it reads the time-stamp counter around each call and stores both readings, which is
 * the least that any tracer with that clock must do. MONOTONIC_FLOOR is the same for the kernel's
 * clock. With XRAY it runs under XRay's flight recorder.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long calls;

#ifdef FLOOR
static __thread volatile unsigned long long stamps[2];
#define STAMP(which) (stamps[which] = __builtin_ia32_rdtsc())
#elif defined(MONOTONIC_FLOOR)
static __thread struct timespec stamps[2];
#define STAMP(which) clock_gettime(CLOCK_MONOTONIC, &stamps[which])
#else
#define STAMP(which) ((void)0)
#endif

#ifdef XRAY
int __xray_patch(void);
int __xray_log_select_mode(const char *mode);
int __xray_log_init_mode(const char *mode, const char *options);
#endif

__attribute__((noinline, weak)) long step(long x)
{
	__asm__ volatile("" : "+r"(x));
	return x + 1;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void *work(void *unused)
{
	for (long x = 0; x < calls;) {
		STAMP(0);
		x = step(x);
		STAMP(1);
	}
	return unused;
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	pthread_t *threads;
	double start;

	if (count < 1)
		return 2;
	calls = strtol(argv[1], NULL, 10);
#ifdef XRAY
	if (__xray_log_select_mode("xray-fdr") != 0)
		return 1;
	__xray_log_init_mode("xray-fdr",
	                     "func_duration_threshold_us=0:buffer_size=1048576:buffer_max=16");
	__xray_patch();
#endif
	threads = calloc((size_t)count, sizeof(*threads));
	start = now();
	for (long i = 1; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	work(NULL);
	for (long i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%.3f\n", (now() - start) / (double)calls);
	free(threads);
	return 0;
}
