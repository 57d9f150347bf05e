/* The calls for the page's timeline: the slowest of the trace, and the slowest of each function. */
#ifndef CLI_VIEWS_HTML_PICKS_H
#define CLI_VIEWS_HTML_PICKS_H

#include "trace/read/trace.h"

struct pick {
	uint64_t ns, off_cpu_ns;
	uint64_t serial; /* the order in which calls ended */
	struct trace_handle handle;
	const struct trace_thread *thread;
	const char *note; /* or NULL */
	uint32_t row, depth;
};

typedef ARRAY(struct pick) pick_array;

/*
 * Fills @picks, slowest first. @rows has each function's row on the page plus 1, by its index;
 * those with 0 are passed over. Returns as trace_read() does.
 */
int picks_read(pick_array *picks, struct trace *trace, const struct trace_filter *filter,
               const uint32_t *rows);

#endif
