/* The figures of the whole trace, in JSON. page/trace.js has its types. */
#ifndef CLI_VIEWS_HTML_SUMMARY_H
#define CLI_VIEWS_HTML_SUMMARY_H

#include "cli/views/html/view.h"

/* What the timeline needs to know of it. */
struct summary {
	ARRAY(uint32_t) rows;     /* by function index: its place in the page's list plus 1, or 0 */
	struct trace_handle call; /* that the page opens on, if any */
};

/* Writes the part "summary". Returns as trace_read() does. */
int summary_write(struct summary *summary, const struct view_job *job);

/* The place of a function in the page's list, or -1. */
static inline int summary_row(const struct summary *summary, uint32_t function)
{
	return function < summary->rows.count ? (int)summary->rows.items[function] - 1 : -1;
}

#endif
