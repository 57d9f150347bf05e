/* The page of `latent view`: the files in page/, around a summary of the trace in JSON. */
#ifndef CLI_VIEWS_HTML_VIEW_H
#define CLI_VIEWS_HTML_VIEW_H

#include "cli/base/out.h"
#include "trace/read/trace.h"

struct view_job {
	struct trace *trace;
	const char *operand; /* that named it, for the commands that the page suggests */
	struct out *out;
	struct trace_filter filter;
	uint64_t paths;
};

/* Both return as trace_read() does. */
int view_write_page(struct view_job *job);
int view_write_data(struct view_job *job);

#endif
