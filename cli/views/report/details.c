#include "cli/views/report/details.h"

#include "cli/base/units.h"
#include "cli/views/report/contention.h"
#include "cli/views/report/functions.h"

#define MOST_BINS 32
#define BAR "########################################"
#define DIFFERENCES_SHOWN 15
#define MEANWHILE_SHOWN 3

struct bins {
	uint64_t edges[2 * MOST_BINS + 2];
	uint64_t counts[2 * MOST_BINS + 1];
	size_t count;
	uint64_t fullest, total;
};

static bool cut_into_bins(struct bins *bins, const struct histogram *histogram, int bits)
{
	uint64_t edge = align_down(histogram->min, histogram_bin_width(histogram->min, bits)),
		 below = 0;

	*bins = (struct bins){ .edges = { edge }, .total = histogram->count };
	while (below < histogram->count) {
		uint64_t before = below;

		if (bits && bins->count == MOST_BINS)
			return false;
		edge += histogram_bin_width(edge, bits);
		below = edge ? histogram_count_below(histogram, edge) : histogram->count;
		bins->fullest = max(bins->fullest, below - before);
		bins->counts[bins->count++] = below - before;
		bins->edges[bins->count] = edge ? edge : UINT64_MAX;
	}
	return true;
}

static struct sheet_cell bin_cell(void *context, size_t row, size_t column)
{
	const struct bins *bins = context;
	uint64_t count = bins->counts[row];
	size_t length =
		(size_t)((double)count / (double)bins->fullest * (sizeof(BAR) - 2)) + !!count;
	struct sheet_cell cells[] = {
		{ .number = bins->edges[row] },
		{ .number = bins->edges[row + 1] },
		{ .number = count },
		{ .real = 100.0 * (double)count / (double)bins->total },
		{ .text = &BAR[sizeof(BAR) - 1 - length] },
	};

	return cells[column];
}

void details_histogram(struct page *page, const struct profile *profile)
{
	static const struct column columns[] = {
		{ "from_ns", "From", COLUMN_TIME }, { "below_ns", "Below", COLUMN_TIME },
		{ "calls", "Calls", COLUMN_COUNT }, { NULL, "Share", COLUMN_SHARE },
		{ NULL, "", COLUMN_TEXT },
	};
	struct histogram all = { 0 };
	struct bins bins;

	array_for_each(row, &profile->rows)
		histogram_merge(&all, &row->stats.durations);
	for (int bits = 4; !cut_into_bins(&bins, &all, bits);)
		bits--;
	page_sheet(page,
	           &(struct sheet){ columns, ARRAY_SIZE(columns), bins.count, bin_cell, &bins });
	histogram_free(&all);
}

struct call_list {
	const struct slowest *slowest;
	bool many_files;
	struct trace_handle_text handle;
};

static struct sheet_cell call_cell(void *context, size_t row, size_t column)
{
	struct call_list *list = context;
	const struct slow_call *call = &list->slowest->calls.items[row];
	struct sheet_cell cells[] = {
		{ .number = call->ns },
		{ .number = call->self_ns },
		{ .number = call->off_cpu_ns, .text = call->off_cpu_ns ? NULL : "" },
		{ .number = call->handle.start_ns },
		{ .number = call->tid },
		{ .text = call->thread_name },
		{ .text = list->handle.text },
		{ .text = call->name },
		{ .text = call->arguments },
		{ .text = call->result },
		{ .number = call->unfinished, .text = call->unfinished ? "[unfinished]" : "" },
		{ .text = call->path },
		{ .text = list->many_files ? call->path : "" },
	};

	list->handle = trace_handle_text(call->handle);
	return cells[column];
}

void details_slowest(struct page *page, const struct slowest *slowest, bool many_files)
{
	static const struct column columns[] = {
		{ "duration_ns", "Duration", COLUMN_TIME },
		{ "self_ns", "Self", COLUMN_TIME },
		{ "off_cpu_ns", "Off CPU", COLUMN_TIME },
		{ "start_ns", "Start", COLUMN_TIME },
		{ "tid", "TID", COLUMN_ID },
		{ "thread", NULL, COLUMN_TEXT },
		{ "handle", "Handle", COLUMN_TEXT },
		{ "name", "Function", COLUMN_NAME },
		{ "arguments", "Arguments", COLUMN_TEXT },
		{ "result", "Result", COLUMN_TEXT },
		{ "unfinished", "", COLUMN_COUNT },
		{ "trace", NULL, COLUMN_TEXT },
		{ NULL, "Trace", COLUMN_TEXT },
	};
	struct call_list list = { .slowest = slowest, .many_files = many_files };

	page_sheet(page, &(struct sheet){ columns, ARRAY_SIZE(columns), slowest->calls.count,
	                                  call_cell, &list });
}

