/* Threads exit, or are cancelled, in their first function. One is still waiting when main returns.
 */
#include <pthread.h>
#include <semaphore.h>

#include "check.h"

static sem_t started;

KEEP void *quitter(void *result)
{
	pthread_exit(result);
}

KEEP void *sleeper(void *unused)
{
	sem_post(&started);
	while (pause())
		;
	return unused;
}

int main(void)
{
	pthread_t thread;

	sem_init(&started, 0, 0);
	for (int i = 0; i < 11; i++) {
		CHECK(!pthread_create(&thread, NULL, quitter, NULL) && !pthread_join(thread, NULL));
		CHECK(!pthread_create(&thread, NULL, sleeper, NULL) && !sem_wait(&started));
		if (i < 10)
			CHECK(!pthread_cancel(thread) && !pthread_join(thread, NULL));
	}
	return 0;
}
