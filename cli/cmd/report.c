#include "cli/base/command.h"
#include "cli/report/functions.h"

extern const struct command cmd_report;

struct settings {
	enum sheet_format format;
	struct function_view view;
	struct trace_filter filter;
};

static const char *const formats[] = { "table", "csv", "json", NULL };

static const struct option_spec options[] = {
	{ 0, "format", "FORMAT", "how to write it",
	  OPTION_CHOICE(struct settings, format, formats) },
	{ 's', "sort", "KEY,...",
	  "total (the default), self, calls, min, mean, p50, p90, p99, max, off-cpu or name",
	  OPTION_CUSTOM(struct settings, view.order, function_order_set) },
	{ 'n', "limit", "N", "only the first N rows", OPTION_COUNT(struct settings, view.limit) },
	{ 0, "per-thread", NULL, "a row for each thread and function",
	  OPTION_FLAG(struct settings, view.by_thread) },
	{ 0, "source", NULL, "show each function's file and line",
	  OPTION_FLAG(struct settings, view.source) },
	{ 0 },
};

static int run(int argc, char **argv)
{
	struct settings settings = { 0 };
	struct profile profile = { 0 };
	struct page page = { 0 };
	uint64_t lost = 0;

	argc = command_parse(&cmd_report, &settings, argc, argv);
	for (int i = 0; i < max(argc, 1); i++) {
		struct trace *trace = trace_open(argv[i]);

		if (!trace ||
		    profile_read(&profile, trace, &settings.filter, settings.view.by_thread))
			return EXIT_FAILURE;
		lost += trace->run.lost_events;
		trace_warn(trace);
		trace_close(trace);
	}
	page.format = settings.format;
	page.out = out_paged();
	page_number(&page, "lost_events", lost);
	page_number(&page, "max_depth", profile.max_depth);
	page_part(&page, "functions", NULL);
	functions_write(&page, &profile, &settings.view);
	page_close(&page);
	profile_free(&profile);
	return EXIT_SUCCESS;
}

const struct command cmd_report = {
	.name = "report",
	.section = COMMAND_READ,
	.summary = "calls and times by function",
	.usage = "[OPTION...] [FILE...]",
	.description =
		"Lists each function's calls, its total and self time, and how long single calls took. Several files add up.",
	.groups =
		(const struct option_group[]){
			{ "Options", options, 0 },
			{ "Filters", trace_filter_options, offsetof(struct settings, filter) },
			{ 0 },
		},
	.examples =
		(const struct command_example[]){
			{ "latent report -s self -n 20", "where the time goes" },
			{ 0 },
		},
	.run = run,
};
