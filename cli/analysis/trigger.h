/* The slow call that a snapshot was taken for. Its rings may hold earlier and slower ones too. */
#ifndef CLI_ANALYSIS_TRIGGER_H
#define CLI_ANALYSIS_TRIGGER_H

#include "trace/read/trace.h"

struct trigger {
	const struct trace_function *function; /* NULL if there is no such call */
	struct trace_handle handle;
	bool is_whole; /* neither the ring nor the filter has cut it */
};

/* Returns as trace_read() does. */
int trigger_find(struct trigger *trigger, struct trace *trace, const struct trace_filter *filter);

#endif
