#include <time.h>

#include "cli/analysis/reader.h"
#include "cli/base/command.h"
#include "cli/base/units.h"
#include "cli/views/report/sheet.h"

#define LABEL_WIDTH 12

extern const struct command cmd_info;

struct info_settings {
	int json;
	struct trace_filter filter;
};

struct thread_counts {
	uint64_t calls, off_cpu_ns, lost_events;
};

struct call_census {
	struct trace *trace;
	uint64_t calls, folded, unfinished, untimed, partial, functions, marks, coroutines,
		overhead_ns;
	uint32_t max_depth;
	bool *called;                  /* by function */
	struct thread_counts *threads; /* by thread */
	uint64_t *hits;                /* by tracepoint */
	char *text;                    /* of the latest cell */
};

static void on_call(void *context, struct trace_call *call)
{
	struct call_census *census = context;
	bool *called = &census->called[call->function->index];

	census->overhead_ns += call->overhead_ns;
	census->functions += !*called;
	*called = true;
	if (call->flags & TRACE_CALL_UNTIMED || call->end == TRACE_END_TAIL)
		census->untimed++;
	if (!(call->flags & TRACE_CALL_UNTIMED))
		census->max_depth = max(census->max_depth, call->depth + 1);
	if (call->flags & TRACE_CALL_PARTIAL) {
		census->partial++;
		return;
	}
	if (call->flags & TRACE_CALL_FOLDED) {
		census->folded += call->fold->calls;
		census->untimed += call->fold->untimed;
	}
	census->calls += trace_call_count(call);
	census->threads[call->thread->index].calls += trace_call_count(call);
	census->unfinished +=
		call->end >= TRACE_END_UNFINISHED && !(call->flags & TRACE_CALL_CLIPPED);
}

static void on_event(void *context, const struct trace_event *event)
{
	struct call_census *census = context;
	struct thread_counts *thread = &census->threads[event->thread->index];

	census->marks += event->kind == TRACE_EVENT_MARK;
	if (event->kind == TRACE_EVENT_TRACEPOINT)
		census->hits[event->tracepoint->index]++;
	else if (event->kind == TRACE_EVENT_LOST)
		thread->lost_events += event->count;
	else if (event->kind == TRACE_EVENT_OFF_CPU)
		thread->off_cpu_ns += event->end_ns - event->ns;
}

static void on_stack(void *context, struct trace_stack *stack)
{
	((struct call_census *)context)->coroutines += stack->kind == TRACE_STACK_COROUTINE;
}

static char *ending_text(const struct trace_run *run)
{
	const char *colon = *run->reason ? ": " : "";

	switch (run->ending) {
	case TRACE_ENDING_EXIT:
		return xasprintf("exit status %u%s%s", run->status, colon, run->reason);
	case TRACE_ENDING_SIGNAL:
		return xasprintf("signal %u (%s)%s%s", run->status, strsignal((int)run->status),
		                 colon, run->reason);
	case TRACE_ENDING_DETACH:
		return xasprintf("the recorder detached%s%s", colon, run->reason);
	case TRACE_ENDING_SNAPSHOT:
		return xasprintf("a snapshot%s%s", colon, run->reason);
	default:
		return xstrdup(*run->reason ? run->reason : "not known");
	}
}

static char *date_text(uint64_t unix_ns)
{
	time_t seconds = (time_t)(unix_ns / NSEC_PER_SEC);
	char text[64] = "";
	struct tm parts;

	if (unix_ns && localtime_r(&seconds, &parts))
		strftime(text, sizeof(text), "%F %T %z", &parts);
	return xstrdup(text);
}

/* Not every kernel names its CPUs. */
static char *cpu_text(const struct trace_run *run)
{
	if (!run->cpus)
		return xstrdup(run->cpu);
	return xasprintf("%u x %s", run->cpus, *run->cpu ? run->cpu : "unknown model");
}

/* Frees @text. A line with nothing to say is left out. */
static void put_line(struct page *page, const char *label, char *text)
{
	if (*text) {
		out_style(page->out, STYLE_BOLD);
		out_left(page->out, label, LABEL_WIDTH);
		out_style(page->out, STYLE_PLAIN);
		out_text(page->out, text);
		out_char(page->out, '\n');
	}
	page->started = true;
	free(text);
}

static char *count_text(uint64_t count)
{
	return xstrdup(count ? format_count(count).text : "");
}

