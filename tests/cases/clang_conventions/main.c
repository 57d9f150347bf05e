/* Conventions that pass arguments and results in registers that C leaves alone. */
#include "check.h"

#if !__has_attribute(preserve_none)
#define preserve_none sysv_abi
#endif

typedef float four __attribute__((vector_size(16)));

struct eight {
	long a, b, c, d, e, f, g, h;
};

/* It returns nothing, since clang 14 restores %rax over the result. */
KEEP __attribute__((preserve_most)) void most(long x, long *result)
{
	*result = x + 1;
}

KEEP __attribute__((vectorcall)) four vectors(four a, four b) __asm__("vectors");
KEEP __attribute__((vectorcall)) four vectors(four a, four b)
{
	return a * b;
}

KEEP __attribute__((regcall)) struct eight in_registers(struct eight x, long y, long z, long w)
{
	return (struct eight){ x.h, x.g, x.f, x.e, x.d, x.c, x.b + w, x.a + y + z };
}

KEEP __attribute__((preserve_none)) long keeps_none(struct eight *x, long a, long b, long c, long d,
                                                    long e, long f, long g, long h, long i, long j,
                                                    long k)
{
	return x->a + a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j +
	       11 * k;
}

KEEP __attribute__((swiftcall)) long swift(long x, __attribute__((swift_context)) long *context)
{
	return x + *context;
}

int main(void)
{
	for (long i = 0; i < 3000; i++) {
		struct eight x = in_registers((struct eight){ i, 2, 3, 4, 5, 6, 7, 8 }, 10, 20, 30);
		long context = 5, next;

		CHECK(x.a == 8 && x.b == 7 && x.c == 6 && x.d == 5 && x.e == 4 && x.f == 3);
		CHECK(x.g == 32 && x.h == i + 30);
		most(i, &next);
		CHECK_EQ(next, i + 1);
		CHECK(vectors((four){ 1, 2, 3, 4 }, (four){ 2, 2, 2, 2 })[3] == 8);
		CHECK_EQ(keeps_none(&x, i, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1), i + 73);
		CHECK_EQ(swift(i, &context), i + 5);
	}
	return 0;
}
