/* Prints each call of a trace as it ends: stack, depth, function, caller, and how it ended. */
#include <inttypes.h>
#include <stdio.h>

#include "trace/read/trace.h"

static void print_call(void *context, struct trace_call *call)
{
	static const char *const ends[] = {
		"return", "unwind", "jump", "tail", "unfinished", "lost"
	};
	const struct trace_call *caller = trace_caller(call);
	const char *end = call->flags & TRACE_CALL_FOLDED    ? "folded"
	                  : call->flags & TRACE_CALL_UNTIMED ? "untimed"
	                  : call->flags & TRACE_CALL_PARTIAL ? "partial"
	                                                     : ends[call->end];

	for (uint64_t left = trace_call_count(call) ?: 1; left; left--)
		fprintf(context, "%" PRIu64 "\t%u\t%s\t%s\t%s\n", call->stack->number, call->depth,
		        call->function->name, caller ? caller->function->name : "-", end);
}

int main(int argc, char **argv)
{
	struct trace_visitor visitor = {
		.context = stdout, .leave = print_call, .untimed = print_call, .folds = true
	};
	struct trace *trace = trace_open(argc > 1 ? argv[1] : NULL);
	int failed = trace->error || trace_read(trace, NULL, &visitor);

	trace_close(trace);
	return failed;
}
