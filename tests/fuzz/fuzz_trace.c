/* Any bytes as a trace: whole, filtered and in pieces. */
#include "cli/analysis/explain.h"
#include "cli/analysis/focus.h"
#include "cli/analysis/warn.h"
#include "tests/trace/witness.h"

static void analyse(struct trace *trace, const struct trace_filter *filter)
{
	struct focus focus = { .slowest.limit = 3 };
	struct explanation explanation = { 0 };
	struct profile profile = { 0 };

	profile_read(&profile, trace, filter, trace->size & 1);
	array_for_each(row, &profile.rows)
		CHECK(histogram_percentile(&row->stats.durations, 50) <= row->stats.durations.max);
	focus_read(&focus, trace, filter);
	if (focus.slowest.calls.count)
		explain_call(&explanation, trace, focus.slowest.calls.items->handle, filter);
	explanation_free(&explanation);
	focus_free(&focus);
	profile_free(&profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct trace *trace = trace_open_memory("input", data, size);
	const char *pattern = "*e*";
	struct trace_filter filter = { 0 };

	if (trace->error) {
		trace_close(trace);
		return 0;
	}
	/* The header's reserved bytes choose the filter. */
	filter.max_depth = data[12] & 3;
	if (data[12] & 4)
		filter.only_under = (string_array){ &pattern, 1, 1 };
	if (data[12] & 8)
		filter.not_under = (string_array){ &pattern, 1, 1 };
	filter.min_ns = data[13] * 10U;
	filter.range.from_ns = data[14] * 100U;
	filter.range.to_ns = data[15] ? filter.range.from_ns + data[15] * 100U : 0;

	witness_read(trace, NULL);
	witness_read(trace, &filter);
	analyse(trace, &filter);
	array_for_each(note, &trace->notes)
		free(trace_note_text(trace, note));
	trace_warn(trace);
	trace_close(trace);
	return 0;
}
