/* Passes errno into and out of 600,000 calls, in main and from the very first
   call that a new thread makes. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

KEEP int relay(int expected, int next)
{
	CHECK(errno == expected);
	errno = next;
	return -1;
}

KEEP void *worker(void *arg)
{
	CHECK(errno == 0);
	for (int i = 0; i < 200000; i++) {
		errno = 1000 + i;
		CHECK(relay(1000 + i, 5000 + i) == -1 && errno == 5000 + i);
	}
	return arg;
}

int main(void)
{
	CHECK(errno == 0);
	worker(NULL);
	for (int i = 0; i < 2; i++) {
		pthread_t t;
		CHECK(pthread_create(&t, NULL, worker, NULL) == 0);
		pthread_join(t, NULL);
	}
	puts("errno intact");
	return 0;
}