static void write_lines(struct page *page, const struct call_census *census)
{
	const struct trace *trace = census->trace;
	const struct trace_run *run = &trace->run;

	put_line(page, "Trace",
	         xasprintf("%s, %s, format %u%s%s", trace->path, format_size(trace->size).text,
	                   trace->version, trace->cut ? ", cut short" : "",
	                   trace->damaged_chunks ? ", damaged" : ""));
	put_line(page, "Command", xstrdup(run->command));
	put_line(page, "Recorder", xstrdup(run->recorder));
	put_line(page, "Options", xstrdup(run->options));
	put_line(page, "Filters", xstrdup(run->filters));
	put_line(page, "Started", date_text(run->start_unix_ns));
	put_line(page, "Duration", xstrdup(format_time(trace->last_ns - trace->first_ns).text));
	put_line(page, "Ended with", ending_text(run));
	put_line(page, "Host", xstrdup(run->host));
	put_line(page, "System", xstrdup(run->system));
	put_line(page, "CPU", cpu_text(run));
	if (*run->clock)
		put_line(page, "Clock",
		         xasprintf("%s, resolution %s", run->clock,
		                   format_time(run->resolution_ns).text));
	if (census->overhead_ns)
		put_line(page, "Overhead", xstrdup(format_time(census->overhead_ns).text));
	put_line(page, "Calls", xstrdup(format_count(census->calls).text));
	put_line(page, "Folded", count_text(census->folded));
	put_line(page, "Unfinished", count_text(census->unfinished));
	put_line(page, "Untimed", count_text(census->untimed));
	put_line(page, "Partial", count_text(census->partial));
	put_line(page, "Functions", xstrdup(format_count(census->functions).text));
	put_line(page, "Max depth", xstrdup(format_count(census->max_depth).text));
	put_line(page, "Coroutines", count_text(census->coroutines));
	put_line(page, "Marks", count_text(census->marks));
	put_line(page, "Lost events", xstrdup(format_count(run->lost_events).text));
}

static void write_members(struct page *page, const struct call_census *census)
{
	static const char *const endings[] = { "unknown", "exit", "signal", "detach", "snapshot" };
	const struct trace *trace = census->trace;
	const struct trace_run *run = &trace->run;

	page_number(page, "version", trace->version);
	page_number(page, "size", trace->size);
	page_flag(page, "complete", trace_is_whole(trace));
	page_flag(page, "cut", trace->cut);
	page_number(page, "damaged_chunks", trace->damaged_chunks);
	page_number(page, "lost_events", run->lost_events);
	page_text(page, "command", run->command);
	page_text(page, "recorder", run->recorder);
	page_text(page, "options", run->options);
	page_text(page, "filters", run->filters);
	page_number(page, "start_unix_ns", run->start_unix_ns);
	page_number(page, "first_ns", trace->first_ns);
	page_number(page, "duration_ns", trace->last_ns - trace->first_ns);
	page_text(page, "ending", endings[run->ending < ARRAY_SIZE(endings) ? run->ending : 0]);
	page_number(page, "status", run->status);
	page_text(page, "reason", run->reason);
	page_text(page, "host", run->host);
	page_text(page, "system", run->system);
	page_text(page, "cpu", run->cpu);
	page_number(page, "cpus", run->cpus);
	page_text(page, "clock", run->clock);
	page_number(page, "resolution_ns", run->resolution_ns);
	page_flag(page, "off_cpu", run->off_cpu);
	page_number(page, "overhead_ns", census->overhead_ns);
	page_number(page, "calls", census->calls);
	page_number(page, "folded", census->folded);
	page_number(page, "unfinished", census->unfinished);
	page_number(page, "untimed", census->untimed);
	page_number(page, "partial", census->partial);
	page_number(page, "functions", census->functions);
	page_number(page, "max_depth", census->max_depth);
	page_number(page, "coroutines", census->coroutines);
	page_number(page, "marks", census->marks);
}

static const struct column process_columns[] = {
	{ "pid", "PID", COLUMN_ID },
	{ "parent_pid", "Parent", COLUMN_ID },
	{ "name", "Name", COLUMN_TEXT },
	{ "command", "Command", COLUMN_TEXT },
};

static struct sheet_cell process_cell(void *context, size_t row, size_t column)
{
	const struct trace_process *process =
		((struct call_census *)context)->trace->processes.items[row];
	struct sheet_cell cells[] = {
		{ .number = process->pid },
		{ .number = process->parent_pid, .text = process->parent_pid ? NULL : "" },
		{ .text = process->name },
		{ .text = process->command },
	};

	return cells[column];
}

static const struct column thread_columns[] = {
	{ "pid", "PID", COLUMN_ID },
	{ "tid", "TID", COLUMN_ID },
	{ "calls", "Calls", COLUMN_COUNT },
	{ "off_cpu_ns", "Off CPU", COLUMN_TIME },
	{ "lost_events", "Lost events", COLUMN_COUNT },
	{ "name", "Name", COLUMN_TEXT },
};

static struct sheet_cell thread_cell(void *context, size_t row, size_t column)
{
	const struct call_census *census = context;
	const struct trace_thread *thread = census->trace->threads.items[row];
	const struct thread_counts *counts = &census->threads[row];
	struct sheet_cell cells[] = {
		{ .number = thread->process->pid },
		{ .number = thread->tid },
		{ .number = counts->calls },
		{ .number = counts->off_cpu_ns, .text = counts->off_cpu_ns ? NULL : "" },
		{ .number = counts->lost_events, .text = counts->lost_events ? NULL : "" },
		{ .text = trace_thread_name(thread) },
	};

	return cells[column];
}

static const struct column module_columns[] = {
	{ "build_id", "Build id", COLUMN_TEXT },
	{ "path", "Path", COLUMN_TEXT },
};

