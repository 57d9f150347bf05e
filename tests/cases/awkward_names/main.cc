/* Uses templates, lambdas, overloads, a non-ASCII identifier, and static
   functions that have the same name in two C files. */
#include <stdio.h>
#include <unistd.h>

#include "check.h"

#define NOINLINE __attribute__((noinline))

extern "C" int from_left(int), from_right(int);

extern "C" KEEP int größe(int x)
{
	return x + 1;
}
extern "C" KEEP int tick(int x)
{
	return x;
}

template <int N, class T> struct Ladder {
	NOINLINE static T climb(T x)
	{
		return Ladder<N - 1, T>::climb(x) + tick(1);
	}
};
template <class T> struct Ladder<0, T> {
	NOINLINE static T climb(T x)
	{
		return x + tick(0);
	}
};

namespace
{
NOINLINE int pick(int x)
{
	return tick(x) + 1;
}
NOINLINE int pick(const char *s)
{
	return tick(*s) + 2;
}
} // namespace

template <class F> NOINLINE int twice(F f, int x)
{
	return f(f(x));
}

int main()
{
	int sum = 0;
	for (int i = 0; i < 10; i++) {
		CHECK((Ladder<5, long>::climb(i) == i + 5 && Ladder<2, double>::climb(i) == i + 2));
		CHECK(pick(i) == i + 1 && pick("A") == 67);
		CHECK(twice([i](int x) NOINLINE { return tick(x) + i; }, 1) == 1 + 2 * i);
		CHECK(from_left(i) == i + 20 && from_right(i) == i - 1);
		sum = größe(sum);
	}
	CHECK(sum == 10);
	printf("%d\n", sum);
}
