/*
 * Stops and starts recording while a signal handler holds another thread at some instruction.
 * usage: restart ROUNDS. Writes 0.latent and so on, and prints how often it was held in liblatent.
 */
#include <dlfcn.h>
#include <latent/record.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <ucontext.h>

#include "check.h"

#define HOLD_US 5000 /* not until the start is over, which may wait for the thread */

static atomic_long laps;
static atomic_bool done;
static void *_Atomic held_at;
static sem_t held, released;

KEEP void other(void)
{
	BARRIER();
}

KEEP void lap(void)
{
	other();
	laps++;
}

KEEP void step(void)
{
	BARRIER();
}

KEEP void steps(int count)
{
	while (count--)
		step();
	BARRIER();
}

static void *run_laps(void *unused)
{
	while (!done)
		lap();
	return unused;
}

static void hold(int number, siginfo_t *info, void *context)
{
	const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;

	(void)number, (void)info;
#ifdef __x86_64__
	held_at = (void *)machine->gregs[REG_RIP];
#else
	held_at = (void *)machine->pc;
#endif
	sem_post(&held);
	usleep(HOLD_US);
	sem_post(&released);
}

static void await_laps(void)
{
	for (long goal = laps + 100; laps < goal;)
		usleep(50);
}

static bool in_library(void *address)
{
	Dl_info place, library;

	return dladdr(address, &place) && dladdr((void *)latent_record_stop, &library) &&
	       place.dli_fbase == library.dli_fbase;
}

int main(int argc, char **argv)
{
	struct latent_record_opts opts = { .size = sizeof(opts),
		                           .pattern = "lap,other,step,steps",
		                           .ring_size = 64 << 10 };
	struct sigaction action = { .sa_sigaction = hold, .sa_flags = SA_SIGINFO };
	int rounds = (int)strtol(argv[argc - 1], NULL, 10), overlaps = 0;
	pthread_t thread;

	CHECK(!sem_init(&held, 0, 0) && !sem_init(&released, 0, 0));
	CHECK_EQ(sigaction(SIGUSR1, &action, NULL), 0);
	CHECK_EQ(pthread_create(&thread, NULL, run_laps, NULL), 0);
	for (int round = 0; round < rounds; round++) {
		char path[32];
		bool overlapped;

		CHECK_EQ(latent_record_start(&opts), 0);
		await_laps();
		CHECK_EQ(pthread_kill(thread, SIGUSR1), 0);
		CHECK_EQ(sem_wait(&held), 0);
		CHECK_EQ(latent_record_stop(), 0);
		overlapped = sem_trywait(&released);

		/* These calls get the block and the ids that the other thread had. */
		CHECK_EQ(latent_record_start(&opts), 0);
		steps(1500);
		CHECK(!overlapped || !sem_wait(&released));
		overlaps += overlapped && in_library(held_at);
		await_laps();
		CHECK_EQ(latent_record_stop(), 0);
		snprintf(path, sizeof(path), "%d.latent", round);
		CHECK_EQ(latent_record_snapshot(path), 0);
	}
	done = true;
	CHECK_EQ(pthread_join(thread, NULL), 0);
	printf("%d\n", overlaps);
	return 0;
}
