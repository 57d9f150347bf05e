/* Calls whose values are known: test_values.py has them. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"
#include "kept.h"

enum colour {
	RED,
	GREEN = 5,
	BELOW = -3
};

struct pair {
	long a, b;
};
struct mixed {
	int count;
	float weight;
	double price;
};
struct floats {
	double x[2];
};
struct large {
	long words[9];
};
struct __attribute__((packed)) packed {
	char tag;
	int number;
};
struct bits {
	unsigned low : 3, high : 20;
};
union either {
	double real;
	long whole;
};

KEPT int integers(signed char a, unsigned short b, int c, uint64_t d, bool e, char f, long g,
                  short h)
{
	USE(a + b + c + (long)d + e + f + g + h);
	return -c;
}

KEPT float reals(float a, double b, int c, double d, double e, double f, double g, double h,
                 double i, float j)
{
	USE(a + b + c + d + e + f + g + h + i + j);
	return a + j;
}

KEPT enum colour paint(enum colour with, enum colour other)
{
	USE(with);
	return other + 1;
}

KEPT const char *text(const char *string, const void *pointer)
{
	USE((uintptr_t)pointer);
	return string;
}

KEPT double structs(struct pair p, int a, struct mixed m, struct floats f, double b, struct large l,
                    struct packed k, struct bits s, union either u, int c)
{
	USE(p.a + p.b + a + m.count + l.words[4] + k.tag + k.number + s.low + s.high + u.whole);
	USE(m.weight + m.price + f.x[0] + f.x[1]);
	return b + c;
}

/* The pair no longer fits, but the number after it may. */
KEPT long crowded(long a, long b, long c, long d, long e, struct pair p, long f, long double wide,
                  long g)
{
	USE((long double)(a + b + c + d + e + p.a + p.b + f) + wide);
	return g;
}

KEPT struct large hidden(int a, const char *b)
{
	return (struct large){ { a, *b } };
}

KEPT int variadic(const char *format, ...)
{
	return *format;
}

KEPT long exposed(int a)
{
	USE((uintptr_t)__builtin_return_address(0));
	return a;
}

KEPT int last(int a)
{
	USE(a);
	return a + 1;
}

KEPT int first(int a)
{
	return last(a * 2);
}

/* A compiler that sees every caller drops, splits or fixes some of these. */
static __attribute__((noinline)) int shrunk(int unused, const struct pair *pair, int fixed,
                                            int kept)
{
	(void)unused;
	USE(pair->a + pair->b * fixed);
	USE(kept);
	return kept;
}

static __attribute__((noinline)) int fixed(const char *const name, const double scale,
                                           const int offset, int kept)
{
	USE((uintptr_t)name);
	return (int)(scale * kept) + offset;
}

/* The debugging information gives these parameters new values at the first instruction. */
static __attribute__((noinline)) int reused(int lost, int copied, int counted, int kept)
{
	lost = 5;      /* NOLINT */
	copied = kept; /* NOLINT */
	counted++;
	USE(lost + copied * counted);
	return kept;
}

KEPT void shrink(const struct pair *pair, int kept)
{
	shrunk(kept + 1, pair, 7, kept);
	USE(reused(kept + 1, kept + 2, 3, kept));
	USE(fixed("label", 1.5, -4, kept));
}

static void strings(void)
{
	const size_t size = 1 << 16;
	char *pages =
		mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED && !mprotect(pages + size, size, PROT_NONE));
	memset(pages, 'x', size);
	text("say \"hi\"\n", (void *)0x1234);
	text(NULL, NULL);
	text(pages + size, NULL);
	text(pages + size - 3, NULL);
	text(pages, NULL);
	pages[size - 1] = '\0';
	text(pages + size - 3, NULL);
}

int main(void)
{
	struct pair pair = { 1, 2 };

	CHECK(integers(-1, 65535, -3, UINT64_MAX, true, 'q', -7, -8) == 3);
	CHECK(reals(0.5F, -1.25, 3, 4, 5, 6, 7, 8, 9.5, 10.25F) == 10.75F);
	CHECK(paint(BELOW, 4) == GREEN);
	strings();
	CHECK(structs(pair, 11, (struct mixed){ 3, 0.25F, 4.5 }, (struct floats){ { 5, 6 } }, 2.5,
	              (struct large){ 0 }, (struct packed){ 'k', 8 }, (struct bits){ 5, 99999 },
	              (union either){ 0 }, 12) == 14.5);
	CHECK(crowded(1, 2, 3, 4, 5, pair, 6, 1.5L, 7) == 7);
	CHECK(hidden(21, "b").words[1] == 'b');
	CHECK(variadic("%d %f", 1, 2.0) == '%');
	CHECK(exposed(31) == 31);
	CHECK(first(20) == 41);
	shrink(&pair, 55);
	return 0;
}