static struct sheet_cell module_cell(void *context, size_t row, size_t column)
{
	const struct trace_module *module =
		((struct call_census *)context)->trace->modules.items[row];

	return (struct sheet_cell){ .text = column ? module->path : module->build_id };
}

static const struct column tracepoint_columns[] = {
	{ "hits", "Hits", COLUMN_COUNT },
	{ "provider", "Provider", COLUMN_TEXT },
	{ "name", "Name", COLUMN_TEXT },
};

static struct sheet_cell tracepoint_cell(void *context, size_t row, size_t column)
{
	const struct call_census *census = context;
	const struct trace_tracepoint *point = census->trace->tracepoints.items[row];
	struct sheet_cell cells[] = {
		{ .number = census->hits[row] },
		{ .text = point->provider },
		{ .text = point->name },
	};

	return cells[column];
}

static const struct column note_columns[] = {
	{ "kind", "Kind", COLUMN_TEXT },
	{ "time_ns", NULL, COLUMN_TIME },
	{ "function", NULL, COLUMN_TEXT },
	{ "text", "Note", COLUMN_TEXT },
};

static struct sheet_cell note_cell(void *context, size_t row, size_t column)
{
	static const char *const kinds[] = { "remark",  "missing",  "dropped",
		                             "untimed", "untraced", "overwritten" };
	struct call_census *census = context;
	const struct trace *trace = census->trace;
	const struct trace_note *note = &trace->notes.items[row];
	char *text = trace_note_text(trace, note);
	struct sheet_cell cells[] = {
		{ .text = kinds[note->kind] },
		{ .number = note->ns - min(note->ns, trace->first_ns) },
		{ .text = note->function ? note->function->name : "" },
		{ .text = text },
	};

	free(census->text);
	census->text = text;
	return cells[column];
}

static void write_list(struct page *page, const char *key, const char *heading, struct sheet sheet)
{
	if (!sheet.row_count && page->format == SHEET_TABLE)
		return;
	page_part(page, key, heading);
	page_sheet(page, &sheet);
}

#define LIST(kind, array)                                                                        \
	((struct sheet){ kind##_columns, ARRAY_SIZE(kind##_columns), (array).count, kind##_cell, \
	                 census })

static void write_census(struct call_census *census, enum sheet_format format)
{
	struct page page = { .out = out_paged(), .format = format };
	const struct trace *trace = census->trace;

	(format == SHEET_JSON ? write_members : write_lines)(&page, census);
	write_list(&page, "processes", "Processes", LIST(process, trace->processes));
	write_list(&page, "threads", "Threads", LIST(thread, trace->threads));
	write_list(&page, "modules", "Modules", LIST(module, trace->modules));
	write_list(&page, "tracepoints", "Tracepoints", LIST(tracepoint, trace->tracepoints));
	write_list(&page, "notes", "Notes", LIST(note, trace->notes));
	page_close(&page);
}

static int describe(struct trace *trace, const struct info_settings *settings)
{
	struct call_census census = {
		.trace = trace,
		.called = xcalloc(trace->functions.count, sizeof(*census.called)),
		.threads = xcalloc(trace->threads.count, sizeof(*census.threads)),
		.hits = xcalloc(trace->tracepoints.count, sizeof(*census.hits)),
	};
	struct trace_visitor visitor = {
		.context = &census,
		.leave = on_call,
		.untimed = on_call,
		.folds = true,
		.event = on_event,
		.stack_begin = on_stack,
	};
	int result = trace_read(trace, &settings->filter, &visitor);

	if (!result) {
		trace_warn(trace);
		write_census(&census, settings->json ? SHEET_JSON : SHEET_TABLE);
	}
	free(census.called);
	free(census.threads);
	free(census.hits);
	free(census.text);
	return result;
}

static int run(int argc, char **argv)
{
	struct info_settings settings = { 0 };
	struct trace *trace;
	bool failed;

	argc = command_parse(&cmd_info, &settings, argc, argv);
	trace = reader_open(argc, argv, &settings.filter);
	failed = describe(trace, &settings);
	reader_close(trace);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const char *const formats[] = { "table", "json", NULL };

static const struct option_spec options[] = {
	{ 0, "format", "FORMAT", "how to write it",
	  OPTION_CHOICE(struct info_settings, json, formats) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Options", options, 0 },
	TRACE_FILTER_GROUP(struct info_settings, filter),
	{ 0 },
};

static const struct command_example examples[] = {
	{ "latent info", "describe " TRACE_DEFAULT_PATH },
	{ "latent info --format json out.latent", "the same for a script" },
	{ 0 },
};

const struct command cmd_info = {
	.name = "info",
	.section = COMMAND_READ,
	.summary = "what a trace is of, and what it lacks",
	.usage = "[OPTION...] [FILE]",
	.description =
		"Shows how and where a trace was recorded, its processes, threads, modules and "
		"tracepoints, and what is missing from it. It reads all of the file, and so "
		"also checks it.",
	.groups = groups,
	.examples = examples,
	.run = run,
};
