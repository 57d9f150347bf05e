/* Threads that do nothing but make short calls are cancelled asynchronously. */
#include <pthread.h>
#include <semaphore.h>

#include "check.h"

static sem_t started;
static int released;

KEEP long leaf(long x)
{
	return x + 1;
}

KEEP long stir(long x)
{
	return leaf(x) ^ 5;
}

KEEP void spin(void)
{
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	stir(0); /* on one core, the cancellation may come before any other */
	sem_post(&started);
	for (long i = 1; i < 1000; i++)
		stir(i);
	for (;;)
		pause();
}

KEEP void release(void *unused)
{
	released += !unused;
}

KEEP void *worker(void *unused)
{
	pthread_cleanup_push(release, unused);
	spin();
	pthread_cleanup_pop(0);
	return unused;
}

int main(void)
{
	sem_init(&started, 0, 0);
	for (int i = 0; i < 200; i++) {
		pthread_t thread;
		void *result;

		CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
		sem_wait(&started);
		CHECK(pthread_cancel(thread) == 0);
		CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
	}
	CHECK_EQ(released, 200);
	return 0;
}
