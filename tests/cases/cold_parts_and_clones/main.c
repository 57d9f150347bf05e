/* Has a function whose rare path is moved to a cold section, helpers that get
   specialised copies, and a function whose first instruction starts a loop. */
#include <stdio.h>
#include <unistd.h>

#include "check.h"

struct box {
	long pad[6], value;
};
static long complaints;

KEEP __attribute__((cold)) void complain(long x)
{
	complaints += x > 0;
}

KEEP long leaf(long x)
{
	return x;
}

KEEP long classify(long x)
{
	long y = leaf(x);
	if (__builtin_expect(y % 100 == 99, 0)) {
		complain(y);
		y = leaf(-y);
		complain(y);
	}
	return y + 1;
}

static __attribute__((noinline)) long times(long x, long factor)
{
	return leaf(x) * factor;
}
static __attribute__((noinline)) long unbox(const struct box *b)
{
	return leaf(b->value) + 1;
}

KEEP void drain(volatile int *n)
{
	while (--*n > 0)
		;
}

int main(void)
{
	for (long i = 0; i < 1000; i++) {
		struct box b = { .value = i };
		volatile int n = 50;
		CHECK(classify(i) == (i % 100 == 99 ? 1 - i : i + 1));
		CHECK(times(i, 12) == 12 * i && unbox(&b) == i + 1);
		drain(&n);
		CHECK(n == 0);
	}
	CHECK(complaints == 10);
	printf("%ld complaints\n", complaints);
	return 0;
}
