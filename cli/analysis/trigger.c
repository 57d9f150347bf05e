#include "cli/analysis/trigger.h"

#include <stdio.h>
#include <string.h>

#include "cli/base/units.h"

struct trigger_search {
	const struct trace *trace;
	struct trigger *trigger;
	/* What a snapshot's reason says of its call. */
	char *name;
	uint64_t ns, tid;
	int best;
};

static const char *last_match(const char *text, const char *words)
{
	const char *last = NULL;

	while ((text = strstr(text, words)))
		last = text++;
	return last;
}

/* The reason is "NAME took 1.234 ms in thread 56", with the name perhaps shortened. */
static bool parse_reason(struct trigger_search *search, const char *reason)
{
	const char *took = last_match(reason, " took ");
	char number[16], unit[4], tid[16], time[20];

	if (!took || sscanf(took, " took %15s %3s in thread %15[0-9]", number, unit, tid) != 3)
		return false;
	snprintf(time, sizeof(time), "%s%s", number, unit);
	search->name = xstrndup(reason, (size_t)(took - reason));
	return parse_time(time, &search->ns) && parse_count(tid, &search->tid);
}

static void choose(struct trigger_search *search, const struct trace_call *call)
{
	*search->trigger =
		(struct trigger){ call->function, trace_call_handle(search->trace, call),
		                  !(call->flags & (TRACE_CALL_PARTIAL | TRACE_CALL_CLIPPED)) };
}

/* How well @call fits the reason. If the ring overwrote its start, only its name can. */
static int likeness(const struct trigger_search *search, const struct trace_call *call)
{
	uint64_t ns = trace_call_ns(call);
	uint64_t slack = search->ns / 500 + search->trace->run.resolution_ns + 1;
	bool as_long = max(ns, search->ns) - min(ns, search->ns) <= slack;

	if (call->thread->tid != search->tid || !(as_long || call->flags & TRACE_CALL_PARTIAL))
		return 0;
	if (!strcmp(call->function->name, search->name))
		return as_long ? 3 : 2;
	return as_long && (strstr(search->name, "...") || strstr(search->name, "<>"));
}

/* Of calls that fit alike, the latest is nearest to the snapshot. */
static void on_suspect(void *context, struct trace_call *call)
{
	struct trigger_search *search = context;
	int fit = likeness(search, call);

	if (fit && fit >= search->best) {
		search->best = fit;
		choose(search, call);
	}
}

int trigger_find(struct trigger *trigger, struct trace *trace, const struct trace_filter *filter)
{
	struct trigger_search search = { .trace = trace, .trigger = trigger };
	int failed = 0;

	*trigger = (struct trigger){ 0 };
	if (trace->run.ending == TRACE_ENDING_SNAPSHOT && parse_reason(&search, trace->run.reason))
		failed = trace_read(
			trace, filter,
			&(struct trace_visitor){ .context = &search, .leave = on_suspect });
	free(search.name);
	return failed;
}
