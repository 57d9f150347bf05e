/* latent diff: what changed between two traces, or two sets of them. */
#include "cli/analysis/reader.h"
#include "cli/base/command.h"
#include "cli/views/report/changes.h"

#define EXIT_SLOWER 3

static const char *const measure_names[] = { "self", "total", "calls", "median", "p99", NULL };

struct diff_settings {
	const char *output;
	struct changes_view view;
	string_array functions;
	double limit; /* negative: none */
	struct trace_filter filter;
};

struct diff {
	struct diff_settings settings;
	struct comparison comparison;
	ARRAY(struct trace *) traces; /* what they lack is said after the table */
};

static void take_operands(struct diff *diff, int count, char **operands)
{
	int middle = count == SIDES ? 1 : 0;

	while (count != SIDES && middle < count && strcmp(operands[middle], "vs") != 0)
		middle++;
	if (count != SIDES && (!middle || middle >= count - 1))
		die_usage("diff needs two traces: latent diff OLD NEW\n"
		          "For several on a side: latent diff OLD... vs NEW...");
	for (int i = 0; i < count; i++)
		if (count == SIDES || i != middle)
			array_push(&diff->comparison.sides[i < middle ? OLD : NEW].paths,
			           operands[i]);
}

static int read_run(struct diff *diff, enum side side, const char *path)
{
	const struct diff_settings *settings = &diff->settings;
	struct trace *trace = reader_open_path(path, &settings->filter);

	if (!trace)
		return -1;
	array_for_each(pattern, &settings->functions)
		trace_check_pattern(trace, "--function", *pattern);
	array_push(&diff->traces, trace);
	return comparison_read(&diff->comparison, side, trace, &settings->filter,
	                       &settings->functions);
}

/* A check that has nothing to look at must not pass. */
static int status_of(const struct comparison *comparison)
{
	int status = EXIT_FAILURE;

	array_for_each(change, &comparison->changes) {
		if (change->verdict == VERDICT_SLOWER)
			return EXIT_SLOWER;
		if (change->verdict != VERDICT_ONE_SIDE)
			status = EXIT_SUCCESS;
	}
	return status;
}

static int compare_traces(struct diff *diff, char **operands)
{
	struct diff_settings *settings = &diff->settings;
	struct changes_view *view = &settings->view;
	bool judging = settings->limit >= 0, named = settings->functions.count;
	int status;

	for (enum side side = 0; side < SIDES; side++)
		array_for_each(path, &diff->comparison.sides[side].paths)
			if (read_run(diff, side, *path))
				return EXIT_FAILURE;
	comparison_pair(&diff->comparison, view->sort);
	if (judging)
		comparison_judge(&diff->comparison, settings->limit);
	status = judging ? status_of(&diff->comparison) : EXIT_SUCCESS;
	view->percentiles = judging || named;
	view->out = reader_output(operands, settings->output);
	view->out->status = status;
	changes_write(view, &diff->comparison);
	out_close(view->out);
	array_for_each(trace, &diff->traces)
		trace_warn(*trace);
	if (status == EXIT_FAILURE)
		print_error("no %sfunction is on both sides, so --fail-above has nothing to judge",
		            named ? "such " : "");
	else if (judging)
		changes_tell_verdicts(&diff->comparison, settings->limit, named);
	return status;
}

extern const struct command cmd_diff;

static int run(int argc, char **argv)
{
	struct diff diff = { .settings.limit = -1 };
	int status;

	take_operands(&diff, command_parse(&cmd_diff, &diff.settings, argc, argv), argv);
	status = compare_traces(&diff, argv);
	comparison_free(&diff.comparison);
	array_for_each(trace, &diff.traces)
		reader_close(*trace);
	array_free(&diff.traces);
	return status;
}

static const struct option_spec options[] = {
	READER_OUTPUT_OPTION(struct diff_settings),
	{ 0, "format", "FORMAT", "what to write (default: table)",
	  OPTION_CHOICE(struct diff_settings, view.format, sheet_format_names) },
	{ 's', "sort", "KEY", "whose change decides the order (default: self)",
	  OPTION_CHOICE(struct diff_settings, view.sort, measure_names) },
	{ 'f', "function", "PATTERN", "compare only these functions",
	  OPTION_PATTERNS(struct diff_settings, functions) },
	{ 0, "fail-above", "PERCENT", "exit with 3 if a function's median call is slower by more",
	  OPTION_PERCENT(struct diff_settings, limit) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Options", options, 0 },
	TRACE_FILTER_GROUP(struct diff_settings, filter),
	{ 0 },
};

static const struct command_example examples[] = {
	{ "latent diff before.latent after.latent", "what got slower or faster, largest first" },
	{ "latent diff --sort calls -F parse a.latent b.latent",
	  "what parse calls more or less often" },
	{ "latent diff -f serve --fail-above 10 old*.latent vs new*.latent",
	  "fail a build in which serve got slower" },
	{ 0 },
};

const struct command cmd_diff = {
	.name = "diff",
	.section = COMMAND_READ,
	.summary = "show what changed between two traces",
	.usage = "[OPTION...] OLD NEW\n[OPTION...] OLD... vs NEW...",
	.description =
		"Lists each function's times, calls, median and p99 in NEW, with the change from OLD, the largest change first. Functions are matched by name, so the program may be rebuilt in between.\n"
		"With several traces on a side, each figure is the median of theirs.",
	.groups = groups,
	.examples = examples,
	.run = run,
};
