/* Three states hand control to one another by 2.1 million tail calls, in
   constant stack space. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

#ifdef __clang__
#define TAIL __attribute__((musttail)) return
#else
#define TAIL return
#endif

long red(long left, long sum), green(long left, long sum), amber(long left, long sum);

KEEP long red(long left, long sum)
{
	TAIL green(left, sum + 1);
}

KEEP long green(long left, long sum)
{
	TAIL amber(left, sum + 2);
}

KEEP long amber(long left, long sum)
{
	if (left == 1)
		return sum + 4;
	TAIL red(left - 1, sum + 4);
}

KEEP void *drive(void *out)
{
	*(long *)out = red(700000, 0);
	return NULL;
}

int main(void)
{
	pthread_attr_t attr;
	pthread_t t;
	long sum = 0;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 * 1024);
	CHECK(pthread_create(&t, &attr, drive, &sum) == 0);
	pthread_join(t, NULL);
	CHECK(sum == 4900000);
	printf("%ld\n", sum);
	return 0;
}
