/* Prints what a disabled test costs, in nanoseconds: a key, and a flag in and out of the cache. */
#include <latent/key.h>
#include <stdio.h>

#include "../timing.h"

#define TESTS 64
#define HOT_ROUNDS 1000000
#define COLD_ROUNDS 20000

LATENT_DEFINE_KEY(verbose, false);

/* In a real program each flag is among other data, not beside the next flag. */
static struct {
	_Alignas(64) volatile int on;
	char others[256];
} flags[TESTS];

#define EIGHT(test, base)                                                              \
	test(base) test((base) + 1) test((base) + 2) test((base) + 3) test((base) + 4) \
		test((base) + 5) test((base) + 6) test((base) + 7)
#define ALL(test)       \
	EIGHT(test, 0)  \
	EIGHT(test, 8)  \
	EIGHT(test, 16) \
	EIGHT(test, 24) EIGHT(test, 32) EIGHT(test, 40) EIGHT(test, 48) EIGHT(test, 56)

#define TEST_KEY(number)              \
	if (latent_unlikely(verbose)) \
		printf("%d\n", number);
#define TEST_FLAG(number)                          \
	if (__builtin_expect(flags[number].on, 0)) \
		printf("%d\n", number);

__attribute__((noinline)) static void test_keys(void)
{
	ALL(TEST_KEY)
}

__attribute__((noinline)) static void test_flags(void)
{
	ALL(TEST_FLAG)
}

__attribute__((noinline)) static void test_nothing(void)
{
	__asm__ volatile("");
}

static double hot(void (*test)(void))
{
	double start = now_ns();

	for (int i = 0; i < HOT_ROUNDS; i++)
		test();
	return (now_ns() - start) / HOT_ROUNDS / TESTS;
}

static double cold(void (*test)(void))
{
	double total = 0;

	for (int i = 0; i < COLD_ROUNDS; i++) {
		for (int flag = 0; flag < TESTS; flag++)
			__builtin_ia32_clflush((const void *)&flags[flag]);
		__builtin_ia32_mfence();

		double start = now_ns();

		test();
		total += now_ns() - start;
	}
	return total / COLD_ROUNDS / TESTS;
}

int main(void)
{
	/* Pages that were never written are all one page of zeros. */
	for (int flag = 0; flag < TESTS; flag++)
		flags[flag].on = 0;

	double clock = cold(test_nothing);

	printf("key, hot %f\nflag, hot %f\n", hot(test_keys), hot(test_flags));
	printf("key, cold %f\nflag, cold %f\n", cold(test_keys) - clock, cold(test_flags) - clock);
	return 0;
}
