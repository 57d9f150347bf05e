/*
 * Fills the arena while its recorder is stopped, and prints the nanoseconds that the recorder then
 * takes for each call: the median of several times. Run it as the command of `latent record`.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "abi/session.h"

#define THREADS 8
#define CALLS 500000 /* nearly as many as the usual ring holds */
#define TIMES 7

static pthread_barrier_t barrier;

__attribute__((noinline, weak)) long step(long x)
{
	__asm__ volatile("" : "+r"(x));
	return x + 1;
}

static void *work(void *unused)
{
	for (int i = 0; i < TIMES; i++) {
		pthread_barrier_wait(&barrier);
		for (long x = 0; x < CALLS;)
			x = step(x);
		pthread_barrier_wait(&barrier);
	}
	pthread_barrier_wait(&barrier);
	return unused;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double fill_and_drain(const struct session *arena)
{
	double start;

	kill(getppid(), SIGSTOP);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	start = now();
	kill(getppid(), SIGCONT);
	while (session_count_used(arena->used_blocks, arena->config.blocks) > THREADS + 1)
		usleep(500);
	return (now() - start) / THREADS / CALLS;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static const struct session *find_arena(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	uintptr_t start = 0;
	char line[512];

	while (!start && fgets(line, sizeof(line), maps))
		if (strstr(line, " /SYSV"))
			start = strtoul(line, NULL, 16);
	fclose(maps);
	return (const struct session *)start;
}

int main(void)
{
	const struct session *arena = find_arena();
	pthread_t threads[THREADS];
	double ns[TIMES];

	if (!arena) {
		fputs("found no arena in System V shared memory\n", stderr);
		return 1;
	}
	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < TIMES; i++) {
		ns[i] = fill_and_drain(arena);
		usleep(10000);
	}
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	qsort(ns, TIMES, sizeof(*ns), compare);
	printf("%.3f\n", ns[TIMES / 2]);
	return 0;
}
