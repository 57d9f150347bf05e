/* Measuring the CPU's counter against the kernel's clock. */
#ifndef TRACE_PIPELINE_CLOCK_H
#define TRACE_PIPELINE_CLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One moment by both clocks. */
struct clock_sample {
	uint64_t ticks;
	uint64_t ns;
};

/* Whether the kernel trusts the counter that it calls @clocksource. */
bool clock_counter_fits(const char *clocksource);

struct clock_sample clock_sample(uint64_t (*read_ticks)(void), uint64_t (*read_ns)(void));

/* The step, in nanoseconds, of the counter that @read reads. @scale is as in struct nest_clock. */
uint64_t trace_resolution(uint64_t (*read)(void), uint64_t scale);

/* That step, as it shows in the @gaps between pairs of readings. */
uint64_t trace_resolution_of(const uint32_t *gaps, size_t count, uint64_t scale);

/* What one reading of that counter costs the reader, in COST_UNIT. */
uint32_t trace_reading_cost(uint64_t (*read)(void), uint64_t scale);

#endif
