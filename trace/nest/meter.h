/*
 * Measures what an event costs, from the events themselves.
 *
 * Gaps are grouped by the two events around them, and averaged, since one gap may be a single step
 * of the clock. A group whose gaps are mostly short is a place where the program does next to
 * nothing. The cost has two parts:
 *
 *	the path	the least average of a group's short gaps
 *	stalls		what the other gaps of all such groups add, as when the ring's next cache
 *			line has to come from the recorder's core
 *
 * Both are measured again and again, because a host's speed drifts.
 */
#ifndef TRACE_NEST_METER_H
#define TRACE_NEST_METER_H

#include <stdbool.h>

#include "trace/layout/cost.h"

#define METER_GROUPS 1024

/* Empty when zeroed. All numbers are costs. */
struct meter {
	uint32_t guess;   /* for a program that has no such place */
	uint32_t ceiling; /* a longer gap has work or a stall in it */
	struct meter_side {
		uint32_t path, stalls; /* 0 until they are measured */
		bool settled;          /* they are those of a whole round */
		/* The round so far. */
		uint32_t groups, least_path, sum_of_stalls;
	} entry, exit;
	struct meter_group {
		uint64_t key;
		uint32_t count, sum;
		uint32_t short_count, short_sum;
	} groups[METER_GROUPS];
};

/* One reading of the events' clock costs this much. */
void meter_set_clock(struct meter *meter, uint32_t reading);

/*
 * Adds the gap between an exit and an entry or, if @is_exit, between an entry and its exit. @key
 * stands for the pair of edges.
 */
void meter_add(struct meter *meter, bool is_exit, uint64_t key, uint64_t gap);

struct event_cost meter_cost(const struct meter *meter);

#endif
