/* Abandons a recursive search with longjmp, _longjmp and siglongjmp, then
   returns normally from the frame that was jumped to. */
#include <setjmp.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

static jmp_buf plain;
static sigjmp_buf masked;

KEEP void dig(int left, int how)
{
	if (left > 0)
		dig(left - 1, how);
	else if (how == 0)
		longjmp(plain, 1);
	else if (how == 1)
		_longjmp(plain, 1);
	else if (how == 2)
		siglongjmp(masked, 1);
	BARRIER();
}

KEEP int search(int depth, int how)
{
	if (how == 2) {
		if (sigsetjmp(masked, 1))
			return 102;
	} else if (setjmp(plain)) {
		return 100 + how;
	}
	dig(depth, how);
	return 103;
}

KEEP int round_of(int depth)
{
	int sum = 0;
	for (int how = 0; how < 4; how++) {
		int got = search(depth, how);
		CHECK(got == 100 + how);
		sum += got;
	}
	return sum;
}

int main(void)
{
	long sum = 0;
	for (int i = 0; i < 1000; i++)
		sum += round_of(i % 10);
	CHECK(sum == 406000);
	printf("%ld\n", sum);
	return 0;
}
