/* latent graph: the merged call tree, from the callers down or from the callees up. */
#include <inttypes.h>

#include "cli/analysis/calltree.h"
#include "cli/analysis/reader.h"
#include "cli/analysis/stats.h"
#include "cli/base/command.h"
#include "cli/base/units.h"

#define TIME_WIDTH 11
#define COUNT_WIDTH 13
#define SHARE_WIDTH 7
/* The drawing starts over at this depth, or a deep recursion would take quadratic room. */
#define DRAWN_LEVELS 48
#define DEFAULT_CALLERS 8
#define MOST_CALLERS 1000

struct graph_settings {
	const char *output;
	bool inverted;
	uint64_t callers, paths;
	double min_percent;
	struct trace_filter filter;
};

struct graph {
	struct graph_settings settings;
	struct trace *trace;
	struct calltree tree;
	struct out *out;
	ARRAY(bool) continues; /* by depth: whether a later line has the same parent */
};

struct graph_line {
	uint32_t function;
	uint32_t depth; /* from 0 */
	bool last;
	uint64_t ns, overhead_ns, calls, untimed;
	const uint64_t *self_ns;
};

static double share(const struct graph *graph, uint64_t ns)
{
	return 100.0 * (double)ns / (double)(graph->tree.nodes.items[CALLTREE_ROOT].total_ns ?: 1);
}

static bool is_shown(const struct graph *graph, uint64_t ns)
{
	return share(graph, ns) >= graph->settings.min_percent;
}

static bool shows_overhead(const struct graph *graph)
{
	return overhead_is_notable(graph->tree.overhead_ns,
	                           graph->tree.nodes.items[CALLTREE_ROOT].total_ns);
}

static void print_heading(struct graph *graph)
{
	bool inverted = graph->settings.inverted;

	out_style(graph->out, STYLE_BOLD);
	out_printf(graph->out, "%*s%*s", TIME_WIDTH, inverted ? "SELF" : "TOTAL", SHARE_WIDTH, "%");
	if (!inverted)
		out_printf(graph->out, " %*s", TIME_WIDTH, "SELF");
	if (shows_overhead(graph))
		out_printf(graph->out, " %*s", TIME_WIDTH, "OVERHEAD");
	out_printf(graph->out, " %*s  %s", COUNT_WIDTH, "CALLS",
	           inverted ? "FUNCTION AND CALLERS" : "FUNCTION");
	out_style(graph->out, STYLE_PLAIN);
	out_char(graph->out, '\n');
}

/* Returns the columns taken. */
static size_t print_branches(struct graph *graph, const struct graph_line *line)
{
	uint32_t first = line->depth - line->depth % DRAWN_LEVELS;

	*array_at(&graph->continues, line->depth) = !line->last;
	out_style(graph->out, STYLE_DIM);
	if (first)
		out_printf(graph->out, "+%" PRIu32 " ", first);
	for (uint32_t depth = first + 1; depth < line->depth; depth++)
		out_string(graph->out, graph->continues.items[depth] ? "| " : "  ");
	if (line->depth > first)
		out_string(graph->out, line->last ? "`-" : "|-");
	out_style(graph->out, STYLE_PLAIN);
	return 2 * (size_t)(line->depth - first) + (first ? strlen("+1000 ") : 0);
}

static void print_marks(struct graph *graph, uint32_t function)
{
	const struct trace *trace = graph->trace;
	const struct trace_function *named;
	char *marks;

	if (function >= trace->functions.count)
		return;
	named = trace->functions.items[function];
	marks = function_marks(named, &(struct call_stats){ .lacks = trace_lacks(trace, named) });
	out_text(graph->out, marks);
	free(marks);
}

static void print_line(struct graph *graph, const struct graph_line *line)
{
	size_t used = TIME_WIDTH + SHARE_WIDTH + COUNT_WIDTH + 3;
	bool timed = line->ns || !line->untimed || line->untimed < line->calls;
	struct out *out = graph->out;

	out_right(out, timed ? format_time(line->ns).text : "-", TIME_WIDTH);
	out_style(out, share(graph, line->ns) >= 10 ? STYLE_YELLOW : STYLE_DIM);
	out_printf(out, "%*.1f%% ", SHARE_WIDTH - 1, share(graph, line->ns));
	out_style(out, STYLE_PLAIN);
	if (line->self_ns) {
		out_right(out, timed ? format_time(*line->self_ns).text : "-", TIME_WIDTH);
		out_char(out, ' ');
		used += TIME_WIDTH + 1;
	}
	if (shows_overhead(graph)) {
		out_right(out, timed ? format_time(line->overhead_ns).text : "-", TIME_WIDTH);
		out_char(out, ' ');
		used += TIME_WIDTH + 1;
	}
	out_right(out, format_count(line->calls).text, COUNT_WIDTH);
	out_spaces(out, 2);
	used += print_branches(graph, line);
	out_name(out, calltree_name(graph->trace, line->function), used);
	if (line->untimed)
		out_printf(out, " (%s untimed)", format_count(line->untimed).text);
	print_marks(graph, line->function);
	out_char(out, '\n');
}

static void print_tree(struct graph *graph)
{
	const struct calltree_node *nodes = graph->tree.nodes.items;
	uint32_t at = CALLTREE_ROOT, depth = 0;
	bool shown = true;

	while ((at = calltree_next(&graph->tree, at, shown, &depth))) {
		const struct calltree_node *node = &nodes[at];
		struct graph_line line = {
			.function = node->function,
			.depth = depth - 1,
			.last = !node->sibling || !is_shown(graph, nodes[node->sibling].total_ns),
			.ns = node->total_ns,
			.overhead_ns = node->overhead_ns,
			.calls = node->calls,
			.untimed = node->untimed,
			.self_ns = &node->self_ns,
		};

		shown = is_shown(graph, node->total_ns);
		if (shown)
			print_line(graph, &line);
	}
}

