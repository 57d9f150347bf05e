/* Prints the nanoseconds that one indirect call takes, for several mixes of targets. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../../tests/promote/targets.h"

#define PATTERN 65536 /* too long for a branch predictor to learn */
#define CALLS 5000000
#define BLOCK 2000

static target_fn *pattern[PATTERN];

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void fill(int first, int count, int shuffled)
{
	for (int i = 0; i < PATTERN; i++)
		pattern[i] = targets[first + (shuffled ? rand() : i) % count];
}

/* Each use is a site of its own. */
#define DEFINE_LOOP(name)                                      \
	KEEP double name(long calls)                           \
	{                                                      \
		double start = now();                          \
		long sum = 0;                                  \
                                                               \
		for (long i = 0; i < calls; i++)               \
			sum = pattern[i & (PATTERN - 1)](sum); \
		return (now() - start) / (double)calls;        \
	}

DEFINE_LOOP(one)
DEFINE_LOOP(two)
DEFINE_LOOP(five)
DEFINE_LOOP(fifty)
DEFINE_LOOP(five_shuffled)
DEFINE_LOOP(eight_shuffled)
DEFINE_LOOP(fifty_shuffled)
DEFINE_LOOP(phases)

#define DEFINE_TAIL_LOOP(name)                          \
	KEEP long name##_step(long i, long sum)         \
	{                                               \
		return pattern[i & (PATTERN - 1)](sum); \
	}                                               \
	KEEP double name(long calls)                    \
	{                                               \
		double start = now();                   \
		long sum = 0;                           \
                                                        \
		for (long i = 0; i < calls; i++)        \
			sum = name##_step(i, sum);      \
		return (now() - start) / (double)calls; \
	}

DEFINE_TAIL_LOOP(five_by_tail)
DEFINE_TAIL_LOOP(fifty_by_tail)

/* Learning is part of the time. */
static void measure(const char *name, double (*loop)(long), int count, int shuffled)
{
	fill(0, count, shuffled);
	printf("%s %f\n", name, loop(CALLS));
}

/* The longest time, over many changes of target, until a block runs within thrice the best time. */
static double adaptation_ms(void)
{
	double longest = 0, best = 1e9;

	fill(0, 1, 0);
	for (int i = 0; i < 1000; i++) {
		double each = phases(BLOCK);

		best = each < best ? each : best;
	}
	for (int target = 1; target < 20; target++) {
		fill(target, 1, 0);

		double start = now(), took;

		do
			took = now() - start;
		while (phases(BLOCK) > 3 * best && took < 1e8);
		longest = took > longest ? took : longest;
	}
	return longest / 1e6;
}

/* The worst case for learning: a new target whenever the last has just been promoted. */
static double restless(void)
{
	double sum = 0;

	for (int phase = 0; phase < 300; phase++) {
		fill(phase % 50, 1, 0);
		sum += phases(20000);
	}
	return sum / 300;
}

int main(void)
{
	measure("1 target", one, 1, 0);
	measure("2 targets", two, 2, 0);
	measure("5 targets", five, 5, 0);
	measure("50 targets", fifty, 50, 0);
	measure("5 shuffled targets", five_shuffled, 5, 1);
	measure("8 shuffled targets", eight_shuffled, 8, 1);
	measure("50 shuffled targets", fifty_shuffled, 50, 1);
	measure("5 targets by tail call", five_by_tail, 5, 0);
	measure("50 targets by tail call", fifty_by_tail, 50, 0);
	printf("adaptation %f\n", adaptation_ms());
	printf("short phases %f\n", restless());
	return 0;
}
