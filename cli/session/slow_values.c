#include "cli/session/slow_values.h"

#include <string.h>

#include "cli/base/value_text.h"

struct call_search {
	const char *symbol;
	uint64_t start_ns, end_ns, slack_ns;
	uint64_t distance; /* of the best call so far */
	char *values;
};

static uint64_t apart(uint64_t a, uint64_t b)
{
	return max(a, b) - min(a, b);
}

/* The call's events lie just outside the times that its thread measured. */
static void on_leave(void *context, struct trace_call *call)
{
	struct call_search *search = context;
	bool partial = call->flags & TRACE_CALL_PARTIAL;
	uint64_t distance = apart(call->end_ns, search->end_ns) +
	                    (partial ? 0 : apart(call->start_ns, search->start_ns));

	if (call->end_ns + search->slack_ns < search->end_ns || distance >= search->distance ||
	    (!partial && call->start_ns > search->start_ns + search->slack_ns) ||
	    call->end >= TRACE_END_UNFINISHED ||
	    strcmp(call->function->symbol, search->symbol) != 0)
		return;
	search->distance = distance;
	free(search->values);
	search->values = call->arguments && call->arguments->count
	                         ? trace_values_text(call->arguments)
	                         : NULL;
}

char *slow_call_values(const char *path, const char *symbol, uint64_t start_ns, uint64_t end_ns)
{
	struct trace *trace = trace_open(path);
	struct call_search search = { symbol, start_ns, end_ns,
		                      trace->run.resolution_ns + NSEC_PER_USEC,
		                      .distance = UINT64_MAX };

	if (!trace->error)
		trace_read(trace, NULL,
		           &(struct trace_visitor){
				   .context = &search, .leave = on_leave, .values = true });
	trace_close(trace);
	return search.values;
}
