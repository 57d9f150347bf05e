/* The clock that events are stamped with, and its conversion to CLOCK_MONOTONIC. */
#ifndef CLI_SESSION_TIMEBASE_H
#define CLI_SESSION_TIMEBASE_H

#include "abi/session.h"
#include "cli/base/clock.h"
#include "cli/session/ticker.h"
#include "trace/nest/nest.h"
#include "trace/pipeline/clock.h"

struct timebase {
	enum session_clock kind;
	struct nest_clock line;
	struct clock_sample older, newer; /* the rate is measured from the older */
	uint64_t updated_ns;
	struct ticker ticker;
};

void timebase_start(struct timebase *timebase, const struct session_map *map);

const char *timebase_name(const struct timebase *timebase);

/* Brings the conversion up to date, and returns the time in ticks. */
uint64_t timebase_update(struct timebase *timebase);

/* How many ticks take this long, rounded up. */
uint64_t ticks_in(const struct nest_clock *clock, uint64_t ns);

/* The clock's step in nanoseconds. */
uint64_t timebase_resolution(const struct timebase *timebase);

#endif
