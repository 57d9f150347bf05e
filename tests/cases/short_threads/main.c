/* Runs 2000 short threads, ten at a time. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

KEEP long triple(long x)
{
	return 3 * x;
}

KEEP void *job(void *arg)
{
	return (void *)(triple((long)arg) + triple(1));
}

int main(void)
{
	pthread_attr_t attr;
	long sum = 0;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 * 1024);
	for (long base = 0; base < 2000; base += 10) {
		pthread_t t[10];
		for (long i = 0; i < 10; i++)
			CHECK(pthread_create(&t[i], &attr, job, (void *)(base + i)) == 0);
		for (long i = 0; i < 10; i++) {
			void *got;
			pthread_join(t[i], &got);
			CHECK((long)got == 3 * (base + i) + 3);
			sum += (long)got;
		}
	}
	printf("%ld\n", sum);
	return 0;
}