static struct sheet_cell difference_cell(void *context, size_t row, size_t column)
{
	const struct explanation *explanation = context;
	const struct difference *difference = &explanation->differences.items[row];
	const struct share *slow = &difference->slow, *typical = &difference->typical;
	uint64_t count = max(explanation->typical_calls, UINT64_C(1));
	const char *no_wait = slow->off_cpu_ns || typical->off_cpu_ns ? NULL : "";
	struct sheet_cell cells[] = {
		{ .number = (uint64_t)difference->extra_ns },
		{ .number = slow->self_ns },
		{ .number = typical->self_ns / count },
		{ .number = slow->off_cpu_ns, .text = no_wait },
		{ .number = typical->off_cpu_ns / count, .text = no_wait },
		{ .number = slow->calls },
		{ .real = (double)typical->calls / (double)count },
		{ .text = slow->function->name },
		{ .text = slow->function->module->name },
		{ .text = difference->marks },
		{ .text = difference->label },
	};

	return cells[column];
}

static struct sheet_cell state_cell(void *context, size_t row, size_t column)
{
	const struct explanation *explanation = context;
	uint64_t times[] = { explanation->computing_ns, explanation->blocked_ns,
		             explanation->preempted_ns };

	(void)row;
	return (struct sheet_cell){ .number = times[column] };
}

static void write_states(struct page *page, struct explanation *explanation)
{
	static const struct column columns[] = {
		{ "computing_ns", "Computing", COLUMN_TIME },
		{ "blocked_ns", "Blocked", COLUMN_TIME },
		{ "preempted_ns", "Preempted", COLUMN_TIME },
	};

	page_part(page, "states", "What its thread was doing");
	page_sheet(page,
	           &(struct sheet){ columns, ARRAY_SIZE(columns), 1, state_cell, explanation });
}

static struct sheet_cell step_cell(void *context, size_t row, size_t column)
{
	const struct path_step *step = &((const struct explanation *)context)->path.items[row];

	return column ? (struct sheet_cell){ .text = step->function->name }
	              : (struct sheet_cell){ .number = step->ns };
}

static void write_path(struct page *page, struct explanation *explanation)
{
	static const struct column columns[] = {
		{ "total_ns", "Total", COLUMN_TIME },
		{ "name", "Function", COLUMN_NAME },
	};
	size_t count = explanation->path.count;

	if (page->format == SHEET_TABLE)
		count = min(count, (size_t)DIFFERENCES_SHOWN);
	page_part(page, "path", "Most of it was in these, each called by the one above");
	page_sheet(page,
	           &(struct sheet){ columns, ARRAY_SIZE(columns), count, step_cell, explanation });
}

void details_explanation(struct page *page, struct explanation *explanation,
                         const struct locks *locks, uint64_t limit)
{
	static const struct column columns[] = {
		{ "extra_ns", "Extra", COLUMN_CHANGE },
		{ "self_ns", "Self", COLUMN_TIME },
		{ "typical_self_ns", "Typical", COLUMN_TIME },
		{ "off_cpu_ns", "Off CPU", COLUMN_TIME },
		{ "typical_off_cpu_ns", "Typical", COLUMN_TIME },
		{ "calls", "Calls", COLUMN_COUNT },
		{ "typical_calls", "Typical", COLUMN_REAL },
		{ "name", NULL, COLUMN_TEXT },
		{ "module", NULL, COLUMN_TEXT },
		{ "marks", NULL, COLUMN_TEXT },
		{ NULL, "Function", COLUMN_NAME },
	};
	bool table = page->format == SHEET_TABLE;
	struct function_view meanwhile = { .by_thread = true, .brief = true, .limit = limit };
	struct sheet sheet = { columns, ARRAY_SIZE(columns), explanation->differences.count,
		               difference_cell, explanation };
	char *heading;

	if (limit || table)
		sheet.row_count = min(sheet.row_count, limit ? limit : DIFFERENCES_SHOWN);
	if (!limit && table)
		meanwhile.limit = MEANWHILE_SHOWN;
	function_order_set(NULL, &meanwhile.order, "self");
	if (explanation->typical_calls)
		heading = xasprintf("Against a typical call, which takes %s (the mean of %s)",
		                    format_time(explanation->typical_ns).text,
		                    format_count(explanation->typical_calls).text);
	else
		heading =
			xstrdup("Where the time went (there is no other call to compare it with)");

	page_part(page, "slowest", "The call");
	details_slowest(page, &explanation->call, false);
	if (explanation->path.count || !table)
		write_path(page, explanation);
	if (explanation->has_off_cpu)
		write_states(page, explanation);
	contention_explain(page, locks);
	page_number(page, "typical_calls", explanation->typical_calls);
	page_number(page, "typical_ns", explanation->typical_ns);
	page_part(page, "differences", heading);
	page_sheet(page, &sheet);
	page_part(page, "meanwhile", "Other threads meanwhile");
	functions_write(page, &explanation->meanwhile, &meanwhile);
	free(heading);
}
