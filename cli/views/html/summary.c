#include "cli/views/html/summary.h"

#include <inttypes.h>

#include "cli/analysis/calltree.h"
#include "cli/analysis/warn.h"
#include "cli/base/text.h"
#include "cli/base/units.h"
#include "cli/views/html/function_list.h"
#include "cli/views/html/opening.h"
#include "cli/views/html/part.h"

/* Of the page. The lists are halved until they fit. */
#define ROOM 3000000
#define MOST_FUNCTIONS 100000
#define MOST_NODES 50000

#define MOST_NOTES 5
#define TEXT_WIDTH 1000

/* In the tree, in place of a function. */
enum {
	ROW_RARE = -1,
	ROW_FORKED = -2
};

struct sources {
	const struct view_job *job;
	struct profile profile;
	struct calltree tree;
	struct opening_call opening;
};

/* The least total time that leaves no more than @limit nodes. */
static uint64_t least_total(const struct calltree *tree, size_t limit)
{
	for (uint64_t least = 0;; least += min(least / 4 + 1, UINT64_MAX - least)) {
		size_t count = 0;

		array_for_each(node, &tree->nodes)
			count += node->total_ns >= least;
		if (count <= limit || least == UINT64_MAX)
			return least;
	}
}

/*
 * A node's function, as the page knows it. *@inherited is the depth to which the path to the node
 * before was of calls that forked children inherited, which count as no calls.
 */
static int row_of(const struct summary *summary, const struct calltree_node *node, uint32_t depth,
                  uint32_t *inherited)
{
	int row = node->function == CALLTREE_FORKED ? ROW_FORKED
	                                            : summary_row(summary, node->function, true);

	*inherited = min(*inherited, depth - 1);
	if (row == ROW_RARE || node->calls ||
	    (row != ROW_FORKED && (!*inherited || *inherited < depth - 1)))
		return summary_row(summary, node->function, false);
	*inherited = depth;
	return row;
}

/* Depth first: depth, function, calls and self time. Light paths become rare callees. */
static void write_tree(struct out *out, const struct calltree *tree, size_t limit,
                       const struct summary *summary)
{
	uint64_t least = least_total(tree, limit);
	uint32_t at = CALLTREE_ROOT, depth = 0, inherited = 0;
	bool shown = true;

	json_array(out, "tree");
	for (size_t written = 0; (at = calltree_next(tree, at, shown, &depth));) {
		const struct calltree_node *node = &tree->nodes.items[at];
		int row = row_of(summary, node, depth, &inherited);
		uint64_t calls = node->calls, self_ns = node->self_ns;

		shown = node->total_ns >= least && row != ROW_RARE;
		if (!shown) {
			row = ROW_RARE;
			self_ns = node->total_ns;
		}
		/* Callees come by falling time, so those that follow a light one are light too. */
		while (node->total_ns < least && node->sibling) {
			at = node->sibling;
			node = &tree->nodes.items[at];
			calls += node->calls;
			self_ns += node->total_ns;
		}
		json_item(out, written++);
		out_printf(out, "%" PRIu32 ",%d,%" PRIu64 ",%" PRIu64, depth, row, calls, self_ns);
	}
	out_char(out, ']');
}

/* Takes @text. */
static void write_warning(struct out *out, size_t *count, char *text)
{
	char *shorter = text_shorten(text, TEXT_WIDTH);

	json_item(out, (*count)++);
	out_json(out, shorter);
	free(shorter);
	free(text);
}

