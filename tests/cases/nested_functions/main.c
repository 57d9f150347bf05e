/* GNU C nested functions read and write their parents' variables through the
   static chain, and one leaves by a non-local goto. */
/* clang-tidy: skip, since clang has no nested functions. */
#include <stdio.h>
#include <unistd.h>

#include "check.h"

KEEP long apply(long x)
{
	return 2 * x;
}

KEEP long accumulate(long base, int count)
{
	__label__ enough;
	long total = 0;

	__attribute__((noipa)) void add(int i)
	{
		__attribute__((noipa)) long term(void)
		{
			return apply(base) + i;
		}
		if (i == count)
			goto enough;
		total += term();
	}

	for (int i = 0;; i++)
		add(i);
enough:
	return total;
}

int main(void)
{
	long sum = 0;
	for (long i = 0; i < 1000; i++) {
		long got = accumulate(i, 50);
		CHECK(got == 100 * i + 1225);
		sum += got;
	}
	printf("%ld\n", sum);
	return 0;
}
