#include "cli/views/html/opening.h"

#include <inttypes.h>

#include "cli/analysis/trigger.h"
#include "cli/base/text.h"
#include "cli/base/units.h"
#include "cli/views/html/part.h"
#include "cli/views/report/contention.h"

#define DIFFERENCES_SHOWN 15
#define MEANWHILE_SHOWN 10
#define NAME_WIDTH 200

struct opening_search {
	const struct trace *trace;
	struct opening_call *opening;
};

static void on_named_call(void *context, struct trace_call *call)
{
	struct opening_search *search = context;

	if (call->depth || search->opening->handle.stack)
		return;
	search->opening->handle = trace_call_handle(search->trace, call);
	search->opening->explained =
		!trace_call_began_earlier(call) && !(call->flags & TRACE_CALL_CLIPPED);
}

static int find_call(struct opening_call *opening, const struct view_job *job)
{
	struct opening_search search = { job->trace, opening };
	struct trace_visitor visitor = { .context = &search, .leave = on_named_call };
	struct trigger trigger;

	if (job->filter.call.stack)
		return trace_read(job->trace, &job->filter, &visitor);
	if (trigger_find(&trigger, job->trace, &job->filter))
		return -1;
	opening->handle = trigger.handle;
	opening->explained = trigger.is_whole;
	return 0;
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
	return locks_read(&opening->locks, job->trace,
	                  &(struct trace_filter){ .call = opening->handle });
}

static void begin_function(struct out *out, size_t index, const char *name)
{
	char *shorter = text_shorten(name, NAME_WIDTH);

	json_item(out, index);
	out_string(out, "{\"name\":");
	out_json(out, shorter);
	free(shorter);
}

static void write_path(struct out *out, const struct explanation *explanation)
{
	json_array(out, "path");
	for (size_t i = 0; i < min(explanation->path.count, (size_t)DIFFERENCES_SHOWN); i++) {
		begin_function(out, i, explanation->path.items[i].function->name);
		json_number(out, "total", explanation->path.items[i].ns);
		out_char(out, '}');
	}
	out_char(out, ']');
}

static void write_waits(struct out *out, const struct opening_call *opening)
{
	const struct explanation *explanation = &opening->explanation;
	sentence_array sentences = { 0 };

	if (explanation->has_off_cpu)
		out_printf(out, ",\"states\":[%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]",
		           explanation->computing_ns, explanation->blocked_ns,
		           explanation->preempted_ns);
	contention_sentences(&opening->locks, &sentences);
	json_array(out, "waits");
	for (size_t i = 0; i < sentences.count; i++) {
		json_item(out, i);
		out_json(out, sentences.items[i]);
		free(sentences.items[i]);
	}
	out_char(out, ']');
	array_free(&sentences);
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

		begin_function(out, i, difference->label);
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
	write_path(out, &opening->explanation);
	write_waits(out, opening);
	write_differences(out, &opening->explanation, summary);
	write_meanwhile(out, &opening->explanation.meanwhile);
	out_char(out, '}');
}
