/* Records itself, and then crashes with a second thread parked. usage: crash SCENE */
#include <latent/record.h>
#include <latent/tracepoint.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

#define FUNCTION __attribute__((noinline, weak))
#define NO_TAIL_CALL() __asm__ volatile("")

LATENT_DEFINE_TRACEPOINT(shop, order, (int, id), (const char *, item));

int *volatile nowhere;
static sem_t parked;

FUNCTION void step(void)
{
	NO_TAIL_CALL();
}

FUNCTION void steps(long count)
{
	while (count--)
		step();
	NO_TAIL_CALL();
}

FUNCTION void doze(void)
{
	CHECK(!usleep(50000));
}

FUNCTION void park(void)
{
	sem_post(&parked);
	for (;;)
		pause();
}

FUNCTION void *bystander(void *unused)
{
	pthread_setname_np(pthread_self(), "bystander");
	steps(5000);
	park();
	NO_TAIL_CALL();
	return unused;
}

FUNCTION void fall(void)
{
	*nowhere = 1;
}

FUNCTION void serve(long count)
{
	struct timespec before, after;

	steps(count);
	clock_gettime(CLOCK_MONOTONIC, &before);
	doze();
	clock_gettime(CLOCK_MONOTONIC, &after);
	dprintf(STDOUT_FILENO, "dozed %ld\n",
	        (after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec);
	latent_trace(shop, order, 42, "tea");
	fall();
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	struct latent_record_opts opts = { .size = sizeof(opts), .ring_size = 1 << 20 };
	const char *scene = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (strcmp(scene, "unrecorded") != 0)
		CHECK(latent_record_start(&opts) == 0);
	if (!strcmp(scene, "restart")) {
		steps(300000);
		CHECK(latent_record_stop() == 0 && latent_record_start(&opts) == 0);
	}
	if (!strcmp(scene, "fork") && fork())
		return wait(NULL) < 0;
	CHECK(!sem_init(&parked, 0, 0) && !pthread_create(&thread, NULL, bystander, NULL));
	CHECK(!sem_wait(&parked));
	serve(strcmp(scene, "long") ? 7 : 1000000);
	return 0;
}
