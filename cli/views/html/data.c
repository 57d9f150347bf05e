/*
 * The summary of a trace that the page draws, in JSON.
 *
 * Each list goes from what matters most to what matters least and stops at a size of the page, so
 * that no trace can make it large.
 */
#include <inttypes.h>

#include "cli/analysis/calltree.h"
#include "cli/analysis/profile.h"
#include "cli/analysis/warn.h"
#include "cli/base/text.h"
#include "cli/base/units.h"
#include "cli/views/html/picks.h"
#include "cli/views/html/view.h"

#define FUNCTIONS_END 4500000
#define TREE_END 6500000
#define CALLS_END 9000000

#define MOST_FUNCTIONS 5000
#define MOST_NODES 25000
#define MOST_NOTES 5
#define DEEPEST 400
#define NAME_WIDTH 400
#define BINS_PER_DOUBLING_BITS 2

struct summary {
	struct tally tally;
	struct view_job *job;
	struct out *out;
	uint32_t *rows; /* by function index: its place in the page's list plus 1, or 0 */
	ARRAY(char *) warnings;
};

#define warn(summary, ...) array_push(&(summary)->warnings, xasprintf(__VA_ARGS__))

static void write_text(struct out *out, const char *text)
{
	char *shortened = text_shorten(text, NAME_WIDTH);

	out_json(out, shortened);
	free(shortened);
}

static void write_member(struct out *out, const char *key, uint64_t value)
{
	out_printf(out, ",\"%s\":%" PRIu64, key, value);
}

static void write_text_member(struct out *out, const char *key, const char *text)
{
	out_printf(out, ",\"%s\":", key);
	write_text(out, text);
}

/* [from, below, count] for each bin that has any calls. */
static void write_histogram(struct out *out, const struct histogram *durations)
{
	uint64_t low = align_down(durations->min,
	                          histogram_bin_width(durations->min, BINS_PER_DOUBLING_BITS)),
		 below = 0;

	out_string(out, ",\"histogram\":[");
	while (below < durations->count) {
		uint64_t high =
			low + histogram_bin_width(low, BINS_PER_DOUBLING_BITS) ?: UINT64_MAX;
		uint64_t count = high > durations->max || high == UINT64_MAX
		                         ? durations->count
		                         : histogram_count_below(durations, high);

		if (count > below)
			out_printf(out, "%s[%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]", below ? "," : "",
			           low, high, count - below);
		below = count;
		low = high;
	}
	out_char(out, ']');
}

static void write_function(struct out *out, const struct tally_row *row)
{
	const struct trace_function *function = row->function;
	const struct call_stats *stats = &row->stats;
	char *source = xasprintf("%s:%" PRIu32, function->file, function->line);

	out_string(out, "\n{\"name\":");
	write_text(out, function->name);
	write_text_member(out, "module", function->module->name);
	write_text_member(out, "source", function->line ? source : function->file);
	write_member(out, "calls", stats->calls);
	write_member(out, "total", stats->total_ns);
	write_member(out, "self", stats->self_ns);
	write_member(out, "offCpu", stats->off_cpu_ns);
	write_member(out, "unfinished", stats->unfinished);
	write_member(out, "untimed", stats->untimed);
	if (stats->durations.count) {
		write_member(out, "p50", histogram_percentile(&stats->durations, 50));
		write_member(out, "p99", histogram_percentile(&stats->durations, 99));
		write_member(out, "max", stats->durations.max);
	} else {
		out_string(out, ",\"p50\":null,\"p99\":null,\"max\":null");
	}
	write_histogram(out, &stats->durations);
	out_char(out, '}');
	free(source);
}

static int compare_rows(const void *a, const void *b)
{
	const struct tally_row *x = a, *y = b;

	if (x->stats.total_ns != y->stats.total_ns)
		return x->stats.total_ns < y->stats.total_ns ? 1 : -1;
	return (x->function->index > y->function->index) -
	       (x->function->index < y->function->index);
}

