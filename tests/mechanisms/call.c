#include <latent/call.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "stress.h"

struct wide {
	long words[5];
	double real;
};

static struct wide mix(int a, long b, char c, short d, long e, long f, long g, float h, double i,
                       struct wide j, long k, long double l)
{
	return (struct wide){ { a + b, c + d, e + f, g + k, j.words[4] },
		              h + i + j.real + (double)l };
}

static struct wide mix_more(int a, long b, char c, short d, long e, long f, long g, float h,
                            double i, struct wide j, long k, long double l)
{
	return mix(a + 100, b, c, d, e, f, g, h, i, j, k, l + 100);
}

static int say_nothing(char *to, size_t size, const char *format, ...)
{
	(void)format;
	memset(to, 0, size);
	return 0;
}

static int plus_one(int number)
{
	return number + 1;
}

static int plus_two(int number)
{
	return number + 2;
}

LATENT_DEFINE_CALL(mixer, mix);
LATENT_DEFINE_CALL(printer, say_nothing);
LATENT_DEFINE_CALL(step, plus_one);
LATENT_DEFINE_NULL_CALL(optional, int(int));

static void test_twelve_arguments(void)
{
	struct wide in = { { 0, 0, 0, 0, 77 }, 0.125 };

	for (int extra = 0; extra <= 100; extra += 100) {
		struct wide out = latent_call(mixer)(1, 2, 3, 4, 5, 6, 7, 0.5F, 0.25, in, 8, 2.0L);

		CHECK_EQ(out.words[0], 3 + extra);
		CHECK(out.words[1] == 7 && out.words[2] == 11 && out.words[3] == 15);
		CHECK(out.words[4] == 77 && out.real == 2.875 + extra);
		CHECK_EQ(latent_call_update(mixer, mix_more), 0);
	}
}

/* libc is terabytes away from a position-independent executable. */
static void test_far_and_variadic(void)
{
	char text[32];

	CHECK_EQ(latent_call(printer)(text, sizeof(text), "%d", 1), 0);
	CHECK_EQ(latent_call_update(printer, snprintf), 0);
	CHECK_EQ(latent_call(printer)(text, sizeof(text), "%d %.1f %s", 1, 2.5, "x"), 7);
	CHECK(!strcmp(text, "1 2.5 x"));
}

static void test_null(void)
{
	CHECK(!latent_call_target(optional));
	CHECK_EQ(latent_call(optional)(5), 0);
	CHECK_EQ(latent_call_update(optional, plus_two), 0);
	CHECK(latent_call_target(optional) == plus_two);
	CHECK_EQ(latent_call(optional)(5), 7);
	CHECK_EQ(latent_call_update(optional, NULL), 0);
	CHECK_EQ(latent_call(optional)(5), 0);
}

/* A near target is reached without the pointer. */
static void test_direct(void)
{
#ifndef LATENT_FALLBACK
	latent_function jump = step_latent_call.jump;

	step_latent_call.jump = abort;
	CHECK_EQ(latent_call(step)(1), 2);
	step_latent_call.jump = jump;
#endif
}

static int (*const targets[])(int) = { plus_one, abs, plus_two, NULL };
static const int results[] = { -9, 10, -8, 0 };
static atomic_uint updates;

static void lap(void)
{
	unsigned before = updates;
	int result = latent_call(step)(-10);

	if (before == updates)
		CHECK(result == results[before % 4] || result == results[(before + 1) % 4]);
}

static void retarget(unsigned number)
{
	CHECK_EQ(latent_call_update(step, targets[(number + 1) % 4]), 0);
	updates++;
}

static atomic_bool unloaded;

static int unloadable(int number)
{
	for (int i = 0; i < 200; i++)
		CHECK(!unloaded);
	return number;
}

static void guarded_lap(void)
{
	int result = latent_call_guarded(optional, 5);

	CHECK(result == 5 || result == 0);
}

static void load_and_unload(unsigned number)
{
	(void)number;
	unloaded = false;
	CHECK_EQ(latent_call_update(optional, unloadable), 0);
	CHECK_EQ(latent_call_update(optional, NULL), 0);
	CHECK_EQ(latent_call_wait(optional), 0);
	unloaded = true;
	sched_yield();
}

int main(void)
{
	test_twelve_arguments();
	test_far_and_variadic();
	test_null();
	test_direct();
	stress(lap, retarget);
	stress(guarded_lap, load_and_unload);
	return 0;
}
