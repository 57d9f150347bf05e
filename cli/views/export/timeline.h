/*
 * A trace as timeline viewers think of it: tracks, and on each track slices that nest.
 *
 * A thread has a track for its own stack and one for its time off the CPU. Every coroutine and
 * signal stack has another, since its calls do not nest with the thread's.
 */
#ifndef CLI_VIEWS_EXPORT_TIMELINE_H
#define CLI_VIEWS_EXPORT_TIMELINE_H

#include "cli/views/export/export.h"

struct timeline_track {
	uint64_t id;                       /* from 1; processes draw on the same numbers */
	uint64_t parent;                   /* the id of the thread's track or of the process */
	const struct trace_thread *thread; /* the first to run on it */
	bool own;                          /* it is the thread itself */
};

enum timeline_phase {
	TIMELINE_BEGIN,
	TIMELINE_END,
	TIMELINE_INSTANT,
};

struct timeline_point {
	enum timeline_phase phase;
	const struct timeline_track *track;
	uint64_t ns;                           /* since the trace began */
	const struct trace_function *function; /* NULL for anything but a call */
	const char *name;                      /* NULL at the end of a slice */
	const char *category;                  /* NULL for a timed call */
	size_t count;
	const struct trace_value *values; /* all have names, and strings among them have text */
};

struct timeline_format {
	void (*process)(void *context, uint64_t id, const struct trace_process *process);
	void (*track)(void *context, const struct timeline_track *track, const char *name);
	void (*point)(void *context, const struct timeline_point *point);
	uint64_t most_slices; /* more than this earns a warning */
};

int timeline_write(struct export_job *job, const struct timeline_format *format, void *context);

#endif
