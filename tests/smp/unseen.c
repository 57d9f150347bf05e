/*
 * The control, and the edges of the safety net: a thread that libc starts for a timer is seen, and
 * one made by a raw clone() is not, and then loses updates.
 */
#include <latent/smp.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "check.h"

#define THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)

static long counter;
static atomic_long theirs;
static atomic_bool stop, stopped;

static int add_until_stopped(void *unused)
{
	long count = 0;

	(void)unused;
	for (; !stop; count++)
		latent_smp_add(&counter, 1);
	theirs = count;
	stopped = true;
	return 0;
}

static bool loses_updates(void)
{
	static _Alignas(16) char stacks[2][65536];
	static int turn;
	const long ours = 1000000;

	counter = 0;
	stop = stopped = false;
	CHECK(clone(add_until_stopped, stacks[turn++ % 2] + sizeof(*stacks), THREAD_FLAGS, NULL) >
	      0);
	while (!*(volatile long *)&counter)
		;
	for (long i = 0; i < ours; i++)
		latent_smp_add(&counter, 1);
	stop = true;
	while (!stopped)
		;
	return counter != ours + theirs;
}

static void enter(void)
{
	while (latent_smp_enter_single())
		;
}

static void on_timer(union sigval unused)
{
	(void)unused;
}

int main(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer };
	timer_t timer;
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) < 2)
		SKIP("losing an update takes two CPUs");
	CHECK(!loses_updates());
	do
		enter();
	while (!loses_updates());

	enter();
	CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
	CHECK(!latent_smp_is_single());
	return 0;
}
