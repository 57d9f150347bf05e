#include "cli/views/html/opening.h"

#include <stdio.h>

#include "cli/base/text.h"
#include "cli/base/units.h"
#include "cli/views/html/part.h"

#define DIFFERENCES_SHOWN 15
#define MEANWHILE_SHOWN 10
#define NAME_WIDTH 200

struct search {
	const struct trace *trace;
	struct opening_call *opening;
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
static bool parse_reason(struct search *search, const char *reason)
{
	const char *took = last_match(reason, " took ");
	char number[16], unit[4], tid[16], time[20];

	if (!took || sscanf(took, " took %15s %3s in thread %15[0-9]", number, unit, tid) != 3)
		return false;
	snprintf(time, sizeof(time), "%s%s", number, unit);
	search->name = xstrndup(reason, (size_t)(took - reason));
	return parse_time(time, &search->ns) && parse_count(tid, &search->tid);
}

static void choose(struct search *search, const struct trace_call *call)
{
	search->opening->handle = trace_call_handle(search->trace, call);
	search->opening->explained = !(call->flags & (TRACE_CALL_PARTIAL | TRACE_CALL_CLIPPED));
}

/* How well @call fits the reason. If the ring overwrote its start, only its name can. */
static int likeness(const struct search *search, const struct trace_call *call)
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
	struct search *search = context;
	int fit = likeness(search, call);

	if (fit && fit >= search->best) {
		search->best = fit;
		choose(search, call);
	}
}

static void on_named_call(void *context, struct trace_call *call)
{
	struct search *search = context;

	if (call->depth || search->best++)
		return;
	choose(search, call);
}

static int find_call(struct opening_call *opening, const struct view_job *job)
{
	struct search search = { .trace = job->trace, .opening = opening };
	struct trace_visitor visitor = { .context = &search };
	const struct trace_run *run = &job->trace->run;
	int failed = 0;

	if (job->filter.call.stack)
		visitor.leave = on_named_call;
	else if (run->ending == TRACE_ENDING_SNAPSHOT && parse_reason(&search, run->reason))
		visitor.leave = on_suspect;
	if (visitor.leave)
		failed = trace_read(job->trace, &job->filter, &visitor);
	free(search.name);
	return failed;
}

static int compare_self_times(const void *left, const void *right)
{
	uint64_t a = ((const struct profile_row *)left)->stats.self_ns;
	uint64_t b = ((const struct profile_row *)right)->stats.self_ns;

	return (a < b) - (a > b);
}

int opening_read(struct opening_call *opening, const struct view_job *job)
{
	if (find_call(opening, job))
		return -1;
	if (!opening->explained)
		return 0;
	if (explain_call(&opening->explanation, job->trace, opening->handle, &job->filter))
		return -1;
	array_sort(&opening->explanation.meanwhile.rows, compare_self_times);
	return 0;
}

static void begin_function(struct out *out, size_t index, const char *name)
{
	char *shorter = text_shorten(name, NAME_WIDTH);

	json_item(out, index);
	out_string(out, "{\"name\":");
	out_json(out, shorter);
	free(shorter);
}

static void write_differences(struct out *out, const struct explanation *explanation,
                              const struct summary *summary)
{
	uint64_t count = max(explanation->typical_calls, UINT64_C(1));

	json_array(out, "differences");
	for (size_t i = 0; i < min(explanation->differences.count, (size_t)DIFFERENCES_SHOWN);
	     i++) {
		const struct difference *difference = &explanation->differences.items[i];
		const struct share *slow = &difference->slow;

		begin_function(out, i, slow->function->name);
		out_printf(out, ",\"fn\":%d,\"extra\":%lld,\"typicalCalls\":%.1f",
		           summary_row(summary, slow->function->index, false),
		           (long long)difference->extra_ns,
		           (double)difference->typical.calls / (double)count);
		json_number(out, "calls", slow->calls);
		json_number(out, "self", slow->self_ns);
		json_number(out, "typicalSelf", difference->typical.self_ns / count);
		json_number(out, "offCpu", slow->off_cpu_ns);
		out_char(out, '}');
	}
	out_char(out, ']');
}

static void write_meanwhile(struct out *out, const struct profile *meanwhile)
{
	json_array(out, "meanwhile");
	for (size_t i = 0; i < min(meanwhile->rows.count, (size_t)MEANWHILE_SHOWN); i++) {
		const struct profile_row *row = &meanwhile->rows.items[i];

		begin_function(out, i, row->key.name);
		json_number(out, "tid", row->key.tid);
		json_number(out, "self", row->stats.self_ns);
		out_char(out, '}');
	}
	out_char(out, ']');
}

void opening_write(struct out *out, const struct opening_call *opening,
                   const struct summary *summary)
{
	if (!opening->handle.stack)
		return;
	out_printf(out, ",\"opening\":{\"handle\":\"%s\"", trace_handle_text(opening->handle).text);
	json_number(out, "typicalCalls", opening->explanation.typical_calls);
	json_number(out, "typical", opening->explanation.typical_ns);
	write_differences(out, &opening->explanation, summary);
	write_meanwhile(out, &opening->explanation.meanwhile);
	out_char(out, '}');
}