/* The page travels without the messages that its making printed. */
static void write_warnings(struct out *out, const struct view_job *job)
{
	const struct trace *trace = job->trace;
	size_t count = 0, notes = 0;

#define WARN(...) write_warning(out, &count, xasprintf(__VA_ARGS__))
	json_array(out, "warnings");
	if (trace->cut)
		WARN("The trace is cut short, so its end is missing.");
	if (trace->damaged_chunks)
		WARN("The trace is damaged, so some of its calls or names are missing.");
	if (trace->run.lost_events)
		WARN("Some calls are missing, since events were lost: %s of them.",
		     format_count(trace->run.lost_events).text);
	array_for_each(note, &trace->notes)
		if (note->kind != TRACE_NOTE_REMARK && note->kind != TRACE_NOTE_UNTIMED &&
		    notes++ < MOST_NOTES)
			write_warning(out, &count, trace_note_text(trace, note));
	if (notes > MOST_NOTES)
		WARN("The trace lacks more than that: latent info lists it all.");
	if (!strncmp(trace->run.filters, "-t ", 3))
		WARN("The trace was recorded with %s. Shorter calls count in the figures, and the "
		     "timeline has them as folded time.",
		     trace->run.filters);
	else if (*trace->run.filters)
		WARN("The trace was recorded with %s, which left calls out.", trace->run.filters);
	if (trace->run.resolution_ns >= NSEC_PER_USEC)
		WARN("The clock has a resolution of %s: counts are exact, shorter times are not.",
		     format_time(trace->run.resolution_ns).text);
	if (memcmp(&job->filter, &(struct trace_filter){ 0 }, sizeof(job->filter)) != 0)
		WARN("The page was made with filters, and shows only what passed them.");
	out_char(out, ']');
#undef WARN
}

static void write_run(struct out *out, const struct view_job *job, const struct profile *profile)
{
	const struct trace *trace = job->trace;
	char *operand = shell_line(job->operands);
	uint64_t calls = 0, self_ns = 0, overhead_ns = 0;

	array_for_each(row, &profile->rows) {
		calls += row->stats.calls;
		self_ns += row->stats.self_ns;
		overhead_ns += row->stats.overhead_ns;
	}
	out_string(out, "{\"operand\":");
	out_json(out, operand);
	json_text(out, "command", *trace->run.command ? trace->run.command : trace->path);
	if (trace->run.ending == TRACE_ENDING_SNAPSHOT)
		json_text(out, "snapshot", trace->run.reason);
	json_number(out, "duration", trace->last_ns - trace->first_ns);
	json_number(out, "overhead", overhead_is_notable(overhead_ns, self_ns) ? overhead_ns : 0);
	json_number(out, "from", job->filter.range.from_ns);
	json_number(out, "to", job->filter.range.to_ns);
	json_number(out, "threadCount", trace->threads.count);
	json_number(out, "functionCount", profile->rows.count);
	json_number(out, "callCount", calls);
	json_number(out, "depth", profile->max_depth);
	json_number(out, "lost", trace->run.lost_events);
	free(operand);
}

/* With lists of 1 / @divisor of their greatest length. Returns the room that @json needs. */
static size_t compose(byte_array *json, const struct sources *sources, size_t divisor,
                      struct summary *summary)
{
	const struct view_job *job = sources->job;
	struct out *out = out_memory(json);

	write_run(out, job, &sources->profile);
	function_list_write(out, job->trace, &sources->profile, MOST_FUNCTIONS / divisor, summary);
	write_tree(out, &sources->tree, MOST_NODES / divisor, summary);
	opening_write(out, &sources->opening, summary);
	write_warnings(out, job);
	out_char(out, '}');
	out_close(out);
	return part_deflate(json);
}

int summary_write(struct summary *summary, const struct view_job *job)
{
	struct sources sources = { .job = job };
	byte_array json = { 0 };
	int failed = profile_read(&sources.profile, job->trace, &job->filter, false) ?:
	             opening_read(&sources.opening, job) ?:
	             calltree_read(&sources.tree, job->trace, &job->filter, job->paths);

	if (!failed) {
		for (size_t divisor = 1; compose(&json, &sources, divisor, summary) > ROOM;
		     divisor *= 2)
			array_free(&json);
		part_write(job->out, "summary", &json);
		summary->call = sources.opening.handle;
	}
	array_free(&json);
	calltree_free(&sources.tree);
	explanation_free(&sources.opening.explanation);
	locks_free(&sources.opening.locks);
	profile_free(&sources.profile);
	return failed;
}
