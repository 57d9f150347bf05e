/* latent export: a trace in another tool's format. */
#include "cli/views/export/export.h"

#include "cli/analysis/calltree.h"
#include "cli/analysis/reader.h"
#include "cli/base/command.h"

#define UNCHOSEN (-1)

struct export_settings {
	int format;
	const char *output;
	struct export_job job;
};

static const char *const format_names[] = { "perfetto", "chrome", "jsonl", "csv",
	                                    "folded",   "pprof",  NULL };

/* In the order of their names. */
static const struct format_traits {
	int (*write)(struct export_job *job);
	bool binary;
	const char *suffixes[2];
} formats[] = {
	{ export_perfetto, true, { ".pftrace", ".perfetto-trace" } },
	{ export_chrome, false, { ".json" } },
	{ export_jsonl, false, { ".jsonl", ".ndjson" } },
	{ export_csv, false, { ".csv" } },
	{ export_folded, false, { ".folded" } },
	{ export_pprof, true, { ".pb.gz", ".pprof" } },
};

static const char *const weight_names[] = {
	[EXPORT_WEIGHT_TIME] = "time",
	[EXPORT_WEIGHT_CALLS] = "calls",
	[EXPORT_WEIGHT_OFF_CPU] = "off-cpu",
	[EXPORT_WEIGHT_OVERHEAD] = "overhead",
	NULL,
};

static bool ends_with(const char *text, const char *suffix)
{
	return text && suffix && strlen(text) >= strlen(suffix) &&
	       !strcmp(text + strlen(text) - strlen(suffix), suffix);
}

static const struct format_traits *choose_format(const struct export_settings *settings)
{
	if (settings->format != UNCHOSEN)
		return &formats[settings->format];
	for (const struct format_traits *format = formats; format < formats + ARRAY_SIZE(formats);
	     format++)
		if (ends_with(settings->output, format->suffixes[0]) ||
		    ends_with(settings->output, format->suffixes[1]))
			return format;
	die_usage("choose a format: --format perfetto, chrome, jsonl, csv, folded or pprof");
}

extern const struct command cmd_export;

static int run(int argc, char **argv)
{
	struct export_settings settings = { .format = UNCHOSEN };
	struct export_job *job = &settings.job;
	const struct format_traits *format;

	argc = command_parse(&cmd_export, &settings, argc, argv);
	format = choose_format(&settings);
	if (job->weight != EXPORT_WEIGHT_TIME && format->write != export_folded)
		die_usage("--weight is only for --format folded");
	job->trace = reader_open_joined(argc, argv, &job->filter);
	job->out = reader_output(argv, settings.output);
	if (format->binary && job->out->width)
		die_usage("this format is binary and would garble the terminal; add -o trace%s",
		          format->suffixes[0]);
	return reader_finish(job->trace, job->out, format->write(job));
}

static const struct option_spec options[] = {
	{ 0, "format", "FORMAT", "what to write",
	  OPTION_CHOICE(struct export_settings, format, format_names) },
	READER_OUTPUT_OPTION(struct export_settings),
	{ 0, "weight", "WEIGHT", "what folded stacks count (default: time)",
	  OPTION_CHOICE(struct export_settings, job.weight, weight_names) },
	{ 0, "no-values", NULL, "leave out arguments, results and the fields of tracepoints",
	  OPTION_FLAG(struct export_settings, job.no_values) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Options", options, 0 },
	{ NULL, calltree_options, offsetof(struct export_settings, job.paths) },
	TRACE_FILTER_GROUP(struct export_settings, job.filter),
	{ 0 },
};

static const struct command_example examples[] = {
	{ "latent export --format perfetto -t 1us -o prog.pftrace",
	  "a timeline for Perfetto, without the shortest calls" },
	{ "latent export --format folded | flamegraph.pl --countname ns > prog.svg",
	  "a flame graph" },
	{ "latent export -o prog.pb.gz && go tool pprof -top prog.pb.gz", "a profile for pprof" },
	{ "latent export --format jsonl -F serve -D 1 | jq .values",
	  "the values of each call of serve" },
	{ 0 },
};

const struct command cmd_export = {
	.name = "export",
	.section = COMMAND_READ,
	.summary = "convert a trace for Perfetto, Chrome, flame graphs, pprof or scripts",
	.usage = "--format perfetto|chrome|jsonl|csv|folded|pprof [-o OUT] [OPTION...] [FILE...]",
	.description =
		"Converts a trace (default: trace.latent). perfetto and chrome are timelines of every call; folded and pprof hold the merged call tree; jsonl and csv have a row for each call.\n"
		"--format can be left out if OUT ends in .pftrace, .json, .folded, .pb.gz, .jsonl or .csv.",
	.groups = groups,
	.examples = examples,
	.run = run,
};
