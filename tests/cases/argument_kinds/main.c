/* Passes and returns floats, long doubles, 128-bit integers, structs, variable
   arguments and more arguments than there are registers. */
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

struct pair {
	double x, y;
};
struct mixed {
	long n;
	double d;
};
struct big {
	long v[9];
};

KEEP float scale(float a, float b)
{
	return a * b;
}
KEEP long double widen(long double a, int n)
{
	return a + n;
}
KEEP __int128 square(__int128 a)
{
	return a * a;
}
KEEP struct pair flip(struct pair p)
{
	return (struct pair){ p.y, p.x };
}
KEEP struct mixed cross(struct mixed m)
{
	return (struct mixed){ (long)m.d, (double)m.n };
}

KEEP struct big bump(struct big b)
{
	for (int i = 0; i < 9; i++)
		b.v[i] += i;
	return b;
}

KEEP double weigh(int n, ...)
{
	va_list ap;
	double sum = 0;
	va_start(ap, n);
	for (int i = 1; i <= n; i++)
		sum += i * va_arg(ap, double);
	va_end(ap);
	return sum;
}

KEEP int crowd(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
               double p, double q, double r, double s, double t, double u, double v, double w,
               double x)
{
	return b == a + 1 && c == a + 2 && d == a + 3 && e == a + 4 && f == a + 5 && g == a + 6 &&
	       h == a + 7 && i == a + 8 && j == a + 9 && p == (double)a && q == p + 1 &&
	       r == p + 2 && s == p + 3 && t == p + 4 && u == p + 5 && v == p + 6 && w == p + 7 &&
	       x == p + 8;
}

int main(void)
{
	for (long i = 0; i < 30000; i++) {
		double d = (double)i;
		__int128 wide = ((__int128)1 << 60) + i;
		CHECK(scale(i, 0.5f) == i * 0.5f);
		CHECK(widen(0x1p62L, i) - 0x1p62L == i);
		CHECK(square(wide) == wide * wide);
		struct pair p = flip((struct pair){ d, d + 0.25 });
		CHECK(p.x == d + 0.25 && p.y == d);
		struct mixed m = cross((struct mixed){ i, d + 7 });
		CHECK(m.n == i + 7 && m.d == d);
		struct big b = bump((struct big){ { i, [8] = -i } });
		CHECK(b.v[0] == i && b.v[4] == 4 && b.v[8] == 8 - i);
		CHECK(weigh(10, d, 1., 1., 1., 1., 1., 1., d, 1., d) == 19 * d + 36);
		CHECK(crowd(i, i + 1, i + 2, i + 3, i + 4, i + 5, i + 6, i + 7, i + 8, i + 9, d,
		            d + 1, d + 2, d + 3, d + 4, d + 5, d + 6, d + 7, d + 8));
	}
	puts("all values intact");
	return 0;
}
