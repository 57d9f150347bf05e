/* A loop keeps twelve integers and twelve doubles alive across calls to a tiny
   local function, so the compiler may leave them in caller-saved registers. */
#include <stdio.h>
#include <unistd.h>

#include "check.h"

#ifdef __clang__
#define LOCAL static __attribute__((noinline, used, preserve_all))
#else
#pragma GCC optimize("ipa-ra")
#define LOCAL static __attribute__((noinline, noclone, no_icf, used))
#endif

static volatile unsigned long pulses;

LOCAL void pulse(void)
{
	pulses++;
}

#define STIR(call)                                                                                 \
	unsigned long a = s, b = s + 1, c = s + 2, d = s + 3, e = s + 4, f = s + 5, g = s + 6,     \
		      h = s + 7, i = s + 8, j = s + 9, k = s + 10, l = s + 11;                     \
	double m = s, n = m + 1, o = m + 2, p = m + 3, q = m + 4, r = m + 5, t = m + 6, u = m + 7, \
	       v = m + 8, w = m + 9, x = m + 10, y = m + 11;                                       \
	for (int left = 200000; left; left--) {                                                    \
		call;                                                                              \
		a += l;                                                                            \
		b ^= a;                                                                            \
		c += b;                                                                            \
		d ^= c;                                                                            \
		e += d;                                                                            \
		f ^= e;                                                                            \
		g += f;                                                                            \
		h ^= g;                                                                            \
		i += h;                                                                            \
		j ^= i;                                                                            \
		k += j;                                                                            \
		l ^= k >> 3;                                                                       \
		m = y - m + 1;                                                                     \
		n = m - n;                                                                         \
		o = n - o;                                                                         \
		p = o - p;                                                                         \
		q = p - q;                                                                         \
		r = q - r;                                                                         \
		t = r - t;                                                                         \
		u = t - u;                                                                         \
		v = u - v;                                                                         \
		w = v - w;                                                                         \
		x = w - x;                                                                         \
		y = (double)((long)(m + n + o + p + q + r + t + u + v + w + x) % 97);              \
		if (left % 4 == 0)                                                                 \
			m = n = o = p = q = r = t = u = v = w = x = y + (a += (long)y) % 5;        \
	}                                                                                          \
	return a + b + c + d + e + f + g + h + i + j + k + l + (long)y

KEEP unsigned long with_calls(unsigned long s)
{
	STIR(pulse());
}
KEEP unsigned long without_calls(unsigned long s)
{
	STIR((void)0);
}

int main(void)
{
	unsigned long got = with_calls(17);
	CHECK(got == without_calls(17) && pulses == 200000);
	printf("%lx\n", got);
	return 0;
}
