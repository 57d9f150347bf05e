/* latent view: one page that shows a trace in a browser. */
#include "cli/views/html/view.h"

#include "cli/analysis/calltree.h"
#include "cli/analysis/reader.h"
#include "cli/base/command.h"

struct view_settings {
	const char *output;
	struct view_job job;
};

/* runs/slow.latent becomes slow.html, in the working folder. */
static char *default_output(const char *input)
{
	const char *name = basename(strcmp(input, "-") ? input : TRACE_DEFAULT_PATH);
	const char *suffix = strrchr(name, '.');

	if (!suffix || strcmp(suffix, ".latent") != 0)
		suffix = strchr(name, 0);
	return xasprintf("%.*s.html", (int)(suffix - name), name);
}

extern const struct command cmd_view;

static int run(int argc, char **argv)
{
	struct view_settings settings = { 0 };
	struct view_job *job = &settings.job;
	char *output;
	int status;

	argc = command_parse(&cmd_view, &settings, argc, argv);
	job->trace = reader_open_joined(argc, argv, &job->filter);
	job->operands = argc ? argv : (char *[]){ TRACE_DEFAULT_PATH, NULL };
	output = settings.output ? xstrdup(settings.output) : default_output(job->operands[0]);
	job->out = reader_output(argv, output);
	status = reader_finish(job->trace, job->out, view_write_page(job));
	if (!status && !settings.output)
		print_notice("wrote %s; open it in a browser", output);
	free(output);
	return status;
}

static const struct option_spec options[] = {
	{ 'o', "output", "FILE", "where to write (default: the trace's name with .html)",
	  OPTION_STRING(struct view_settings, output) },
	{ 0, "no-values", NULL, "leave out arguments, return values and the values of tracepoints",
	  OPTION_FLAG(struct view_settings, job.no_values) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Options", options, 0 },
	{ NULL, calltree_options, offsetof(struct view_settings, job.paths) },
	TRACE_FILTER_GROUP(struct view_settings, job.filter),
	{ 0 },
};

static const struct command_example examples[] = {
	{ "latent view && xdg-open trace.html", "look at the latest trace" },
	{ "latent view trace.1.latent", "the call that caused a snapshot, in trace.1.html" },
	{ "latent view -F serve -o serve.html", "a page about serve and what it calls" },
	{ 0 },
};

const struct command cmd_view = {
	.name = "view",
	.section = COMMAND_READ,
	.summary = "write an HTML page with a timeline and a flame graph",
	.usage = "[-o OUT.html] [OPTION...] [FILE...]",
	.description =
		"Writes one page about a trace (default: trace.latent) with a timeline of its calls, a flame graph, a table of functions, and each one's histogram, callers and callees. A snapshot, or --call, opens on its call and explains it.\n"
		"The page needs no network and stays under 10 MB. If the calls need more, it keeps the slowest whole and folds the shortest.",
	.groups = groups,
	.examples = examples,
	.run = run,
};
