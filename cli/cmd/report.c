#include "cli/analysis/focus.h"
#include "cli/analysis/groups.h"
#include "cli/analysis/reader.h"
#include "cli/analysis/series.h"
#include "cli/analysis/trigger.h"
#include "cli/base/command.h"
#include "cli/base/text.h"
#include "cli/base/units.h"
#include "cli/views/report/contention.h"
#include "cli/views/report/details.h"
#include "cli/views/report/functions.h"

#define SLOWEST_SHOWN 5
#define MOST_SLOWEST 1000000
#define MOST_GROUPS 100000

extern const struct command cmd_report;

struct report_settings {
	enum sheet_format format;
	const char *output;
	struct function_view view;
	string_array functions;
	uint64_t slowest;
	bool explain;
	bool locks;
	const char *by;
	struct trace_filter filter;
};

struct report {
	struct report_settings settings;
	char **paths;
	size_t path_count;
	struct focus focus;
	struct groups groups;
	uint64_t lost_events, resolution_ns;
	bool incomplete;
	char *filters; /* of the first trace that was recorded with any */
};

static const char *set_slowest(const struct option_spec *option, void *field, const char *text)
{
	const uint64_t *count = field;

	if (option_set_count(option, field, text) || !*count || *count > MOST_SLOWEST)
		return "a number from 1 to 1000000";
	return NULL;
}

static const struct option_spec options[] = {
	{ 0, "format", "FORMAT", "how to write it",
	  OPTION_CHOICE(struct report_settings, format, sheet_format_names) },
	{ 'o', "output", "FILE", "where to write it",
	  OPTION_STRING(struct report_settings, output) },
	{ 's', "sort", "KEY,...",
	  "total (the default), self, calls, min, mean, p50, p90, p99, max, off-cpu or name",
	  OPTION_CUSTOM(struct report_settings, view.order, function_order_set) },
	{ 'n', "limit", "N", "only the first N rows, of each thread with --per-thread",
	  OPTION_COUNT(struct report_settings, view.limit) },
	{ 0, "per-thread", NULL, "a row for each thread and function",
	  OPTION_FLAG(struct report_settings, view.by_thread) },
	{ 0, "source", NULL, "show where each function is defined",
	  OPTION_FLAG(struct report_settings, view.source) },
	{ 'f', "function", "PATTERN", "its histogram, callers, callees and slowest calls",
	  OPTION_PATTERNS(struct report_settings, functions) },
	{ 0, "slowest", "N",
	  "the N slowest calls, of the --function or -F functions if there are any",
	  OPTION_CUSTOM(struct report_settings, slowest, set_slowest) },
	{ 0, "by", "VALUE", "a row for each value that the --function's calls were recorded with",
	  OPTION_STRING(struct report_settings, by) },
	{ 0, "locks", NULL, "the locks that were waited for, with their holders and waiters",
	  OPTION_FLAG(struct report_settings, locks) },
	{ 0, "explain", NULL,
	  "compare the --call, or the --function's slowest call (in a snapshot, the one that caused it), with a typical one, and show "
	  "what other threads did meanwhile",
	  OPTION_FLAG(struct report_settings, explain) },
	{ 0 },
};

static void finish_trace(struct report *report, struct trace *trace)
{
	report->lost_events += trace->run.lost_events;
	report->resolution_ns = max(report->resolution_ns, trace->run.resolution_ns);
	report->incomplete |= !trace_is_whole(trace);
	if (!report->filters && *trace->run.filters)
		report->filters = xstrdup(trace->run.filters);
	trace_warn(trace);
}

static int add_file(struct report *report, struct series_file file)
{
	struct report_settings *settings = &report->settings;
	struct trace *trace = reader_open_path(file.path, &settings->filter);
	int result;

	if (!trace)
		return -1;
	settings->filter.counted_ns = file.counted_ns;
	array_for_each(pattern, &settings->functions)
		trace_check_pattern(trace, "--function", *pattern);
	if (settings->by)
		result = groups_read(&report->groups, trace, &settings->filter,
		                     &report->focus.patterns);
	else if (report->focus.slowest.limit)
		result = focus_read(&report->focus, trace, &settings->filter);
	else
		result = profile_read(&report->focus.functions, trace, &settings->filter,
		                      settings->view.by_thread);
	/* It is no surprise if a later snapshot has nothing new. */
	trace->showed_nothing &= !file.counted_ns;
	if (!result)
		finish_trace(report, trace);
	reader_close(trace);
	return result;
}

static int add_files(struct report *report)
{
	struct series_file *files = series_order(report->paths, report->path_count);
	int result = 0;

	for (size_t i = 0; !result && files[i].path; i++)
		result = add_file(report, files[i]);
	free(files);
	return result;
}

static struct page open_page(const struct report *report)
{
	struct page page = {
		.out = reader_output(report->paths, report->settings.output),
		.format = report->settings.format,
	};

