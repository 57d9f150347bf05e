#include "cli/session/timebase.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/session/counter.h"
#include "trace/layout/cost.h"
#include "trace/write/resolution.h"

#define SCALE_ONE 4294967296.0
#define SAMPLE_TRIES 5
#define MONOTONIC_PATH_COST (12 * COST_UNIT) /* that clock is read from C, not from assembly */
#define TICK_READING_COST (2 * COST_UNIT)    /* a load, and the checks around it */
#define MIN_BASELINE_NS 200000
#define UPDATE_NS (10 * NSEC_PER_MSEC)
/* A small error is worked off over this long, so that time neither jumps nor runs backwards. */
#define SLEW_NS 1e8
#define MAX_SLEWED_ERROR_NS 1e5

static bool file_has_word(const char *path, const char *wanted)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char word[64];

	while (file && !found && fscanf(file, "%63s", word) == 1)
		found = !strcmp(word, wanted);
	if (file)
		fclose(file);
	return found;
}

/* A guest may prefer its hypervisor's clock, but a counter that misbehaves is not even offered. */
bool timebase_counter_fits(void)
{
	return file_has_word("/sys/devices/system/clocksource/clocksource0/available_clocksource",
	                     counter_clocksource);
}

/* The tightest of a few readings, since an interrupt may fall between the two clocks. */
static struct clock_sample sample(void)
{
	struct clock_sample best = { 0 };
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < SAMPLE_TRIES; i++) {
		uint64_t before = counter_read();
		uint64_t ns = clock_ns(CLOCK_MONOTONIC);
		uint64_t width = counter_read() - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct clock_sample){ before + width / 2, ns };
		}
	}
	return best;
}

static uint64_t read_monotonic(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

void timebase_start(struct timebase *timebase, enum session_clock kind)
{
	*timebase = (struct timebase){ .kind = kind };
	if (kind == SESSION_CLOCK_COUNTER)
		timebase->older = timebase->newer = sample();
	else if (kind == SESSION_CLOCK_MONOTONIC)
		timebase->line.reading_cost =
			MONOTONIC_PATH_COST +
			trace_reading_cost(read_monotonic, (uint64_t)SCALE_ONE);
	else
		timebase->line.reading_cost = TICK_READING_COST;
}

static void calibrate(struct timebase *timebase)
{
	struct nest_clock *line = &timebase->line;
	struct clock_sample now;
	double rate, error = 0;

	do
		now = sample();
	while (now.ns - timebase->older.ns < MIN_BASELINE_NS);
	rate = (double)(now.ns - timebase->older.ns) / (double)(now.ticks - timebase->older.ticks);

	if (line->scale) {
		double ticks = (double)((now.ticks - line->base_ticks) & EVENT_TIME_MASK);

		error = (double)(int64_t)(now.ns - line->base_ns) -
		        ticks * (double)line->scale / SCALE_ONE;
	}
	if (fabs(error) > MAX_SLEWED_ERROR_NS)
		error = 0;
	line->base_ticks = now.ticks & EVENT_TIME_MASK;
	line->base_ns = now.ns - (uint64_t)llround(error);
	line->scale = (uint64_t)(rate * (1 + error / SLEW_NS) * SCALE_ONE);
	line->reading_cost = trace_reading_cost(counter_read, line->scale);

	/* NTP changes the rate, so measure it over the last second or two. */
	if (now.ns - timebase->newer.ns > NSEC_PER_SEC) {
		timebase->older = timebase->newer;
		timebase->newer = now;
	}
	timebase->updated_ns = now.ns;
}

uint64_t timebase_update(struct timebase *timebase)
{
	uint64_t ns = clock_ns(CLOCK_MONOTONIC);

	if (timebase->kind != SESSION_CLOCK_COUNTER) {
		timebase->line = (struct nest_clock){ ns & EVENT_TIME_MASK, ns, (uint64_t)SCALE_ONE,
			                              timebase->line.reading_cost };
		return ns & EVENT_TIME_MASK;
	}
	/* At first the rate is rough, so look again each time the baseline has doubled. */
	if (!timebase->line.scale ||
	    ns - timebase->updated_ns >
	            min(timebase->updated_ns - timebase->older.ns, (uint64_t)UPDATE_NS))
		calibrate(timebase);
	return counter_read() & EVENT_TIME_MASK;
}

uint64_t timebase_resolution(const struct timebase *timebase)
{
	struct timespec coarseness = { .tv_nsec = 1 };

	if (timebase->kind == SESSION_CLOCK_COUNTER)
		return trace_resolution(counter_read, timebase->line.scale);
	clock_getres(CLOCK_MONOTONIC, &coarseness);
	return (uint64_t)coarseness.tv_nsec;
}
