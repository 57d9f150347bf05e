/* The clock that events are stamped with, and its conversion to CLOCK_MONOTONIC. */
#ifndef CLI_SESSION_TIMEBASE_H
#define CLI_SESSION_TIMEBASE_H

#include "abi/session.h"
#include "cli/base/clock.h"
#include "trace/nest/nest.h"

struct clock_sample {
	uint64_t ticks;
	uint64_t ns;
};

struct timebase {
	enum session_clock kind;
	struct nest_clock line;
	struct clock_sample older, newer; /* the rate is measured from the older */
	uint64_t updated_ns;
};

/* Whether the CPU's counter is fit to be the clock. */
bool timebase_counter_fits(void);

void timebase_start(struct timebase *timebase, enum session_clock kind);

/* Brings the conversion up to date, and returns the time in ticks. */
uint64_t timebase_update(struct timebase *timebase);

/* The clock's step in nanoseconds. */
uint64_t timebase_resolution(const struct timebase *timebase);

#endif
