/* latent diff: what changed between two traces, or two sets of them. */
#include <dirent.h>

#include "cli/analysis/reader.h"
#include "cli/base/command.h"
#include "cli/views/report/changes.h"

#define EXIT_SLOWER 3
#define SUFFIX ".latent"

static const char *const measure_names[] = { "self", "total", "calls", "median", "p99", NULL };

struct settings {
	const char *output;
	struct changes_view view;
	string_array functions;
	double limit; /* negative: none */
	struct trace_filter filter;
};

struct diff {
	struct settings settings;
	struct comparison comparison;
	ARRAY(char *) paths; /* of both sides, and then NULL */
};

static int is_trace_name(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return suffix && !strcmp(suffix, SUFFIX);
}

static void add_path(struct diff *diff, enum side side, char *path)
{
	array_push(&diff->comparison.sides[side].paths, *array_push(&diff->paths, path));
}

/* A folder stands for the traces in it. */
static void add_operand(struct diff *diff, enum side side, const char *operand)
{
	struct dirent **entries;
	int count =
		strcmp(operand, "-") ? scandir(operand, &entries, is_trace_name, alphasort) : -1;

	if (!count)
		die("the folder %s has no *" SUFFIX " files", operand);
	if (count < 0)
		return add_path(diff, side, xstrdup(operand));
	for (int i = 0; i < count; i++) {
		add_path(diff, side, xasprintf("%s/%s", operand, entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
}

static void take_operands(struct diff *diff, int count, char **operands)
{
	int middle = count == SIDES ? 1 : 0;

	while (count != SIDES && middle < count && strcmp(operands[middle], "vs") != 0)
		middle++;
	if (count != SIDES && (!middle || middle >= count - 1))
		die_usage("diff needs two traces: latent diff OLD NEW\n"
		          "For several on a side, give two folders, or OLD... vs NEW...");
	for (int i = 0; i < count; i++)
		if (count == SIDES || i != middle)
			add_operand(diff, i < middle ? OLD : NEW, operands[i]);
	array_push(&diff->paths, NULL);
}

static int read_run(struct diff *diff, enum side side, const char *path)
{
	const struct settings *settings = &diff->settings;
	struct trace *trace = reader_open_path(path, &settings->filter);
	int failed;

	if (!trace)
		return -1;
	array_for_each(pattern, &settings->functions)
		trace_check_pattern(trace, "--function", *pattern);
	failed = comparison_read(&diff->comparison, side, trace, &settings->filter,
	                         &settings->functions);
	if (!failed)
		trace_warn(trace);
	reader_close(trace);
	return failed;
}

/* A check that has nothing to look at must not pass. */
static int judge(const struct diff *diff)
{
	const struct comparison *comparison = &diff->comparison;
	bool shared = false;

	array_for_each(change, &comparison->changes)
		shared |= change->verdict != VERDICT_ONE_SIDE;
	if (!shared) {
		print_error("no %sfunction is on both sides, so --fail-above has nothing to judge",
		            diff->settings.functions.count ? "such " : "");
		return EXIT_FAILURE;
	}
	return changes_tell_verdicts(comparison, diff->settings.limit,
	                             diff->settings.functions.count)
	               ? EXIT_SLOWER
	               : EXIT_SUCCESS;
}

static int compare_traces(struct diff *diff)
{
	struct settings *settings = &diff->settings;
	struct changes_view *view = &settings->view;
	bool judging = settings->limit >= 0;
	int status = EXIT_SUCCESS;

	for (enum side side = 0; side < SIDES; side++)
		array_for_each(path, &diff->comparison.sides[side].paths)
			if (read_run(diff, side, *path))
				return EXIT_FAILURE;
	comparison_pair(&diff->comparison, view->sort);
	if (judging) {
		comparison_judge(&diff->comparison, settings->limit);
		status = judge(diff);
	}
	view->percentiles = judging || settings->functions.count;
	view->out = reader_output(diff->paths.items, settings->output);
	view->out->status = status;
	changes_write(view, &diff->comparison);
	out_close(view->out);
	return status;
}

extern const struct command cmd_diff;

static int run(int argc, char **argv)
{
	struct diff diff = { .settings.limit = -1 };
	int status;

	take_operands(&diff, command_parse(&cmd_diff, &diff.settings, argc, argv), argv);
	status = compare_traces(&diff);
	comparison_free(&diff.comparison);
	array_for_each(path, &diff.paths)
		free(*path);
	array_free(&diff.paths);
	return status;
}

static const struct option_spec options[] = {
	READER_OUTPUT_OPTION(struct settings),
	{ 0, "format", "FORMAT", "what to write (default: table)",
	  OPTION_CHOICE(struct settings, view.format, sheet_format_names) },
	{ 's', "sort", "KEY", "whose change decides the order (default: self)",
	  OPTION_CHOICE(struct settings, view.sort, measure_names) },
	{ 'f', "function", "PATTERN", "compare only these functions",
	  OPTION_PATTERNS(struct settings, functions) },
	{ 0, "fail-above", "PERCENT", "exit with 3 if a function's median call is slower by more",
	  OPTION_PERCENT(struct settings, limit) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Options", options, 0 },
	TRACE_FILTER_GROUP(struct settings, filter),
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
		"A folder stands for the traces in it. With several on a side, each figure is the median of theirs.",
	.groups = groups,
	.examples = examples,
	.run = run,
};
