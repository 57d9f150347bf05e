/* 100,000 frames are left at once by a throw, then by a longjmp, and then one by one. */
#include <csetjmp>

#include "check.h"

static jmp_buf escape;

KEEP int sink(int left, int how)
{
	if (left)
		return sink(left - 1, how) % 7;
	if (how == 0)
		throw 1;
	if (how == 1)
		longjmp(escape, 1);
	return 3;
}

int main()
{
	try {
		return sink(100000, 0);
	} catch (int) {
		if (!setjmp(escape))
			return sink(100000, 1);
	}
	CHECK_EQ(sink(100000, 2), 3);
}