/*
 * The inverted tree can be far larger than the tree, so it is never built. Each node sends a
 * climber up its path, and the climbers that have met the same functions so far make one line.
 */
struct climber {
	uint32_t origin;
	uint32_t at;
	uint32_t function; /* of the node it is at */
};

struct party {
	struct graph_line line;
	struct climber *climbers;
	size_t count;
};

typedef ARRAY(struct party) party_array;

static int compare_climbers(const void *a, const void *b)
{
	const struct climber *x = a, *y = b;

	return (x->function > y->function) - (x->function < y->function);
}

static int compare_parties(const void *a, const void *b)
{
	const struct party *x = a, *y = b;

	if (x->line.ns != y->line.ns)
		return x->line.ns < y->line.ns ? 1 : -1;
	return compare_climbers(x->climbers, y->climbers);
}

static party_array form_parties(const struct graph *graph, struct climber *climbers, size_t count)
{
	party_array parties = { 0 };
	struct party *party = NULL;

	qsort(climbers, count, sizeof(*climbers), compare_climbers);
	for (struct climber *climber = climbers; climber < climbers + count; climber++) {
		const struct calltree_node *origin = &graph->tree.nodes.items[climber->origin];

		if (!party || party->line.function != climber->function)
			party = array_push(&parties, (struct party){ .climbers = climber });
		party->count++;
		party->line.function = climber->function;
		party->line.ns += origin->self_ns;
		party->line.overhead_ns += origin->overhead_ns;
		party->line.calls += origin->calls;
		party->line.untimed += origin->untimed;
	}
	array_sort(&parties, compare_parties);
	while (parties.count && !is_shown(graph, array_last(&parties)->line.ns))
		parties.count--;
	return parties;
}

/* Moves each climber to its caller. Returns how many had one. */
static size_t climb(const struct graph *graph, struct party *party)
{
	const struct calltree_node *nodes = graph->tree.nodes.items;
	size_t left = 0;

	for (size_t i = 0; i < party->count; i++) {
		struct climber climber = party->climbers[i];

		climber.at = nodes[climber.at].parent;
		climber.function = nodes[climber.at].function;
		if (climber.at != CALLTREE_ROOT)
			party->climbers[left++] = climber;
	}
	return left;
}

static void print_callers(struct graph *graph, struct climber *climbers, size_t count,
                          uint32_t depth)
{
	party_array parties = form_parties(graph, climbers, count);

	array_for_each(party, &parties) {
		party->line.depth = depth;
		party->line.last = party == array_last(&parties);
		print_line(graph, &party->line);
		if (depth < graph->settings.callers)
			print_callers(graph, party->climbers, climb(graph, party), depth + 1);
	}
	array_free(&parties);
}

static void print_inverted(struct graph *graph)
{
	size_t count = graph->tree.nodes.count - 1;
	struct climber *climbers = xcalloc(count, sizeof(*climbers));

	for (uint32_t i = 1; i <= count; i++)
		climbers[i - 1] = (struct climber){ i, i, graph->tree.nodes.items[i].function };
	print_callers(graph, climbers, count, 0);
	free(climbers);
}

extern const struct command cmd_graph;

static int run(int argc, char **argv)
{
	struct graph graph = { .settings.callers = DEFAULT_CALLERS };
	struct graph_settings *settings = &graph.settings;
	int failed;

	argc = command_parse(&cmd_graph, settings, argc, argv);
	if (settings->callers > MOST_CALLERS)
		die_usage("--callers can be %d at most", MOST_CALLERS);
	graph.trace = reader_open(argc, argv, &settings->filter);
	graph.out = reader_output(argv, settings->output);
	failed = calltree_read(&graph.tree, graph.trace, &settings->filter, settings->paths);
	if (!failed && graph.tree.nodes.count > 1) {
		print_heading(&graph);
		if (settings->inverted)
			print_inverted(&graph);
		else
			print_tree(&graph);
	}
	calltree_free(&graph.tree);
	array_free(&graph.continues);
	return reader_finish(graph.trace, graph.out, failed);
}

static const struct option_spec options[] = {
	READER_OUTPUT_OPTION(struct graph_settings),
	{ 'i', "inverted", NULL, "split each function's self time among its callers",
	  OPTION_FLAG(struct graph_settings, inverted) },
	{ 0, "callers", "N", "levels of callers in the inverted tree (default: 8)",
	  OPTION_COUNT(struct graph_settings, callers) },
	{ 0, "min-percent", "PERCENT", "leave out branches with less of the time than this",
	  OPTION_PERCENT(struct graph_settings, min_percent) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Options", options, 0 },
	{ NULL, calltree_options, offsetof(struct graph_settings, paths) },
	TRACE_FILTER_GROUP(struct graph_settings, filter),
	{ 0 },
};

static const struct command_example examples[] = {
	{ "latent graph --min-percent 1", "the branches that matter" },
	{ "latent graph -F parse", "everything under parse, wherever it was called from" },
	{ "latent graph --inverted --callers 2",
	  "the busiest functions, and for whom they worked" },
	{ 0 },
};

const struct command cmd_graph = {
	.name = "graph",
	.section = COMMAND_READ,
	.summary = "print the merged call tree with counts and times",
	.usage = "[OPTION...] [FILE]",
	.description =
		"Merges the calls of a trace (default: trace.latent) that have the same callers, over all threads, and prints the tree with its heaviest branches first.",
	.groups = groups,
	.examples = examples,
	.run = run,
};
