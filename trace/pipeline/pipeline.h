/*
 * The one way from events to calls:
 *
 *	source (a live arena, a copy of one, or one out of a core dump) -> nester -> sink
 *
 * The source knows the threads, and the catalog the code. The pipeline defines each in the trace
 * when an event first needs it, and notes there what the arena says is missing.
 */
#ifndef TRACE_PIPELINE_PIPELINE_H
#define TRACE_PIPELINE_PIPELINE_H

#include "trace/drain/drain.h"
#include "trace/pipeline/catalog.h"
#include "trace/write/table.h"

/* A call that had begun before the recording. */
struct running_call {
	uint32_t function;
	uint64_t sp;
};

/* A time that a thread spent off the CPU. */
struct off_cpu_time {
	uint64_t start_ns, end_ns;
	bool preempted;
};

/* A wait for a lock that had begun before the recording. */
struct early_wait {
	struct lock_event event; /* its address is 0 if there is none */
	uint64_t end_ns;         /* when it was first seen to be over, or 0 */
};

/* A thread, as its source knows it. */
struct source_thread {
	struct drain_ring ring; /* without a slot if all that it has is running calls */
	uint32_t id;            /* in the trace, once it is defined */
	uint32_t process;       /* likewise, but chosen by the source */
	uint32_t tid, pid, parent_pid;
	bool is_foreign; /* its process counts ids in another namespace */
	char name[16], program[16];
	char *command;                /* or NULL */
	uint64_t seen_ns;             /* when it was last known to be alive */
	struct running_call *running; /* at @running_ns, outermost first */
	size_t running_count;
	uint64_t running_ns;
	struct early_wait early_wait; /* likewise */
	uint64_t leaving_ns; /* unless 0, its recording was stopped at some time after this */
	/* The rest is only for a copy. */
	const struct open_calls *open; /* inside those, and at the same time; or NULL */
	struct off_cpu_time *absences;
	size_t absence_count;
	uint64_t absences_ns; /* earlier ones have been let go */
};

/* An arena that nothing writes to any more. */
struct arena_copy {
	struct session_map map; /* from flight_copy() */
	struct nest_clock clock;
	uint64_t end_ticks; /* later events do not count */
	struct source_thread *threads;
	size_t thread_count;
	bool off_cpu;       /* was recorded */
	uint64_t unsure_ns; /* some of that may be missing, up to here */
};

struct pipeline_options {
	const struct session_map *map;
	struct catalog *catalog;
	const struct trace_sink *sink;
	struct nest_options nest; /* only its filters and its counter */
	/* The rest is optional. */
	void (*warn)(const char *text); /* of what the trace lacks; further lines are advice */
	void *context;
	void (*feeding)(void *context, struct source_thread *thread, uint64_t first_ns);
	void (*freed)(void *context, uint32_t blocks); /* these three as in struct drain */
	void (*share)(void *context, struct drain_ring **rings, size_t count);
};

struct pipeline {
	struct pipeline_options options;
	struct trace_writer *writer;
	struct nest *nest;
	struct drain drain;
	uint32_t threads; /* that have been defined */
	uint64_t events;
	uint64_t lost; /* by the threads that have ended */
	uint64_t end_ns;
	uint64_t absent_since_ns;   /* the earliest that a copy's threads are followed from */
	uint32_t short_of_absences; /* how many of them have events from before their absences */
	int error;
	struct trace_table processes, files, functions; /* a byte for each id */
	struct trace_table call_sites;                  /* a position for each edge */
	struct trace_table free_ids;                    /* of ended threads */
	size_t free_id_count;
	size_t tracepoints, notes; /* of the catalog's, so far */
	uint32_t foreign_pid;      /* of the thread in hand, if it is foreign */
	bool has_locks;            /* their tracepoints are defined */
};

/* A counter may run for ever, so it is told nothing that would pile up. */
static inline bool pipeline_is_endless(const struct pipeline *pipeline)
{
	return pipeline->options.nest.counter;
}

/* Starts a trace with what the catalog knows of the run. Returns 0 or -ENOMEM. */
int pipeline_open(struct pipeline *pipeline, const struct pipeline_options *options);

/* As drain_round(), for rings of source_threads. */
uint64_t pipeline_drain(struct pipeline *pipeline, struct drain_ring **rings, size_t count,
                        const struct nest_clock *clock, uint64_t now);

/* For a thread that needs an id before its first event. False if there is none left. */
bool pipeline_define_thread(struct pipeline *pipeline, struct source_thread *thread);

/* As trace_writer_off_cpu(), for either sink. */
bool pipeline_off_cpu(struct pipeline *pipeline, const struct source_thread *thread,
                      struct off_cpu_time time);

/* Its name has changed. */
void pipeline_rename_thread(struct pipeline *pipeline, const struct source_thread *thread);

/* The thread will write no more. Its slot is given back. */
void pipeline_end_thread(struct pipeline *pipeline, struct source_thread *thread);

/* Ends the calls that are open, and adds the source lines. */
void pipeline_end(struct pipeline *pipeline, uint64_t end_ns);

/* All three steps at once for @copy, whose map the options name. It uses the copy up. */
void pipeline_drain_copy(struct pipeline *pipeline, struct arena_copy *copy);

/* Adds how the @run ended, and closes the trace. Returns 0 or the writer's error. */
int pipeline_close(struct pipeline *pipeline, struct trace_run run);

/* What @slot says of its thread. */
struct source_thread source_thread_of(struct session_thread *slot);

/* Gives @copy a thread for each slot, for the caller to free(). Returns 0 or -ENOMEM. */
int arena_copy_list_threads(struct arena_copy *copy);

/* missing.c */

/* The first line of the text goes into the trace, and all of it to the warner. */
void pipeline_missing(struct pipeline *pipeline, const char *format, ...) PRINTF_LIKE(2, 3);
/* Notes how many of @what a flight recorder has let go of, if any. */
void pipeline_overwritten(struct pipeline *pipeline, const char *what, uint64_t count);
/* Tells what the arena and the catalog know to be missing. After pipeline_end(). */
void pipeline_tell_missing(struct pipeline *pipeline);

#endif
