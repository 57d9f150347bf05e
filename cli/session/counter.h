/* The CPU's own clock, which each architecture provides. */
#ifndef CLI_SESSION_COUNTER_H
#define CLI_SESSION_COUNTER_H

#include <stdint.h>

/* Reads it once all earlier instructions have finished. */
uint64_t counter_read(void);

/* The kernel's name for it. It is a clock source only if it is steady and equal on all CPUs. */
extern const char counter_clocksource[];

#endif
