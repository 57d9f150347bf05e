/* Reads the call, the durations of its like, the insides of the typical ones, and its time. */
#include "cli/analysis/explain.h"
#include "cli/base/message.h"

/* Shares by function. Rows that an earlier call left behind are zero, and cost nothing to reuse. */
struct shares {
	ARRAY(struct share) rows;
	struct trace_map row_numbers;
	ARRAY(size_t) used;
};

struct study {
	struct explanation *explanation;
	const struct trace *trace;
	struct trace_handle handle;
	const struct trace_function *function;
	const struct trace_thread *thread;
	struct histogram durations;
	uint64_t low_ns, high_ns, sum_ns;
	uint64_t running_ns; /* of the slow call: all but the time that its stack was parked */
	struct shares slow, typical;
};

static struct share *share_of(struct shares *shares, const struct trace_function *function)
{
	uintptr_t number = trace_map_get(&shares->row_numbers, function->index);

	if (!number) {
		array_push(&shares->rows, (struct share){ 0 });
		number = shares->rows.count;
		trace_map_put(&shares->row_numbers, function->index, number);
	}
	if (!shares->rows.items[number - 1].function) {
		shares->rows.items[number - 1].function = function;
		array_push(&shares->used, number - 1);
	}
	return &shares->rows.items[number - 1];
}

static void shares_free(struct shares *shares)
{
	array_free(&shares->rows);
	array_free(&shares->used);
	trace_map_free(&shares->row_numbers);
}

/* A call's `user` word sums its callees' time off the CPU, which leaves its own. */
static void add_call(struct shares *shares, struct trace_call *call)
{
	struct share *share = share_of(shares, call->function);

	share->calls += max(trace_call_count(call), UINT64_C(1));
	share->untimed += call->flags & TRACE_CALL_FOLDED ? call->fold->untimed
	                                                  : !!(call->flags & TRACE_CALL_UNTIMED);
	share->self_ns += trace_call_self_ns(call);
	share->off_cpu_ns += call->off_cpu_ns - call->user;
	if (call->depth)
		trace_caller(call)->user += call->off_cpu_ns;
}

/* Keeps the longest call at each depth. Those that took over half lie inside one another. */
static void extend_path(struct explanation *explanation, const struct trace_call *call)
{
	size_t length = 0;

	if (call->depth) {
		struct path_step *step = array_at(&explanation->path, call->depth - 1);

		if (trace_call_ns(call) > step->ns)
			*step = (struct path_step){ call->function, trace_call_ns(call) };
		return;
	}
	while (length < explanation->path.count &&
	       explanation->path.items[length].ns > trace_call_ns(call) / 2)
		length++;
	explanation->path.count = length;
}

static void on_slow_call(void *context, struct trace_call *call)
{
	struct study *study = context;

	add_call(&study->slow, call);
	extend_path(study->explanation, call);
	study->running_ns += trace_call_self_ns(call) + call->overhead_ns;
	if (call->depth)
		return;
	study->function = call->function;
	study->thread = call->thread;
	study->explanation->computing_ns =
		study->running_ns - min(study->running_ns, call->off_cpu_ns);
	slowest_offer(&study->explanation->call, study->trace, call);
}

static void on_slow_event(void *context, const struct trace_event *event)
{
	struct explanation *explanation = ((struct study *)context)->explanation;

	if (event->kind != TRACE_EVENT_OFF_CPU || !event->call)
		return;
	if (event->preempted)
		explanation->preempted_ns += event->end_ns - event->ns;
	else
		explanation->blocked_ns += event->end_ns - event->ns;
}

static bool is_outermost(const struct study *study, const struct trace_call *call)
{
	return call->function == study->function &&
	       !(call->flags & (TRACE_CALL_RECURSIVE | TRACE_CALL_UNTIMED));
}

/* A whole call of the function that neither is the slow one nor has it inside. */
static bool is_comparable(const struct study *study, const struct trace_call *call)
{
	uint64_t slow_start = study->trace->first_ns + study->handle.start_ns;

	return is_outermost(study, call) && trace_call_is_whole(call) &&
	       (call->stack->number != study->handle.stack || call->start_ns > slow_start ||
	        call->end_ns <= slow_start);
}

static void on_duration(void *context, struct trace_call *call)
{
	struct study *study = context;

	if (is_comparable(study, call))
		durations_add(&study->durations, call);
}

/* What a stack has gathered of the call of the function that is open on it. */
struct gathered_call {
	struct shares shares;
	bool open;
};

static void on_typical_enter(void *context, struct trace_call *call)
{
	if (!is_outermost(context, call))
		return;
	if (!call->stack->user)
		call->stack->user = xcalloc(1, sizeof(struct gathered_call));
	((struct gathered_call *)call->stack->user)->open = true;
}

static void close_candidate(struct study *study, struct gathered_call *candidate, bool typical)
{
	array_for_each(used, &candidate->shares.used) {
		struct share *share = &candidate->shares.rows.items[*used];

		if (typical) {
			struct share *sum = share_of(&study->typical, share->function);

			sum->calls += share->calls;
			sum->untimed += share->untimed;
			sum->self_ns += share->self_ns;
			sum->off_cpu_ns += share->off_cpu_ns;
		}
		*share = (struct share){ 0 };
	}
	candidate->shares.used.count = 0;
	candidate->open = false;
}

/* Folded calls cannot be told apart, so they all count if some do. */
static bool is_typical(const struct study *study, const struct trace_call *call)
{
	struct trace_bucket alone = { 1, trace_call_ns(call) };
	bool folded = call->flags & TRACE_CALL_FOLDED;

	for (size_t i = 0; i < (folded ? call->fold->count : 1); i++) {
		struct trace_bucket bucket = folded ? call->fold->buckets[i] : alone;
		uint64_t ns = bucket.ns / bucket.calls;

		if (ns >= study->low_ns && ns <= study->high_ns)
			return is_comparable(study, call);
	}
	return false;
}

