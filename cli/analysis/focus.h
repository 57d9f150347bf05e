/* A close look at some functions: who calls them, what they call, and their slowest calls. */
#ifndef CLI_ANALYSIS_FOCUS_H
#define CLI_ANALYSIS_FOCUS_H

#include "cli/analysis/profile.h"
#include "cli/analysis/slowest.h"

/* Zero it, and set the patterns and the limit of `slowest`. */
struct focus {
	string_array patterns; /* none: every function */
	bool by_thread;
	bool slowest_only;
	struct profile functions;
	/* Split by call site. A caller's row has the figures of the calls that it made. */
	struct profile callers, callees;
	struct slowest slowest;
	uint64_t folded; /* their calls that are only counts, and so not among the slowest */
};

/* Adds @trace. Returns as trace_read() does. */
int focus_read(struct focus *focus, struct trace *trace, const struct trace_filter *filter);
void focus_free(struct focus *focus);

/* By index, whether any of @patterns names the function, or there are none. Allocated. */
bool *functions_matching(const struct trace *trace, const string_array *patterns);

#endif
