/* What the filters match. filtering.c applies them. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/glob.h"
#include "trace/read/candidate.h"
#include "trace/read/decoder.h"

struct trace_handle trace_call_handle(const struct trace *trace, const struct trace_call *call)
{
	return (struct trace_handle){ call->stack->number, call->start_ns - trace->first_ns,
		                      call->level, call->edge->index };
}

struct trace_handle_text trace_handle_text(struct trace_handle handle)
{
	struct trace_handle_text out;

	snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%u.%u@%" PRIu64, handle.stack,
	         handle.level, handle.edge, handle.start_ns);
	return out;
}

bool trace_function_matches(const char *pattern, const struct trace_function *function)
{
	struct candidate candidate = { .name = function->name,
		                       .symbol = function->symbol,
		                       .module = function->module->path,
		                       .aliases = function->aliases,
		                       .address = function->address,
		                       .file = function->file,
		                       .line = function->line };

	return candidate_matches(pattern, &candidate);
}

bool filter_matches_function(const string_array *patterns, const struct trace_function *function)
{
	array_for_each(pattern, patterns)
		if (trace_function_matches(*pattern, function))
			return true;
	return false;
}

bool trace_thread_matches(const char *pattern, const struct trace_thread *thread)
{
	if (*pattern && !pattern[strspn(pattern, "0123456789")])
		return strtoull(pattern, NULL, 10) == thread->tid;
	return glob_match(pattern, trace_thread_name(thread));
}

bool filter_matches_thread(const string_array *patterns, const struct trace_thread *thread)
{
	array_for_each(pattern, patterns)
		if (trace_thread_matches(*pattern, thread))
			return true;
	return false;
}
