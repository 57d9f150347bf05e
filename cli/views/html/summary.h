/* The figures of the whole trace, in JSON. page/trace.js has its types. */
#ifndef CLI_VIEWS_HTML_SUMMARY_H
#define CLI_VIEWS_HTML_SUMMARY_H

#include "cli/views/html/view.h"

/* What the timeline needs to know of it. */
struct summary {
	/* Places in the page's list plus 1, or 0: for each function its own and its inherited row.
	 */
	ARRAY(uint32_t) rows;
	struct trace_handle call; /* that the page opens on, if any */
};

/* Writes the part "summary". Returns as trace_read() does. */
int summary_write(struct summary *summary, const struct view_job *job);

/* The place of a function in the page's list, or -1. */
static inline int summary_row(const struct summary *summary, uint32_t function, bool inherited)
{
	uint64_t at = 2 * (uint64_t)function + inherited;

	return at < summary->rows.count ? (int)summary->rows.items[at] - 1 : -1;
}

static inline int summary_row_of(const struct summary *summary, const struct trace_call *call)
{
	return summary_row(summary, call->function->index, call->flags & TRACE_CALL_INHERITED);
}

#endif
