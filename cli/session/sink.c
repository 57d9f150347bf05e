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
	/* A counter takes the short calls that threads have not folded as they come. */
	if (settings->viewer && settings->viewer->counter)
		source.nest = (struct nest_options){ .counter = settings->viewer->counter };
	if (pipeline_open(&sink->pipeline, &source))
		die("out of memory");
	shards_init(&sink->shards, &sink->pipeline, settings->viewer ? 1 : settings->workers);
	trace_writer_run(sink->pipeline.writer, &(struct trace_run){ .command = settings->command,
	                                                             .options = settings->options,
	                                                             .filters = settings->filters,
	                                                             .min_ns = settings->min_ns });
}

void sink_check_room(struct sink *sink)
{
	uint64_t size = sink->file.bytes.size;

	if (size == sink->checked_size || sink_is_closed(sink))
		return;
	sink->checked_size = size;
	sink->disk_is_low = tracefile_disk_is_low(&sink->file);
	if (sink->disk_is_low)
		pipeline_missing(
			&sink->pipeline,
			"the trace ends early, to leave %s free on its disk\n"
			"The program runs on. Make room, choose another place with -o, or record less with -t.",
			format_size(sink->file.reserve).text);
	else if (sink->settings->max_size && size >= sink->settings->max_size)
		pipeline_missing(&sink->pipeline, "the trace ends early, since it has reached %s",
		                 format_size(sink->settings->max_size).text);
	else
		return;
	sink->pipeline.drain.stopped = true;
}

bool sink_is_closed(const struct sink *sink)
{
	return sink->file.failed || sink->pipeline.drain.stopped;
}

void sink_check(struct sink *sink)
{
	if (sink->pipeline.events)
		tracefile_commit(&sink->file);
	tracefile_check(&sink->file, trace_writer_error(sink->pipeline.writer));
	sink_check_room(sink);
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
	if (sink->shards.events)
		print_notice("%zu workers shared %s of the events", sink->shards.count,
		             format_count(sink->shards.events).text);
}

bool sink_finish(struct sink *sink, const struct ending *ending)
{
	/* Calls that ran throughout are worth keeping too. */
	bool recorded = sink->pipeline.events ||
	                (sink->pipeline.threads && sink->pipeline.options.catalog->wanted);

	/* So is the finding that nobody waited. */
	recorded |= sink->settings->locks &&
	            (sink->settings->pid || sink->pipeline.options.map->header->status.processes);
	/* After a failure the recorder stopped answering, which would pass for other faults. */
	if (!sink->file.failed)
		tell_missing(sink, ending);
	shards_stop(&sink->shards);
	tracefile_check(&sink->file, pipeline_close(&sink->pipeline, ending->run));
	if (sink->settings->verbose && !sink->quiet)
		tell_sizes(sink);
	return tracefile_close(&sink->file, recorded) && !sink->disk_is_low;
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
