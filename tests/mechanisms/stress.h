/* Threads that run a site, with every signal blocked, while the main thread changes it. */
#ifndef STRESS_H
#define STRESS_H

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "apart.h"
#include "check.h"

#define STRESS_THREADS 2
#define STRESS_OVERLAPS 200
#define STRESS_MAX_CHANGES 3000

static atomic_bool stress_over;
static atomic_ulong stress_laps;
static void (*stress_lap)(void);

static void *stress_thread(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	while (!stress_over) {
		stress_lap();
		/* A writer that waits for a thread which lost its CPU would lose a time slice. */
		if (stress_laps++ % 1024 == 0)
			sched_yield();
	}
	return unused;
}

/* Changes until enough changes have overlapped a lap. With one CPU to use, few will. */
static void stress(void (*lap)(void), void (*change)(unsigned number))
{
	pthread_t threads[STRESS_THREADS];
	unsigned changes = 0, overlaps = 0;

	stress_lap = lap;
	stress_over = false;
	for (int i = 0; i < STRESS_THREADS; i++)
		start_apart(&threads[i], stress_thread, NULL);
	while (overlaps < STRESS_OVERLAPS && (changes < STRESS_MAX_CHANGES || !overlaps)) {
		unsigned long before = stress_laps;

		change(changes++);
		if (stress_laps != before)
			overlaps++;
		else if (changes % 16 == 0)
			usleep(1);
	}
	stress_over = true;
	for (int i = 0; i < STRESS_THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("%u changes, %u of them while the threads ran\n", changes, overlaps);
}

#endif
