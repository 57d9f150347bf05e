/*
 * usage: spread THREADS [PLUGIN...]
 *
 * Loads each plugin, and then has that many threads, all alive at once, make some calls.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#define CALLS 5000
#define MAX_THREADS 1000

static pthread_barrier_t together;

__attribute__((noinline, weak)) long step(long x)
{
	return x + 1;
}

static void *work(void *unused)
{
	for (long x = 0; x < CALLS;)
		x = step(x);
	pthread_barrier_wait(&together);
	return unused;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MAX_THREADS];
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	for (int i = 2; i < argc; i++)
		if (!dlopen(argv[i], RTLD_NOW))
			return 1;
	if (count > MAX_THREADS || pthread_barrier_init(&together, NULL, (unsigned)count + 1))
		return 1;
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, NULL))
			return 1;
	pthread_barrier_wait(&together);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
