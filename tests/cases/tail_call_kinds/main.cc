/* Tail calls with arguments on the stack, into libc and back, through a pointer, and into a throw.
 */
#include <cstdlib>

#include "check.h"

KEEP long spilled(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
	return a + b + c + d + e + f + g + 100 * h + 1000 * i + 10000 * j;
}

KEEP long spill(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
#ifdef __clang__
	[[clang::musttail]]
#endif
	return spilled(a, b, c, d, e, f, g, j, i, h);
}

KEEP int compare(const void *a, const void *b)
{
	return *static_cast<const int *>(a) - *static_cast<const int *>(b);
}

KEEP void to_libc(int *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
}

KEEP int thrower(int x)
{
	if (x % 2)
		throw x;
	return x;
}

KEEP int by_pointer(int (*next)(int), int x)
{
	return next(x);
}

int main()
{
	for (int i = 0; i < 100; i++) {
		int values[] = { 3, i + 4, 1 };

		CHECK_EQ(spill(i, 0, 0, 0, 0, 0, 0, 1, 2, 3), i + 12300);
		to_libc(values, 3);
		CHECK(values[0] == 1 && values[2] == i + 4);
		try {
			CHECK(by_pointer(thrower, i) == i && i % 2 == 0);
		} catch (int thrown) {
			CHECK(thrown == i && i % 2);
		}
	}
}
