/*
 * The page of `latent view`: the files in page/, and the trace in compressed parts.
 *
 * The summary (summary.c) has the figures of the whole trace. The timeline (fold.c) has the
 * calls themselves, as many as the rest of the page has room for.
 */
#ifndef CLI_VIEWS_HTML_VIEW_H
#define CLI_VIEWS_HTML_VIEW_H

#include "cli/base/out.h"
#include "trace/read/trace.h"

struct view_job {
	struct trace *trace;
	char *const *operands; /* that named it, for the commands that the page suggests */
	struct out *out;
	struct trace_filter filter;
	uint64_t paths;
	bool no_values;
};

/* Returns as trace_read() does. */
int view_write_page(const struct view_job *job);

#endif
