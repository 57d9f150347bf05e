/* The thread that advances the tick clock: a word of CLOCK_MONOTONIC nanoseconds in the arena. */
#ifndef CLI_SESSION_TICKER_H
#define CLI_SESSION_TICKER_H

#include <stdatomic.h>

#include "cli/base/worker.h"

#define TICK_NS 5000

struct ticker {
	_Atomic uint64_t *word; /* NULL unless it runs */
	struct worker worker;
	atomic_bool stop;
	_Atomic uint64_t last_ns, longest_ns;
};

void ticker_start(struct ticker *ticker, _Atomic uint64_t *word);

/* Accepts one that does not run. */
void ticker_stop(struct ticker *ticker);

/* The longest step so far: a time can be off by that much. */
uint64_t ticker_resolution(const struct ticker *ticker);

#endif