static void on_typical_leave(void *context, struct trace_call *call)
{
	struct gathered_call *candidate = call->stack->user;
	struct study *study = context;
	uint64_t ns = trace_call_ns(call);
	bool typical;

	if (!candidate || !candidate->open)
		return;
	add_call(&candidate->shares, call);
	if (!is_outermost(study, call))
		return;
	typical = is_typical(study, call);
	close_candidate(study, candidate, typical);
	study->explanation->typical_calls += typical ? trace_call_count(call) : 0;
	study->sum_ns += typical ? ns : 0;
}

static void on_stack_end(void *context, struct trace_stack *stack)
{
	struct gathered_call *candidate = stack->user;

	(void)context;
	if (candidate)
		shares_free(&candidate->shares);
	free(candidate);
}

static int study_typical(struct study *study, struct trace *trace,
                         const struct trace_filter *filter)
{
	struct trace_visitor durations = { .context = study, .leave = on_duration, .folds = true };
	struct trace_visitor insides = {
		.context = study,
		.enter = on_typical_enter,
		.leave = on_typical_leave,
		.untimed = on_typical_leave,
		.stack_end = on_stack_end,
		.folds = true,
	};

	if (trace_read(trace, filter, &durations))
		return -1;
	/* A percentile is known only to its bucket, so the bounds take in all of that. */
	study->low_ns = histogram_percentile(&study->durations, 25);
	study->low_ns -= study->low_ns >> HISTOGRAM_STEP_BITS;
	study->high_ns = histogram_percentile(&study->durations, 75);
	study->high_ns += study->high_ns >> HISTOGRAM_STEP_BITS;
	return trace_read(trace, filter, &insides);
}

static int compare_differences(const void *left, const void *right)
{
	const struct difference *a = left, *b = right;

	if (a->extra_ns != b->extra_ns)
		return a->extra_ns > b->extra_ns ? -1 : 1;
	return a->slow.function->index < b->slow.function->index ? -1 : 1;
}

static void mark_difference(struct difference *difference, const struct trace *trace)
{
	const struct trace_function *function = difference->slow.function;
	struct call_stats both = {
		.calls = difference->slow.calls + difference->typical.calls,
		.untimed = difference->slow.untimed + difference->typical.untimed,
		.lacks = trace_lacks(trace, function),
	};
	char *marks = function_marks(function, &both);

	difference->marks = call_stats_marks(&both);
	difference->label = xasprintf("%s%s", function->name, marks);
	free(marks);
}

static void list_differences(struct study *study)
{
	struct explanation *explanation = study->explanation;
	uint64_t count = max(explanation->typical_calls, UINT64_C(1));

	explanation->typical_ns = study->sum_ns / count;
	array_for_each(share, &study->typical.rows)
		share_of(&study->slow, share->function);
	array_for_each(share, &study->slow.rows) {
		struct share typical = *share_of(&study->typical, share->function);
		struct difference difference = {
			.slow = *share,
			.typical = typical,
			.extra_ns = (int64_t)(share->self_ns - typical.self_ns / count),
		};

		mark_difference(array_push(&explanation->differences, difference), study->trace);
	}
	array_sort(&explanation->differences, compare_differences);
}

static int study_meanwhile(struct study *study, struct trace *trace, struct trace_filter filter)
{
	struct explanation *explanation = study->explanation;
	struct tally tally = { .by_thread = true };
	struct trace_visitor visitor = tally_visitor(&tally);
	size_t kept = 0;
	int result;

	filter.range.from_ns = study->handle.start_ns;
	filter.range.to_ns =
		filter.range.from_ns + max(explanation->call.calls.items->ns, UINT64_C(1));
	result = trace_read(trace, &filter, &visitor);
	array_for_each(row, &tally.rows) {
		if (row->thread == study->thread)
			histogram_free(&row->stats.durations);
		else
			tally.rows.items[kept++] = *row;
	}
	tally.rows.count = kept;
	profile_take(&explanation->meanwhile, trace, &tally, 1);
	return result;
}

int explain_call(struct explanation *explanation, struct trace *trace, struct trace_handle handle,
                 const struct trace_filter *filter)
{
	struct study study = { .explanation = explanation, .trace = trace, .handle = handle };
	struct trace_filter all = { .not_under = filter->not_under }, one = all;
	struct trace_visitor visitor = {
		.context = &study,
		.leave = on_slow_call,
		.untimed = on_slow_call,
		.event = on_slow_event,
		.folds = true,
		.values = true,
	};
	int result;

	*explanation = (struct explanation){ .call.limit = 1, .has_off_cpu = trace->run.off_cpu };
	one.call = handle;
	result = trace_read(trace, &one, &visitor);
	if (!result && !explanation->call.calls.count) {
		print_error("call %s is hidden by -N or has no known duration\nChoose another.",
		            trace_handle_text(handle).text);
		result = -1;
	}
	if (!result)
		result = study_typical(&study, trace, &all) ?: study_meanwhile(&study, trace, all);
	if (!result)
		list_differences(&study);
	histogram_free(&study.durations);
	shares_free(&study.slow);
	shares_free(&study.typical);
	return result;
}

void explanation_free(struct explanation *explanation)
{
	slowest_free(&explanation->call);
	array_free(&explanation->path);
	array_for_each(difference, &explanation->differences) {
		free(difference->marks);
		free(difference->label);
	}
	array_free(&explanation->differences);
	profile_free(&explanation->meanwhile);
}
