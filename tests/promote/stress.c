/* Threads, signal handlers and forked children call through sites that are relinked under them. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "support.h"
#include "targets.h"

#define THREADS 3

static atomic_long phase, calls, handled;
static atomic_bool stop;

KEEP long by_call(target_fn *target, long x)
{
	return target(x) + 1;
}

KEEP long by_tail_call(target_fn *target, long x)
{
	return target(x + 1);
}

static void burst(long count)
{
	for (long i = 0; i < count; i++) {
		long n = (phase * 3 + i % 4) % 64;

		CHECK_EQ(by_call(targets[n], i), i + n + 1);
		CHECK_EQ(by_tail_call(targets[n], i), i + n + 1);
	}
}

static void on_alarm(int number)
{
	(void)number;
	burst(500);
	handled++;
}

static void *work(void *unused)
{
	while (!stop) {
		burst(1000);
		calls++;
	}
	return unused;
}

static void learn_in_child(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		phase = 11;
		burst(2L * PLENTY);
		_exit(!PROMOTED(targets[33]));
	}
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_handler = on_alarm, .sa_flags = SA_RESTART };
	struct itimerval often = { { 0, 500 }, { 0, 500 } };
	long phases = argc > 1 ? atol(argv[1]) : 40;
	pthread_t threads[THREADS];

	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	for (int i = 0; i < THREADS; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, work, NULL), 0);

	/* Each phase waits until the others have got its targets promoted, while they ran. */
	for (; phase < phases; phase++) {
		long seen = calls;

		while (calls == seen || !handled || !PROMOTED(targets[(phase * 3 + 3) % 64]))
			usleep(200);
		CHECK_EQ(latent_promote_count(phase % 8 == 0), 0);
		if (phase % 16 == 5) {
			learn_in_child();
			CHECK_EQ(latent_promote_set_mode(LATENT_PROMOTE_OFF), 0);
			CHECK_EQ(latent_promote_set_mode(LATENT_PROMOTE_LEARN), 0);
		}
	}
	stop = true;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
