#include "cli/session/sink.h"

#include "cli/base/units.h"
#include "cli/session/summary.h"

struct ending ending_now(const struct arena *arena, const struct timebase *timebase)
{
	return (struct ending){ .run.resolution_ns = timebase_resolution(timebase),
		                .damaged = !arena_is_intact(arena) };
}

static void warn(const char *text)
{
	print_warning("%s", text);
}

void sink_start(struct sink *sink, struct pipeline_options source)
{
	const struct record_settings *settings = sink->settings;

	source.catalog = &sink->planner->catalog;
	source.sink = settings->viewer ? settings->viewer->sink : &sink->file.bytes.sink;
	source.warn = sink->quiet ? NULL : warn;
	source.nest = (struct nest_options){
		.only_under = settings->selection.only_under.patterns.count ||
		              settings->selection.values.conditions.count,
		.not_under = settings->selection.not_under.patterns.count,
		.max_depth = (uint32_t)min(settings->max_depth, (uint64_t)UINT32_MAX),
		.min_ns = settings->min_ns,
		.group_ns = settings->group_ns,
	};
	if (pipeline_open(&sink->pipeline, &source))
		die("out of memory");
	trace_writer_run(sink->pipeline.writer, &(struct trace_run){ .command = settings->command,
	                                                             .options = settings->options,
	                                                             .filters = settings->filters,
	                                                             .min_ns = settings->min_ns });
}

bool sink_check(struct sink *sink)
{
	if (sink->pipeline.events)
		tracefile_commit(&sink->file);
	return tracefile_check(&sink->file, trace_writer_error(sink->pipeline.writer));
}

static void tell_missing(struct sink *sink, const struct ending *ending)
{
	if (ending->damaged)
		pipeline_missing(
			&sink->pipeline,
			"the program wrote over the memory that it shares with the recorder: the trace ends there, and its last calls may be wrong\nLook for a stray pointer, as with -fsanitize=address.");
	else
		summarise(&sink->pipeline, sink->planner, sink->settings);
}

static void tell_sizes(const struct sink *sink)
{
	const struct pipeline *pipeline = &sink->pipeline;
	const struct session_status *status = &pipeline->options.map->header->status;

	print_notice(
		"patched %s sites in %s with %s core syncs; wrote %s events of %s threads in %s",
		format_count(status->patched).text, format_time(status->patch_ns).text,
		format_count(status->syncs).text, format_count(pipeline->events).text,
		format_count(pipeline->threads).text, format_size(sink->file.bytes.size).text);
}

bool sink_finish(struct sink *sink, const struct ending *ending)
{
	/* Calls that ran throughout are worth keeping too. */
	bool recorded = sink->pipeline.events ||
	                (sink->pipeline.threads && sink->pipeline.options.catalog->wanted);

	/* After a failure the recorder stopped answering, which would pass for other faults. */
	if (!sink->file.failed)
		tell_missing(sink, ending);
	tracefile_check(&sink->file, pipeline_close(&sink->pipeline, ending->run));
	if (sink->settings->verbose && !sink->quiet)
		tell_sizes(sink);
	return tracefile_close(&sink->file, recorded);
}

bool sink_write_copy(struct sink *sink, struct arena_copy *copy, const struct ending *ending)
{
	sink_start(sink, (struct pipeline_options){ .map = &copy->map });
	pipeline_drain_copy(&sink->pipeline, copy);
	return sink_finish(sink, ending);
}

void sink_cancel(struct sink *sink)
{
	if (sink->pipeline.writer)
		pipeline_close(&sink->pipeline, (struct trace_run){ 0 });
	tracefile_discard(&sink->file);
}