	page_number(&page, "lost_events", report->lost_events);
	page_flag(&page, "complete", !report->incomplete);
	page_text(&page, "filters", report->filters ?: "");
	page_number(&page, "resolution_ns", report->resolution_ns);
	return page;
}

/* What to type for the trace that holds @call; empty if nothing is needed. Allocated. */
static char *operand_of(const struct report *report, const struct slow_call *call)
{
	char *words[] = { "-", NULL };

	for (size_t i = 0; i < report->path_count; i++)
		if (!strcmp(report->paths[i], call->path))
			words[0] = report->paths[i];
	if (report->path_count == 1 && !strcmp(words[0], TRACE_DEFAULT_PATH))
		return xstrdup("");
	return shell_line(words);
}

static void write_hint(struct page *page, const struct report *report)
{
	static const char *const readers[] = { "replay", "report --explain" };
	const struct slow_call *call = report->focus.slowest.calls.items;
	char *operand;

	if (page->format != SHEET_TABLE || !report->focus.slowest.calls.count)
		return;
	operand = operand_of(report, call);
	out_style(page->out, STYLE_DIM);
	out_string(page->out, "\nTo see the slowest, and to compare it with a typical call:\n");
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		out_printf(page->out, "  latent %s --call %s%s", readers[i],
		           trace_handle_text(call->handle).text, *operand ? " " : "");
		out_text(page->out, operand);
		out_char(page->out, '\n');
	}
	out_style(page->out, STYLE_PLAIN);
	free(operand);
}

static void write_focus(struct page *page, struct report *report)
{
	struct function_view sites = report->settings.view;

	sites.by_thread = false;
	sites.by_site = true;
	page_part(page, "histogram", "Durations");
	details_histogram(page, &report->focus.functions);
	page_part(page, "callers", "Callers, with the calls that each made");
	functions_write(page, &report->focus.callers, &sites);
	page_part(page, "callees", "Callees");
	functions_write(page, &report->focus.callees, &sites);
}

static void tell_of_folded(const struct focus *focus)
{
	if (focus->folded && focus->slowest.calls.count < focus->slowest.limit)
		print_notice(
			"%s calls were recorded only as counts, so none of them can be picked out\n"
			"To keep each, record with -t 0 and without --count or a budget.",
			format_count(focus->folded).text);
}

static int summarize(struct report *report)
{
	struct focus *focus = &report->focus;
	bool focused = focus->slowest.limit && !focus->slowest_only;
	struct page page;

	if (add_files(report))
		return -1;
	page = open_page(report);
	if (!focus->slowest_only) {
		page_number(&page, "max_depth", focus->functions.max_depth);
		page_part(&page, "functions", NULL);
		functions_write(&page, &focus->functions, &report->settings.view);
	}
	if (focused)
		write_focus(&page, report);
	if (focus->slowest.limit) {
		slowest_sort(&focus->slowest);
		page_part(&page, "slowest", focused ? "Slowest calls" : NULL);
		details_slowest(&page, &focus->slowest, report->path_count > 1);
		write_hint(&page, report);
	}
	page_close(&page);
	if (focus->slowest_only)
		tell_of_folded(focus);
	return 0;
}

static int summarize_groups(struct report *report)
{
	struct function_view view = report->settings.view;
	struct profile profile = { 0 };
	struct page page;
	char *title;

	if (!report->focus.patterns.count)
		die_usage("--by needs --function PATTERN");
	if (report->settings.explain || report->settings.slowest || view.by_thread)
		die_usage("--by does not go with --explain, --slowest or --per-thread");
	if (add_files(report) || !groups_check(&report->groups))
		return -1;
	view.by_value = title = text_printable(report->settings.by);
	groups_to_profile(&report->groups, &profile);
	page = open_page(report);
	page_text(&page, "by", report->settings.by);
	page_part(&page, "groups", NULL);
	functions_write(&page, &profile, &view);
	page_close(&page);
	profile_free(&profile);
	free(title);
	return 0;
}

static void warn_of_other_locks(const struct locks *locks)
{
	uint64_t count = 0;

	array_for_each(lock, &locks->all)
		count += (*lock)->address ? 0 : (*lock)->hold_count;
	if (count)
		print_notice(
			"%s short holds count for (others) and not for their own locks, since their functions took too many different ones",
			format_count(count).text);
}

static int summarize_locks(struct report *report)
{
	struct report_settings *settings = &report->settings;
	struct trace_filter filter = settings->filter;
	struct locks locks = { 0 };
	struct trace *trace;
	int result;

	if (settings->by || settings->slowest || settings->view.by_thread)
		die_usage("--locks does not go with --by, --slowest or --per-thread");
	if (report->path_count > 1)
		die_usage("--locks takes one file");
	filter.only_under = report->focus.patterns;
	trace = reader_open_path(report->paths[0], &filter);
	if (!trace)
		return -1;
	result = locks_read(&locks, trace, &filter);
	if (!result) {
		struct page page;

		finish_trace(report, trace);
		if (!locks.contended)
			print_notice(
				strstr(trace->run.options, "--locks")
					? "no thread waited for a pthread mutex or rwlock\nFor other waits, such as for Rust's locks, use -f FUNCTION --explain."
					: "the trace has no locks; record with --locks");
		warn_of_other_locks(&locks);
		page = open_page(report);
		contention_write(&page, &locks, settings->view.limit);
		page_close(&page);
	}
	locks_free(&locks);
	reader_close(trace);
	return result;
}

