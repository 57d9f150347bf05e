/* The slowest calls of one trace or of many. */
#ifndef CLI_ANALYSIS_SLOWEST_H
#define CLI_ANALYSIS_SLOWEST_H

#include "trace/read/trace.h"

/* It owns its strings. */
struct slow_call {
	uint64_t start_ns, ns, self_ns, off_cpu_ns;
	struct trace_handle handle; /* which also says when it started */
	uint32_t tid;
	bool unfinished;
	char *name, *thread_name, *arguments, *result, *path;
};

/* Zero it and set the limit. */
struct slowest {
	size_t limit;
	ARRAY(struct slow_call) calls; /* a heap with the fastest on top, until it is sorted */
};

/* Partial calls are left out, since nobody knows how long they took. */
void slowest_offer(struct slowest *slowest, const struct trace *trace,
                   const struct trace_call *call);
/* Takes out the unfinished call, from an earlier snapshot, that @call is the whole of. */
void slowest_withdraw(struct slowest *slowest, const struct trace_call *call);
/* Slowest first. No more calls can be offered then. */
void slowest_sort(struct slowest *slowest);
void slowest_free(struct slowest *slowest);

#endif