static void write_functions(struct summary *summary)
{
	ARRAY(struct tally_row) sorted = { 0 };
	struct out *out = summary->out;
	uint32_t listed = 0;
	uint64_t calls = 0;

	array_for_each(row, &summary->tally.rows)
		if (row->function)
			calls += array_push(&sorted, *row)->stats.calls;
	array_sort(&sorted, compare_rows);
	out_string(out, ",\"functions\":[");
	array_for_each(row, &sorted) {
		if (listed == MOST_FUNCTIONS || out_position(out) > FUNCTIONS_END)
			break;
		out_string(out, listed ? "," : "");
		write_function(out, row);
		summary->rows[row->function->index] = ++listed;
	}
	out_char(out, ']');
	write_member(out, "functionCount", sorted.count);
	write_member(out, "callCount", calls);
	write_member(out, "depth", summary->tally.max_depth);
	if (!sorted.count)
		warn(summary,
		     "There are no calls to show: the trace is empty, or none pass the filters.");
	if (listed < sorted.count)
		warn(summary, "Of %s functions, the page has the %s with the most total time.",
		     format_count(sorted.count).text, format_count(listed).text);
	array_free(&sorted);
}

static size_t count_nodes_over(const struct calltree *tree, uint64_t ns)
{
	size_t count = 0;

	array_for_each(node, &tree->nodes)
		count += node->total_ns > ns;
	return count;
}

static void write_node(struct summary *summary, const struct calltree_node *node, uint32_t depth)
{
	const struct trace *trace = summary->job->trace;

	out_printf(summary->out, "\n[%" PRIu32 ",", depth);
	if (node->function < trace->functions.count)
		out_u64(summary->out, summary->rows[node->function] - 1);
	else
		out_json(summary->out, calltree_name(trace, node->function));
	out_printf(summary->out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]", node->calls,
	           node->total_ns, node->self_ns);
}

static void write_tree(struct summary *summary, struct calltree *tree)
{
	size_t functions = summary->job->trace->functions.count;
	uint32_t at = CALLTREE_ROOT, depth = 0, written = 0;
	uint64_t lightest = 0, heaviest_left_out = 0;
	bool shown = true;

	if (calltree_flatten(tree, DEEPEST))
		warn(summary,
		     "The flame graph lists calls over %d deep side by side under [deeper].",
		     DEEPEST);
	while (count_nodes_over(tree, lightest) > MOST_NODES)
		lightest += min(lightest / 2 + 1, UINT64_MAX - lightest);
	write_member(summary->out, "total", tree->nodes.items[CALLTREE_ROOT].total_ns);
	out_string(summary->out, ",\"tree\":[");
	while ((at = calltree_next(tree, at, shown, &depth))) {
		const struct calltree_node *node = &tree->nodes.items[at];

		shown = node->total_ns > lightest && out_position(summary->out) < TREE_END &&
		        (node->function >= functions || summary->rows[node->function]);
		if (shown) {
			out_string(summary->out, written++ ? "," : "");
			write_node(summary, node, depth);
		} else {
			heaviest_left_out = max(heaviest_left_out, node->total_ns);
		}
	}
	out_char(summary->out, ']');
	if (heaviest_left_out)
		warn(summary, "The flame graph leaves out light paths, of %s or less each.",
		     format_time(heaviest_left_out).text);
}

static void write_pick(struct out *out, const struct pick *pick, bool name_thread)
{
	const struct trace_thread *thread = pick->thread;

	out_printf(out, "\n[%u,%u,%" PRIu64 ",%" PRIu64 ",%u,%" PRIu64 ",\"%s\",\"%s\"", pick->row,
	           thread->index, pick->handle.start_ns, pick->ns, pick->depth, pick->off_cpu_ns,
	           trace_handle_text(pick->handle).text, pick->note ?: "");
	if (name_thread) {
		char *name = xasprintf("%s %" PRIu32, *thread->name ? thread->name : "thread",
		                       thread->tid);

		out_char(out, ',');
		write_text(out, name);
		free(name);
	}
	out_char(out, ']');
}

