/* The figures of `latent metrics`: every call so far, by function and perhaps by a value. */
#ifndef CLI_VIEWS_METRICS_COUNTERS_H
#define CLI_VIEWS_METRICS_COUNTERS_H

#include "cli/analysis/groups.h"
#include "cli/views/metrics/bounds.h"

/* Functions that share a name share these, since a name is all that tells series apart. */
struct labelled {
	char *labels; /* as in function="parse",value="GET" */
	uint64_t calls;
	uint64_t sum_ns, buckets[MOST_BOUNDS + 1]; /* of those that were timed */
	bool unpatched; /* its counts stand still although it may be called */
};

/* Zero it, and set the first four. */
struct counters {
	struct trace *trace;
	struct bounds bounds;
	const char *by;    /* the value that is a label, or NULL */
	uint64_t by_limit; /* how many of those a function may have */
	ARRAY(struct labelled *) rows;
	struct trace_map by_labels;               /* the rows, by a hash */
	ARRAY(struct counted_function) functions; /* by index */
};

struct trace_watcher counters_watcher(struct counters *counters);

/* Marks the rows of the functions that are unpatched now, and returns how many those are. */
size_t counters_find_unpatched(struct counters *counters,
                               bool (*is_off)(void *context, uint32_t id), void *context);

/* False, after an error, if calls had values but none had the one to group by. */
bool counters_check(const struct counters *counters);

void counters_free(struct counters *counters);

#endif
