/* Threads end by pthread_cancel or pthread_exit six frames down; every frame's
   destructor must run. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

static sem_t ready;
static int cleaned;

extern "C" KEEP void cleanup(void)
{
	cleaned++;
}

struct Lease {
	~Lease()
	{
		cleanup();
	}
};

extern "C" KEEP void hold(int left, void *result)
{
	Lease lease;
	if (left) {
		hold(left - 1, result);
		return;
	}
	sem_post(&ready);
	if (result)
		pthread_exit(result);
	while (pause() == -1)
		;
}

extern "C" KEEP void *worker(void *result)
{
	hold(5, result);
	return nullptr;
}

int main()
{
	sem_init(&ready, 0, 0);
	for (int i = 0; i < 20; i++) {
		void *want = i & 1 ? &cleaned : nullptr, *got;
		pthread_t t;
		CHECK(pthread_create(&t, nullptr, worker, want) == 0);
		sem_wait(&ready);
		if (!want)
			pthread_cancel(t);
		pthread_join(t, &got);
		CHECK(got == (want ? want : PTHREAD_CANCELED));
		CHECK(cleaned == 6 * (i + 1));
	}
	printf("%d cleanups\n", cleaned);
}
