/* After a longjmp, the next call is not where the abandoned one was. */
#include <alloca.h>
#include <setjmp.h>

#include "check.h"

static jmp_buf escape;

KEEP void fail(void)
{
	longjmp(escape, 1);
}

KEEP void dive(int left)
{
	volatile char pad[200];

	pad[0] = 0;
	if (left)
		dive(left - 1);
	else
		fail();
	pad[0]++;
}

KEEP long many(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
	return a + b + c + d + e + f + g + h + i + j;
}

KEEP int grown(char *room)
{
	return room[0] = 1;
}

KEEP long recover(int how, int depth)
{
	if (!setjmp(escape))
		dive(depth);
	switch (how) {
	case 0:
		return many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10) - 54;
	case 1:
		return grown(alloca(100 + 100 * (size_t)depth)) + 0L;
	default:
		return 1;
	}
}

int main(void)
{
	for (int i = 0; i < 400; i++)
		CHECK_EQ(recover(i % 3, i % 37), 1);
	return 0;
}
