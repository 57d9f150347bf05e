#include "trace/pipeline/clock.h"

#include <stdio.h>
#include <string.h>

#include "trace/layout/cost.h"

#define SAMPLE_TRIES 5
#define READS 256
#define COST_ROUNDS 4
#define COST_READS 32
#define SCALE_BITS 32
#define MAX_STEP_NS 100
#define MIN_STEP_TICKS 8 /* rounding would hide a smaller one */
#define MAX_ROUNDING_TICKS 2

/* A guest may prefer its hypervisor's clock, but a counter that misbehaves is not even offered. */
bool clock_counter_fits(const char *clocksource)
{
	FILE *file =
		fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "rce");
	bool found = false;
	char word[64];

	while (file && !found && fscanf(file, "%63s", word) == 1)
		found = !strcmp(word, clocksource);
	if (file)
		fclose(file);
	return found;
}

/* The tightest of a few readings, since an interrupt may fall between the two clocks. */
struct clock_sample clock_sample(uint64_t (*read_ticks)(void), uint64_t (*read_ns)(void))
{
	struct clock_sample best = { 0 };
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < SAMPLE_TRIES; i++) {
		uint64_t before = read_ticks(), ns = read_ns(), width = read_ticks() - before;

		if (width < narrowest)
			best = (struct clock_sample){ before + width / 2, ns };
		narrowest = min(narrowest, width);
	}
	return best;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/*
 * Whether nearly every gap is a number of such steps, but for the rounding of its readings. @step
 * is scaled as a tick is.
 */
static bool moves_by(uint64_t step, const uint32_t *gaps, size_t count, uint64_t scale)
{
	size_t misfits = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t rest = gaps[i] * scale % step;

		misfits += min(rest, step - rest) > MAX_ROUNDING_TICKS * scale;
	}
	/* Over a gap with an interrupt in it, the error of the rate adds up. */
	return misfits <= count / 8;
}

uint64_t trace_resolution_of(const uint32_t *gaps, size_t count, uint64_t scale)
{
	uint64_t ticks = 0;

	for (size_t i = 0; i < count; i++)
		ticks = common_divisor(gaps[i], ticks);
	/* A step need not be whole ticks: at 2.445 GHz, one of 10 ns adds now 24 and now 25. */
	for (uint64_t ns = MAX_STEP_NS; ticks == 1 && ns << SCALE_BITS > MIN_STEP_TICKS * scale;
	     ns--)
		if (moves_by(ns << SCALE_BITS, gaps, count, scale))
			return ns;
	return max((ticks * scale + (UINT64_C(1) << (SCALE_BITS - 1))) >> SCALE_BITS, UINT64_C(1));
}

uint64_t trace_resolution(uint64_t (*read)(void), uint64_t scale)
{
	uint32_t gaps[READS];

	for (int i = 0; i < READS; i++) {
		uint64_t start = read();

		/* Pauses of many lengths, so that the loop's own pace is not taken for a step. */
		for (volatile int turns = i / 2; turns; turns--)
			continue;
		gaps[i] = (uint32_t)(read() - start);
	}
	return trace_resolution_of(gaps, READS, scale);
}

uint32_t trace_reading_cost(uint64_t (*read)(void), uint64_t scale)
{
	uint64_t least = UINT16_MAX;

	for (int round = 0; round < COST_ROUNDS; round++) {
		uint64_t start = read(), end = start;

		for (int i = 0; i < COST_READS; i++)
			end = read();
		least = min(least, end - start);
	}
	return (uint32_t)(least * scale / COST_READS * COST_UNIT >> SCALE_BITS);
}