static int find_slowest(struct report *report, struct trace *trace, struct trace_handle *handle)
{
	struct focus *focus = &report->focus;

	array_for_each(pattern, &report->settings.functions)
		trace_check_pattern(trace, "--function", *pattern);
	focus->slowest_only = true;
	focus->slowest.limit = 1;
	if (focus_read(focus, trace, &report->settings.filter))
		return -1;
	if (!focus->slowest.calls.count) {
		trace_warn(trace);
		tell_of_folded(focus);
		print_error("%s has no timed call of that function to explain\n"
		            "`latent report` lists those that it has.",
		            trace->path);
		return -1;
	}
	*handle = focus->slowest.calls.items->handle;
	return 0;
}

static int find_call(struct report *report, struct trace *trace, struct trace_handle *handle)
{
	struct trigger trigger;

	if (trigger_find(&trigger, trace, &report->settings.filter))
		return -1;
	*handle = trigger.handle;
	array_for_each(pattern, &report->settings.functions)
		if (trigger.is_whole && trace_function_matches(*pattern, trigger.function))
			return 0;
	return find_slowest(report, trace, handle);
}

static int explain(struct report *report)
{
	struct trace_handle handle = report->settings.filter.call;
	struct explanation explanation = { 0 };
	struct locks locks = { 0 };
	struct trace *trace;
	int result;

	if (report->path_count > 1)
		die_usage("--explain takes one file; --slowest says which has the slowest call");
	if (!handle.stack && !report->focus.patterns.count)
		die_usage("--explain needs --call HANDLE or --function PATTERN");
	trace = reader_open_path(report->paths[0], &report->settings.filter);
	if (!trace)
		return -1;
	result = handle.stack ? 0 : find_call(report, trace, &handle);
	if (!result)
		result = explain_call(&explanation, trace, handle, &report->settings.filter);
	if (!result)
		result = locks_read(&locks, trace, &(struct trace_filter){ .call = handle });
	if (!result) {
		struct page page;

		finish_trace(report, trace);
		page = open_page(report);
		details_explanation(&page, &explanation, &locks, report->settings.view.limit);
		page_close(&page);
	}
	locks_free(&locks);
	explanation_free(&explanation);
	reader_close(trace);
	return result;
}

static int run(int argc, char **argv)
{
	static char *default_paths[] = { TRACE_DEFAULT_PATH, NULL };
	struct report report = { 0 };
	struct report_settings *settings = &report.settings;
	struct focus *focus = &report.focus;
	int result;

	argc = command_parse(&cmd_report, settings, argc, argv);
	report.paths = argc ? argv : default_paths;
	report.path_count = (size_t)max(argc, 1);
	if (settings->filter.call.stack && argc > 1)
		die_usage("--call names a call of one file, but %d files were given", argc);
	focus->patterns =
		settings->functions.count ? settings->functions : settings->filter.only_under;
	focus->by_thread = settings->view.by_thread;
	focus->slowest_only = settings->slowest;
	focus->slowest.limit = settings->slowest ?: settings->functions.count ? SLOWEST_SHOWN : 0;
	report.groups = (struct groups){ .by = settings->by, .limit = MOST_GROUPS };
	result = (settings->locks && !settings->explain ? summarize_locks
	          : settings->by                        ? summarize_groups
	          : settings->explain                   ? explain
	                                                : summarize)(&report);
	groups_free(&report.groups);
	focus_free(focus);
	free(report.filters);
	return result ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct option_group groups[] = {
	{ "Options", options, 0 },
	TRACE_FILTER_GROUP(struct report_settings, filter),
	{ 0 },
};

static const struct command_example examples[] = {
	{ "latent report -s self -n 20", "where the time goes" },
	{ "latent report -f parse", "how long parse takes, who calls it and what it calls" },
	{ "latent report -f handle_request --explain", "why its slowest call was slow" },
	{ "latent report -f serve --by 'r->path'", "calls and percentiles for each recorded path" },
	{ "latent report --locks", "which locks were waited for, and who held them" },
	{ "latent report --format json host*.latent", "many traces added up, for a script" },
	{ 0 },
};

const struct command cmd_report = {
	.name = "report",
	.section = COMMAND_READ,
	.summary = "calls and times by function, and why a call was slow",
	.usage = "[OPTION...] [FILE...]",
	.description = "Lists each function's calls, its total and self time, and how long single "
		       "calls took. Total time counts recursive calls once; self time leaves out "
		       "callees. Several files add up. FILE defaults to " TRACE_DEFAULT_PATH ".",
	.groups = groups,
	.examples = examples,
	.run = run,
};
