/* Recurses 200,000 frames deep, twice, on a 32 MiB thread stack. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

KEEP long sink(long left)
{
	if (left == 1)
		return 1;
	long below = sink(left - 1);
	CHECK(below == left * (left - 1) / 2);
	return below + left;
}

KEEP void *diver(void *arg)
{
	for (int i = 0; i < 2; i++)
		printf("%ld\n", sink(200000));
	return arg;
}

int main(void)
{
	pthread_attr_t attr;
	pthread_t t;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 32 << 20);
	CHECK(pthread_create(&t, &attr, diver, NULL) == 0);
	pthread_join(t, NULL);
	return 0;
}
