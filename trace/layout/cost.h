/*
 * What recording costs the traced thread, and how that is taken out of self time.
 *
 * The gap between two events holds some of the program's work and the cost of one event. That is
 * charged to the innermost call. Stalls, and a clock that moves in steps, make some gaps shorter
 * than their cost and others longer, so what a gap cannot pay is owed by the function's next one.
 */
#ifndef TRACE_LAYOUT_COST_H
#define TRACE_LAYOUT_COST_H

#include <stdint.h>

#include "common/macros.h"

/* Costs are in nanoseconds, times this. */
#define COST_UNIT UINT64_C(256)

/* In a tight loop, the stalls of a whole block of events can all fall to one function. */
#define COST_CREDIT_NS 65536

/* Of the gap that each kind of event ends. A tail call adds only its exit. */
struct event_cost {
	uint32_t entry, exit;
};

/* Of folded calls. Most untimed ones are counted ones, whose events read no clock. */
static inline uint64_t cost_of_entries(struct event_cost cost, uint64_t timed, uint64_t untimed)
{
	return timed * cost.entry + untimed * min((uint64_t)cost.entry, 4 * COST_UNIT);
}

/* How much a function may owe: more would come from a wrong estimate, not from chance.
 */
static inline uint32_t cost_credit(uint64_t resolution_ns)
{
	return (uint32_t)(min(4 * resolution_ns + COST_CREDIT_NS, UINT32_MAX / COST_UNIT) *
	                  COST_UNIT);
}

/* Returns how many nanoseconds of the gap were the cost of recording. */
static inline uint64_t cost_pay(uint32_t *debt, uint32_t credit, uint64_t cost, uint64_t gap_ns)
{
	uint64_t owed = *debt + cost, paid_ns = min(gap_ns, owed / COST_UNIT);

	*debt = (uint32_t)min(owed - paid_ns * COST_UNIT, (uint64_t)credit);
	return paid_ns;
}

#endif