static void write_picks(struct summary *summary, const pick_array *picks)
{
	const struct view_job *job = summary->job;
	bool *named = xcalloc(job->trace->threads.count, sizeof(*named));

	out_string(summary->out, ",\"calls\":[");
	array_for_each(pick, picks) {
		if (out_position(summary->out) > CALLS_END)
			break;
		out_string(summary->out, pick == picks->items ? "" : ",");
		write_pick(summary->out, pick, !named[pick->thread->index]);
		named[pick->thread->index] = true;
	}
	out_char(summary->out, ']');
	free(named);
}

/* The page travels without the messages that its making printed. */
static void warn_of_gaps(struct summary *summary)
{
	const struct trace *trace = summary->job->trace;
	size_t notes = 0;

	if (trace->cut)
		warn(summary, "The trace is cut short, so its end is missing.");
	if (trace->damaged_chunks)
		warn(summary, "The trace is damaged, so some of its calls or names are missing.");
	if (trace->run.lost_events)
		warn(summary, "Some calls are missing, since events were lost: %s of them.",
		     format_count(trace->run.lost_events).text);
	array_for_each(note, &trace->notes)
		if (note->kind != TRACE_NOTE_REMARK && note->kind != TRACE_NOTE_UNTIMED &&
		    notes++ < MOST_NOTES)
			array_push(&summary->warnings, trace_note_text(trace, note));
	if (notes > MOST_NOTES)
		warn(summary, "The trace lacks more than that: latent info lists it all.");
	if (memcmp(&summary->job->filter, &(struct trace_filter){ 0 },
	           sizeof(struct trace_filter)) != 0)
		warn(summary, "The page was made with filters, and shows only what passed them.");
}

static void write_warnings(struct summary *summary)
{
	warn_of_gaps(summary);
	out_string(summary->out, ",\"warnings\":[");
	array_for_each(text, &summary->warnings) {
		out_string(summary->out, text == summary->warnings.items ? "" : ",");
		write_text(summary->out, *text);
	}
	out_char(summary->out, ']');
}

static void write_run(struct out *out, const struct trace *trace, const char *operand)
{
	out_string(out, "{\"file\":");
	out_json(out, operand);
	write_text_member(out, "command", *trace->run.command ? trace->run.command : trace->path);
	write_member(out, "duration", trace->last_ns - trace->first_ns);
	write_member(out, "threadCount", trace->threads.count);
	write_member(out, "lost", trace->run.lost_events);
}

/* One pass for each list, since the first decides which functions the others can speak of. */
static int write_lists(struct summary *summary)
{
	struct trace_visitor counter = tally_visitor(&summary->tally);
	struct view_job *job = summary->job;
	pick_array picks = { 0 };
	struct calltree tree;
	int failed;

	if (trace_read(job->trace, &job->filter, &counter))
		return -1;
	write_run(summary->out, job->trace, job->operand);
	write_functions(summary);
	tally_free(&summary->tally);

	failed = calltree_read(&tree, job->trace, &job->filter, job->paths);
	if (!failed)
		write_tree(summary, &tree);
	calltree_free(&tree);

	failed = failed ?: picks_read(&picks, job->trace, &job->filter, summary->rows);
	write_picks(summary, &picks);
	array_free(&picks);
	write_warnings(summary);
	out_char(summary->out, '}');
	return failed;
}

int view_write_data(struct view_job *job)
{
	struct summary summary = {
		.job = job,
		.out = job->out,
		.rows = xcalloc(job->trace->functions.count, sizeof(*summary.rows)),
	};
	int failed = write_lists(&summary);

	array_for_each(text, &summary.warnings)
		free(*text);
	array_free(&summary.warnings);
	tally_free(&summary.tally);
	free(summary.rows);
	return failed;
}
