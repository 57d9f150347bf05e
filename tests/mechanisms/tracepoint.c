#include <errno.h>
#include <latent/tracepoint.h>
#include <string.h>

#include "stress.h"

struct pair {
	long left, right;
};

LATENT_DEFINE_TRACEPOINT(test, bare);
LATENT_DEFINE_TRACEPOINT(test, one, (int, number));
LATENT_DEFINE_TRACEPOINT(test, twelve, (char, a), (short, b), (int, c), (long, d), (float, e),
                         (double, f), (const char *, g), (void *, h), (struct pair, i), (bool, j),
                         (long double, k), (int (*)(void), l));

static char calls[16];

static void note(void *letter)
{
	size_t length = strlen(calls);

	calls[length] = *(char *)letter;
	calls[length + 1] = '\0';
}

static void expect_calls(const char *expected)
{
	calls[0] = '\0';
	latent_trace(test, bare);
	CHECK(!strcmp(calls, expected));
}

static void test_order(void)
{
	char *a = "a", *b = "b", *c = "c", *d = "d";

	CHECK_EQ(latent_tracepoint_register(test, bare, note, a), 0);
	expect_calls("a");
	CHECK_EQ(latent_tracepoint_register(test, bare, note, a), -EEXIST);
	CHECK_EQ(latent_tracepoint_register_priority(test, bare, note, b, -1), 0);
	CHECK_EQ(latent_tracepoint_register_priority(test, bare, note, c, 5), 0);
	CHECK_EQ(latent_tracepoint_register(test, bare, note, d), 0);
	expect_calls("cadb");
	CHECK_EQ(latent_tracepoint_unregister(test, bare, note, a), 0);
	CHECK_EQ(latent_tracepoint_unregister(test, bare, note, a), -ENOENT);
	CHECK_EQ(latent_tracepoint_unregister(test, bare, note, c), 0);
	expect_calls("db");
	CHECK(!LATENT_TRACEPOINT(test, bare).direct);
	CHECK_EQ(latent_tracepoint_unregister(test, bare, note, d), 0);
	CHECK(LATENT_TRACEPOINT(test, bare).direct);
	expect_calls("b");
	CHECK_EQ(latent_tracepoint_unregister(test, bare, note, b), 0);
	expect_calls("");
	CHECK_EQ(latent_tracepoint_register(test, bare, NULL, a), -EINVAL);
}

static void remove_both(void *letter)
{
	note("r");
	CHECK_EQ(latent_tracepoint_unregister(test, bare, remove_both, letter), 0);
	CHECK_EQ(latent_tracepoint_unregister(test, bare, note, letter), 0);
}

static void test_unregister_from_probe(void)
{
	char *letter = "x";

	CHECK_EQ(latent_tracepoint_register(test, bare, remove_both, letter), 0);
	CHECK_EQ(latent_tracepoint_register(test, bare, note, letter), 0);
	expect_calls("r");
	expect_calls("");
}

static void add_up(void *sum, int number)
{
	*(int *)sum += number;
}

static void test_evaluation(void)
{
	int evaluated = 0, sum = 0;

	latent_trace(test, one, ++evaluated);
	CHECK(!evaluated && !latent_tracepoint_enabled(test, one));
	CHECK_EQ(latent_tracepoint_register(test, one, add_up, &sum), 0);
	/* A switch set from outside takes nothing from a probe. */
	CHECK_EQ(latent_key_set_matching("test:one", false), 0);
	latent_trace(test, one, ++evaluated);
	CHECK_EQ(latent_tracepoint_unregister(test, one, add_up, &sum), 0);
	latent_trace(test, one, ++evaluated);
	CHECK(evaluated == 1 && sum == 1);
	CHECK_EQ(latent_key_set_matching("*", true), -ENOENT);
}

static void take_twelve(void *seen, char a, short b, int c, long d, float e, double f,
                        const char *g, void *h, struct pair i, bool j, long double k,
                        int (*l)(void))
{
	CHECK(a == 1 && b == -2 && c == 3 && d == -4 && e == 5.5F && f == 6.5 && *g == '7');
	CHECK(h == calls && i.left == 8 && i.right == 9 && j && k == 10.5L && l == getchar);
	++*(int *)seen;
}

static void test_twelve(void)
{
	int seen[2] = { 0 };

	for (int i = 0; i < 2; i++) {
		CHECK_EQ(latent_tracepoint_register(test, twelve, take_twelve, &seen[i]), 0);
		latent_trace(test, twelve, 1, -2, 3, -4, 5.5F, 6.5, "7", calls,
		             (struct pair){ 8, 9 }, true, 10.5L, getchar);
	}
	CHECK(seen[0] == 2 && seen[1] == 1);
}

static atomic_bool registered[3];

static void check_own(const atomic_bool *data, int own)
{
	CHECK(data == &registered[own]);
	for (int i = 0; i < 50; i++)
		CHECK(*data);
}

#define PROBE(own)                                      \
	static void probe_##own(void *data, int number) \
	{                                               \
		CHECK_EQ(number, 42);                   \
		check_own(data, own);                   \
	}
PROBE(0)
PROBE(1)
PROBE(2)

static void toggle(unsigned which)
{
	void (*const probes[])(void *, int) = { probe_0, probe_1, probe_2 };
	atomic_bool *data = &registered[which];

	if (*data) {
		CHECK_EQ(latent_tracepoint_unregister(test, one, probes[which], data), 0);
		*data = false;
	} else {
		*data = true;
		CHECK_EQ(latent_tracepoint_register(test, one, probes[which], data), 0);
	}
}

static void lap(void)
{
	latent_trace(test, one, 42);
}

/* 0-1-0-1 with another probe, 1-2-1 leaving either, and 2-3-2. */
static void walk_transitions(unsigned number)
{
	static const unsigned walk[] = { 0, 0, 1, 0, 1, 2, 2, 1, 2, 0, 1, 2 };

	toggle(walk[number % (sizeof(walk) / sizeof(walk[0]))]);
}

/* Each thread has a probe of its own, so that changes overlap each other's grace periods. */
static void toggling_lap(void)
{
	static atomic_uint threads;
	static __thread unsigned own;

	own = own ? own : ++threads;
	toggle(own);
	for (int i = 0; i < 100; i++)
		lap();
}

static void toggle_first(unsigned number)
{
	(void)number;
	toggle(0);
	lap();
}

int main(void)
{
	test_order();
	test_unregister_from_probe();
	test_evaluation();
	test_twelve();
	stress(lap, walk_transitions);
	stress(toggling_lap, toggle_first);
	return 0;
}
