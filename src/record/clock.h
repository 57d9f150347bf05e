/* The time in events. */
#ifndef RECORD_CLOCK_H
#define RECORD_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "abi/session.h"

/* The word that stands for the clock, or NULL. Assembly reads it too. */
extern _Atomic uint64_t *clock_tick;

/* The word for the time of counted calls, with any clock. Assembly reads it. */
extern _Atomic uint64_t *clock_recent;

void clock_select(const struct session_map *map);
uint64_t clock_read(void);

/* In the same unit, but never the tick, which may be behind. */
uint64_t clock_read_exactly(void);

/* Whether assembly can read the clock: it is the CPU's counter, or @clock_tick. */
bool clock_is_inline(void);

#endif
