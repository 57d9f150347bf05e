/* Calls worker() five times: on two threads, in a child before and after its exec, and in main. */
#include <pthread.h>
#include <sys/wait.h>

#include "check.h"

KEEP int fibonacci(int n)
{
	volatile int sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);

	return sum;
}

KEEP void *worker(void *unused)
{
	CHECK_EQ(fibonacci(10), 55);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];
	int status;

	worker(NULL);
	if (argc > 1)
		return 0;
	for (int i = 0; i < 2; i++)
		CHECK(!pthread_create(&threads[i], NULL, worker, NULL));
	for (int i = 0; i < 2; i++)
		CHECK(!pthread_join(threads[i], NULL));
	if (!fork()) {
		worker(NULL);
		execl(argv[0], argv[0], "again", NULL);
		_exit(1);
	}
	CHECK(wait(&status) > 0 && !status);
	return 0;
}
