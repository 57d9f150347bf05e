/* Why one call was slow: how it differs from the function's typical calls, and what else ran. */
#ifndef CLI_ANALYSIS_EXPLAIN_H
#define CLI_ANALYSIS_EXPLAIN_H

#include "cli/analysis/profile.h"
#include "cli/analysis/slowest.h"

/* What one function did inside some calls. */
struct share {
	const struct trace_function *function;
	uint64_t calls, untimed, self_ns, off_cpu_ns;
};

struct difference {
	struct share slow;
	struct share typical; /* summed over all typical calls */
	int64_t extra_ns;     /* of self time, against their mean */
	char *marks;          /* see call_stats_marks() */
	char *label;          /* the name with its function_marks() */
};

struct path_step {
	const struct trace_function *function;
	uint64_t ns;
};

/* It points into the trace. */
struct explanation {
	struct slowest call; /* has just the one */
	bool has_off_cpu;
	uint64_t computing_ns, blocked_ns, preempted_ns; /* of the call, with that */
	ARRAY(struct path_step)
	path; /* the callees that each took over half of it, outermost first */
	/* The typical calls are the middle half, by duration, of the function's other calls. */
	uint64_t typical_calls;
	uint64_t typical_ns;                  /* their mean */
	ARRAY(struct difference) differences; /* by extra time */
	struct profile meanwhile;             /* other threads during the call, by thread */
};

/* Returns as trace_read() does. Of @filter, only -N applies. */
int explain_call(struct explanation *explanation, struct trace *trace, struct trace_handle handle,
                 const struct trace_filter *filter);
void explanation_free(struct explanation *explanation);

#endif
