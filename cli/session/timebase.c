#include "cli/session/timebase.h"

#include <math.h>

#include "cli/session/counter.h"
#include "trace/layout/cost.h"

#define SCALE_ONE 4294967296.0
#define MONOTONIC_PATH_COST (12 * COST_UNIT) /* that clock is read from C, not from assembly */
#define TICK_READING_COST (2 * COST_UNIT)    /* a load, and the checks around it */
#define MIN_BASELINE_NS 200000
#define UPDATE_NS (10 * NSEC_PER_MSEC)
/* A small error is worked off over this long, so that time neither jumps nor runs backwards. */
#define SLEW_NS 1e8
#define MAX_SLEWED_ERROR_NS 1e5

static uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static struct clock_sample sample(void)
{
	return clock_sample(counter_read, monotonic_ns);
}

void timebase_start(struct timebase *timebase, const struct session_map *map)
{
	*timebase = (struct timebase){ .kind = map->config.clock };
	if (timebase->kind == SESSION_CLOCK_COUNTER)
		timebase->older = timebase->newer = sample();
	else if (timebase->kind == SESSION_CLOCK_MONOTONIC)
		timebase->line.reading_cost =
			MONOTONIC_PATH_COST + trace_reading_cost(monotonic_ns, (uint64_t)SCALE_ONE);
	else
		timebase->line.reading_cost = TICK_READING_COST;
	if (timebase->kind == SESSION_CLOCK_TICK)
		ticker_start(&timebase->ticker, &map->header->tick);
}

const char *timebase_name(const struct timebase *timebase)
{
	if (timebase->kind == SESSION_CLOCK_COUNTER)
		return counter_clocksource;
	return timebase->kind == SESSION_CLOCK_TICK ? "tick" : "monotonic";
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

uint64_t ticks_in(const struct nest_clock *clock, uint64_t ns)
{
	return (uint64_t)fmin(ceil((double)ns / ldexp((double)clock->scale, -32)), 0x1p62);
}

uint64_t timebase_resolution(const struct timebase *timebase)
{
	struct timespec coarseness = { .tv_nsec = 1 };

	if (timebase->kind == SESSION_CLOCK_COUNTER)
		return trace_resolution(counter_read, timebase->line.scale);
	if (timebase->kind == SESSION_CLOCK_TICK)
		return ticker_resolution(&timebase->ticker);
	clock_getres(CLOCK_MONOTONIC, &coarseness);
	return (uint64_t)coarseness.tv_nsec;
}
