/* locks COUNT: prints the nanoseconds that it takes to lock a free mutex and unlock it. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Until there is a second thread, glibc locks without atomic instructions. */
static void *measure(void *argument)
{
	long count = atol(argument);
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long n = 0; n < count; n++) {
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%f\n",
	       ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
	               (double)count);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	return argc != 2 || pthread_create(&thread, NULL, measure, argv[1]) ||
	       pthread_join(thread, NULL);
}
