#include "cli/analysis/focus.h"

struct focus_reading {
	struct tally functions, callers, callees;
	struct trace_visitor counter; /* of `functions` */
	struct focus *focus;
	const struct trace *trace;
	bool *chosen; /* by function */
	uint64_t counted_ns;
};

static void add_by_site(struct tally *tally, const struct trace_function *function,
                        const struct trace_call *call)
{
	struct tally_row like = { .function = function,
		                  .site = call->edge,
		                  .inherited = call->flags & TRACE_CALL_INHERITED };

	call_stats_add(tally_like(tally, &like), call);
}

static void on_call(void *context, struct trace_call *call)
{
	struct focus_reading *reading = context;
	const struct trace_call *caller = trace_caller(call);
	bool chosen = reading->chosen[call->function->index];

	if (chosen && call->flags & TRACE_CALL_FOLDED)
		reading->focus->folded += call->fold->calls;
	if (chosen && !reading->counted_ns)
		slowest_offer(&reading->focus->slowest, reading->trace, call);
	if (reading->focus->slowest_only)
		return;
	if (chosen) {
		if (call->flags & TRACE_CALL_UNTIMED)
			reading->counter.untimed(reading->counter.context, call);
		else
			reading->counter.leave(reading->counter.context, call);
		add_by_site(&reading->callers, caller ? caller->function : NULL, call);
	}
	if (caller && reading->chosen[caller->function->index])
		add_by_site(&reading->callees, call->function, call);
}

static void on_later_call(void *context, struct trace_call *call)
{
	struct focus_reading *reading = context;

	if (!reading->chosen[call->function->index] || call->end_ns <= reading->counted_ns)
		return;
	if (call->start_ns <= reading->counted_ns && !(call->flags & TRACE_CALL_PARTIAL))
		slowest_withdraw(&reading->focus->slowest, call);
	slowest_offer(&reading->focus->slowest, reading->trace, call);
}

/* The slowest calls are wanted whole, even if an earlier snapshot had their start. */
static int read_later_calls(struct focus_reading *reading, struct trace *trace,
                            struct trace_filter filter)
{
	filter.counted_ns = 0;
	return trace_read(
		trace, &filter,
		&(struct trace_visitor){ reading, .leave = on_later_call, .values = true });
}

bool *functions_matching(const struct trace *trace, const string_array *patterns)
{
	bool *chosen = xcalloc(trace->functions.count, sizeof(*chosen));

	for (size_t i = 0; i < trace->functions.count; i++) {
		chosen[i] = !patterns->count;
		array_for_each(pattern, patterns)
			chosen[i] |= trace_function_matches(*pattern, trace->functions.items[i]);
	}
	return chosen;
}

int focus_read(struct focus *focus, struct trace *trace, const struct trace_filter *filter)
{
	struct focus_reading reading = {
		.functions.by_thread = focus->by_thread,
		.counter = tally_visitor(&reading.functions),
		.focus = focus,
		.trace = trace,
		.counted_ns = filter->counted_ns,
		.chosen = functions_matching(trace, &focus->patterns),
	};
	struct trace_visitor visitor = {
		.context = &reading,
		.leave = on_call,
		.untimed = on_call,
		.folds = true,
		.values = true,
	};
	int result = trace_read(trace, filter, &visitor);

	if (!result && filter->counted_ns)
		result = read_later_calls(&reading, trace, *filter);
	profile_take(&focus->functions, trace, &reading.functions, 1);
	profile_take(&focus->callers, trace, &reading.callers, 1);
	profile_take(&focus->callees, trace, &reading.callees, 1);
	free(reading.chosen);
	return result;
}

void focus_free(struct focus *focus)
{
	profile_free(&focus->functions);
	profile_free(&focus->callers);
	profile_free(&focus->callees);
	slowest_free(&focus->slowest);
}
