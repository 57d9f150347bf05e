/*
 * Confines itself as its first argument says, a letter for each refusal, and runs the rest of its
 * arguments. With no more it calls functions that have not run before, from two threads.
 */
#include <pthread.h>
#include <string.h>

#include "sandbox.h"

KEEP void leaf(void)
{
	BARRIER();
}

KEEP void *work(void *unused)
{
	for (int i = 0; i < 100; i++)
		leaf();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	CHECK(argc > 1);
	if (strchr(argv[1], 'x'))
		deny_write_execute();
	if (strchr(argv[1], 'm'))
		forbid(SYS_memfd_create);
	if (strchr(argv[1], 'b'))
		forbid(SYS_membarrier);
	if (strchr(argv[1], 'w'))
		forbid(SYS_pwrite64);
	if (argc > 2)
		return execv(argv[2], argv + 2);

	CHECK_EQ(pthread_create(&thread, NULL, work, NULL), 0);
	work(NULL);
	return pthread_join(thread, NULL);
}
