/* Threads with the smallest stack the system allows fill all but 2 KiB of it
   with a buffer and then make many shallow calls. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

KEEP int probe(const volatile char *p)
{
	return *p;
}

KEEP void *worker(void *arg)
{
	pthread_attr_t attr;
	void *low;
	size_t size;
	long sum = 0;

	CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
	pthread_attr_getstack(&attr, &low, &size);
	pthread_attr_destroy(&attr);
	long room = (char *)__builtin_frame_address(0) - (char *)low - 2048;
	CHECK(room >= 4096);
	volatile char buffer[room];
	for (long i = 0; i < room; i++)
		buffer[i] = 3;
	for (int i = 0; i < 50000; i++)
		sum += probe(&buffer[i % room]);
	*(long *)arg = sum;
	return NULL;
}

int main(void)
{
	pthread_attr_t attr;
	pthread_t t[4];
	long sum[4];

	pthread_attr_init(&attr);
	CHECK(pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN) == 0);
	for (int i = 0; i < 4; i++)
		CHECK(pthread_create(&t[i], &attr, worker, &sum[i]) == 0);
	for (int i = 0; i < 4; i++) {
		pthread_join(t[i], NULL);
		CHECK(sum[i] == 150000);
	}
	puts("four small threads done");
	return 0;
}
