/* Where the calls of a recording go: a pipeline, and the trace file at its end. */
#ifndef CLI_SESSION_SINK_H
#define CLI_SESSION_SINK_H

#include "cli/session/arena.h"
#include "cli/session/planner.h"
#include "cli/session/settings.h"
#include "cli/session/shards.h"
#include "cli/session/timebase.h"
#include "cli/session/tracefile.h"

/* What the source knows of how the recording ended. */
struct ending {
	struct trace_run run;
	bool damaged; /* the program has written over the arena */
};

struct ending ending_now(const struct arena *arena, const struct timebase *timebase);

/* Set the first three, and open the file unless the settings have a viewer. */
struct sink {
	const struct record_settings *settings;
	struct planner *planner;
	bool quiet; /* what the trace lacks is said only in the trace */
	struct tracefile file;
	struct pipeline pipeline;
	struct shards shards;
	uint64_t checked_size;
	bool disk_is_low;
};

/* Opens the pipeline. @source has the map, and any callbacks of the source's. */
void sink_start(struct sink *sink, struct pipeline_options source);

/* Stops the drain if the stream has reached its limit, or the disk is nearly full. */
void sink_check_room(struct sink *sink);

/* Gives the file its name once it has events. */
void sink_check(struct sink *sink);

/* Whether it takes no more events. */
bool sink_is_closed(const struct sink *sink);

/* After pipeline_end(): says what the trace lacks, and closes it. False if writing failed. */
bool sink_finish(struct sink *sink, const struct ending *ending);

/* All of the above for a @copy, which it uses up. */
bool sink_write_copy(struct sink *sink, struct arena_copy *copy, const struct ending *ending);

/* For a run that did not start: leaves any older file as it was. */
void sink_cancel(struct sink *sink);

#endif
