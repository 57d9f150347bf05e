/* How finely a CPU's counter tells time. Some move by tens of ticks at once. */
#ifndef TRACE_WRITE_RESOLUTION_H
#define TRACE_WRITE_RESOLUTION_H

#include <stddef.h>
#include <stdint.h>

/* The step, in nanoseconds, of the counter that @read reads. @scale is as in struct nest_clock. */
uint64_t trace_resolution(uint64_t (*read)(void), uint64_t scale);

/* That step, as it shows in the @gaps between pairs of readings. */
uint64_t trace_resolution_of(const uint32_t *gaps, size_t count, uint64_t scale);

/* What one reading of that counter costs the reader, in COST_UNIT. */
uint32_t trace_reading_cost(uint64_t (*read)(void), uint64_t scale);

#endif
