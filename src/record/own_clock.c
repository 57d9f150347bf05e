#include "record/own_clock.h"

#include <time.h>

#include "arch_record.h"
#include "base/sys.h"
#include "record/clock.h"
#include "record/own_plan.h"
#include "trace/pipeline/clock.h"

#define MIN_BASELINE_NS 200000

static bool counts;
static _Atomic uint64_t measured_ticks; /* since the start */

enum session_clock own_clock_choose(struct catalog_run *run)
{
	bool fits = clock_counter_fits("tsc") || clock_counter_fits("arch_sys_counter");

	catalog_describe_run(run, "liblatent", fits ? "tsc" : "monotonic");
	return fits ? SESSION_CLOCK_COUNTER : SESSION_CLOCK_MONOTONIC;
}

static struct clock_sample sample(void)
{
	uint64_t ns = sys_now();

	return counts ? clock_sample(arch_counter, sys_now) : (struct clock_sample){ ns, ns };
}

/* Long division, since the product may not fit in 64 bits. */
static uint64_t ratio(uint64_t ns, uint64_t ticks)
{
	uint64_t scale = ns / ticks, rest = ns % ticks;

	for (int bit = 0; bit < 32; bit++) {
		scale = 2 * scale + 2 * rest / ticks;
		rest = 2 * rest % ticks;
	}
	return scale;
}

struct nest_clock own_clock_measure(void)
{
	struct catalog_run *run = &own_catalog.run;
	struct clock_sample now = sample();
	uint64_t ticks = max(now.ticks - run->start_ticks, UINT64_C(1));
	uint64_t scale = ratio(now.ns - run->start_ns, ticks);

	measured_ticks = ticks;
	__atomic_store_n(&run->scale, scale, __ATOMIC_RELAXED);
	return (struct nest_clock){ now.ticks & EVENT_TIME_MASK, now.ns, scale, run->reading_cost };
}

void own_clock_refine(void)
{
	if (counts && arch_counter() - own_catalog.run.start_ticks > 2 * measured_ticks)
		own_clock_measure();
}

void own_clock_start(const struct session_map *map)
{
	struct catalog_run *run = &own_catalog.run;
	struct timespec now = { 0 };
	struct clock_sample start;

	counts = map->config.clock == SESSION_CLOCK_COUNTER;
	clock_select(map);
	start = sample();
	sys(clock_gettime, CLOCK_REALTIME, &now);
	run->start_ticks = start.ticks;
	run->start_ns = start.ns;
	run->start_unix_ns = (uint64_t)now.tv_sec * NSEC_PER_SEC + (uint64_t)now.tv_nsec;
	while (own_clock_measure().base_ns - start.ns < MIN_BASELINE_NS)
		continue;
	run->resolution_ns = counts ? trace_resolution(arch_counter, run->scale) : 1;
	run->reading_cost = trace_reading_cost(clock_read_exactly, run->scale);
}
