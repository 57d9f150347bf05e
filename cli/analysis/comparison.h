/*
 * Two sides of one or more runs each, compared by function.
 *
 * Functions are matched by name alone, since a rebuild moves them and may rename their module.
 */
#ifndef CLI_ANALYSIS_COMPARISON_H
#define CLI_ANALYSIS_COMPARISON_H

#include "cli/analysis/profile.h"

#define COMPARISON_MIN_CALLS 10 /* on each side, for a median to be judged */

enum side {
	OLD,
	NEW,
	SIDES,
};

enum measure {
	SELF,
	TOTAL,
	CALLS,
	MEDIAN,
	P99,
	MEASURES,
};

enum verdict {
	VERDICT_NONE, /* no limit was given */
	VERDICT_PASSED,
	VERDICT_SLOWER,
	VERDICT_TOO_FEW,
	VERDICT_TOO_SHORT, /* the change is within what the clock and recording itself vary by */
	VERDICT_UNSTEADY,  /* the median has moved, but the calls just below it have not */
	VERDICT_ONE_SIDE,
};

/* Each figure of a side is the median of its runs'. */
struct function_change {
	const char *name, *aliases;
	bool present[SIDES];
	uint64_t values[MEASURES][SIDES];
	uint64_t overhead_ns[SIDES];
	uint64_t below_median_ns[SIDES]; /* of the best run, by more than chance moves a median */
	uint64_t timed[SIDES];           /* whole calls, in all runs */
	struct call_stats gaps;          /* only what its marks need, from both sides */
	enum verdict verdict;
};

struct comparison_side {
	string_array paths;
	uint64_t lost_events;
	ARRAY(struct profile) runs;
};

/* Empty when zeroed. */
struct comparison {
	struct comparison_side sides[SIDES];
	uint64_t resolution_ns;
	ARRAY(struct function_change) changes;
	struct function_change all; /* has the sums */
};

static inline uint64_t change_distance(const struct function_change *change, enum measure measure)
{
	const uint64_t *values = change->values[measure];

	return max(values[OLD], values[NEW]) - min(values[OLD], values[NEW]);
}

/* Adds the functions that @patterns name, or all, as a run. Returns as trace_read() does. */
int comparison_read(struct comparison *comparison, enum side side, struct trace *trace,
                    const struct trace_filter *filter, const string_array *patterns);

/* Makes the changes, the largest in this measure first. */
void comparison_pair(struct comparison *comparison, enum measure order);

/* Gives each change its verdict: whether its median is slower by more than @percent. */
void comparison_judge(struct comparison *comparison, double percent);

void comparison_free(struct comparison *comparison);

#endif
