/* The call that the page opens on, and what `report --explain` says of it. */
#ifndef CLI_VIEWS_HTML_OPENING_H
#define CLI_VIEWS_HTML_OPENING_H

#include "cli/analysis/explain.h"
#include "cli/analysis/locks.h"
#include "cli/views/html/summary.h"

struct opening_call {
	struct trace_handle handle; /* its stack is 0 if there is no such call */
	bool explained;
	struct explanation explanation;
	struct locks locks; /* that it waited for */
};

/* Finds the call of --call, or the one that caused a snapshot. Returns as trace_read() does. */
int opening_read(struct opening_call *opening, const struct view_job *job);
/* Writes the member "opening", if there is such a call. */
void opening_write(struct out *out, const struct opening_call *opening,
                   const struct summary *summary);

#endif
