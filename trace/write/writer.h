/*
 * Writes a trace file, for the command and for the runtime alike.
 *
 * One thread uses a writer at a time. No function fails: the first error is remembered, nothing is
 * written after it, and the file is readable up to there. Strings are copied at once. Define a
 * thing before an event uses it; ids are the caller's, up to TRACE_MAX_ID, and may be sparse.
 */
#ifndef TRACE_WRITE_WRITER_H
#define TRACE_WRITE_WRITER_H

#include "common/macros.h"
#include "trace/layout/cost.h"
#include "trace/layout/layout.h"

struct trace_sink {
	void *context;
	/* Writes all of @data. Returns 0 or a negative errno. */
	int (*write)(void *context, const void *data, size_t size);
	/*
	 * Optional. Makes one zstd frame and returns its size, or 0 if it does not fit in @room.
	 * Data that is @noisy has few repeats worth looking for.
	 */
	size_t (*compress)(void *context, void *out, size_t room, const void *data, size_t size,
	                   bool noisy);
	/* Only for a shard, in place of write(). Takes a chunk, whose body follows its header. */
	void (*append)(void *context, struct trace_chunk_header *chunk);
	/* In place of write(), for a writer that gets only definitions. It takes them as they are.
	 */
	void (*define)(void *context, enum trace_record type, const void *definition);
};

struct trace_writer_stack;

struct trace_writer_frame {
	uint64_t start_ns;
	uint32_t edge; /* edge << TRACE_FRAME_FLAG_BITS | TRACE_FRAME_* */
	uint32_t thread;
};

/* The part of a writer that burst.h needs. All of it is private. */
struct trace_writer {
	uint8_t *ops;
	uint8_t *ops_limit; /* pulled back to send the next event down the slow path */
	uint8_t *times;
	uint64_t now;
	struct trace_writer_frame *top, *bottom, *ceiling;
	uint32_t thread;
};

/* NULL if there is no memory. */
struct trace_writer *trace_writer_create(const struct trace_sink *sink);
/* Writes what is buffered, as on a timer. Returns the writer's error. */
int trace_writer_flush(struct trace_writer *writer);
/* Ends open calls as unfinished, writes the index and frees the writer. Returns its error. */
int trace_writer_close(struct trace_writer *writer);
/* 0, or the first negative errno. */
int trace_writer_error(const struct trace_writer *writer);
/* Whether no event has been written yet. */
bool trace_writer_is_empty(const struct trace_writer *writer);

/*
 * Shards are writers that encode events for another, on several threads at once. Each has other
 * stacks, begins and ends none, and defines nothing. From the writer's pause to the end of the last
 * shard, the writer takes only notes and the shards' chunks, one at a time.
 */

/* Ends the chunk and leaves the current stack. A shard needs this too before its end. */
void trace_writer_pause(struct trace_writer *writer);
void trace_shard_begin(struct trace_writer *shard, struct trace_writer *writer);
void trace_writer_append(struct trace_writer *writer, struct trace_chunk_header *chunk);
/* Once all shards have paused. */
void trace_shard_end(struct trace_writer *shard);

/* Definitions */

void trace_writer_run(struct trace_writer *writer, const struct trace_run *run);
void trace_writer_module(struct trace_writer *writer, const struct trace_module_def *module);
void trace_writer_function(struct trace_writer *writer, const struct trace_function_def *function);
void trace_writer_process(struct trace_writer *writer, const struct trace_process_def *process);
void trace_writer_thread(struct trace_writer *writer, const struct trace_thread_def *thread);
void trace_writer_tracepoint(struct trace_writer *writer, const struct trace_tracepoint_def *point);
void trace_writer_field(struct trace_writer *writer, const struct trace_field_def *field);
void trace_writer_enumerator(struct trace_writer *writer, const struct trace_enumerator_def *name);
void trace_writer_note(struct trace_writer *writer, const struct trace_note_def *note);
/*
 * Returns a new edge's id.
 * They count up from 0, and early ones take less room. @file may be NULL.
 */
uint32_t trace_writer_edge(struct trace_writer *writer, uint32_t function, const char *file,
                           uint32_t line);
/* Gives an edge its call site later. */
void trace_writer_call_site(struct trace_writer *writer, uint32_t edge, const char *file,
                            uint32_t line);

/* Stacks. NULL, which is what a failed writer gives, is accepted everywhere. */

struct trace_writer_stack *trace_writer_stack_begin(struct trace_writer *writer,
                                                    enum trace_stack_kind kind);
/* Frees @stack. Calls still open on it end as unfinished, at the time of its latest event. */
void trace_writer_stack_end(struct trace_writer *writer, struct trace_writer_stack *stack);
/* @stack, which has no call open, only went on with the calls of @below. */
void trace_writer_segment(struct trace_writer *writer, const struct trace_writer_stack *stack,
                          const struct trace_writer_stack *below);
/* The events that follow are on @stack, run by @thread. Cheap if that is so already. */
void trace_writer_switch(struct trace_writer *writer, struct trace_writer_stack *stack,
                         uint32_t thread);

/*
 * Events on the current stack. Stacks may be written in any order. On one stack, a time earlier
 * than the one before is taken to be the same. An exit with no call open is ignored.
 */

void trace_writer_enter(struct trace_writer *writer, uint32_t edge, uint64_t ns);
/* The innermost call returns. */
void trace_writer_exit(struct trace_writer *writer, uint64_t ns);
/* The innermost call ends in any way. */
void trace_writer_leave(struct trace_writer *writer, enum trace_end how, uint64_t ns);
/* An entry by a tail call. It has its own exit, as its caller does. */
void trace_writer_tail(struct trace_writer *writer, uint32_t edge, uint64_t ns);
/* An entry that no exit will follow. */
void trace_writer_untimed(struct trace_writer *writer, uint32_t edge, uint64_t ns);
/* Opens a call that was already running at @ns. Outermost first. */
void trace_writer_partial(struct trace_writer *writer, uint32_t edge, uint64_t ns);
/*
 * With no call open: a call that was never entered ends. Readers show it as a partial call around
 * everything since the stack's first event, or since the last loss that found the stack empty.
 */
void trace_writer_outer_exit(struct trace_writer *writer, uint32_t edge, enum trace_end how,
                             uint64_t ns);
/* The stack was parked in between, which is no call's own time. Given as it resumes. */
void trace_writer_suspended(struct trace_writer *writer, uint64_t from_ns, uint64_t to_ns);
/* @count events are missing here. First leave, as TRACE_END_LOST, the calls now in doubt. */
void trace_writer_lost(struct trace_writer *writer, uint64_t count, uint64_t ns);
void trace_writer_mark(struct trace_writer *writer, const char *text, size_t size, uint64_t ns);

/*
 * A group of folded calls, under the innermost call: its paths depth first, each with up to 512
 * buckets, and then the time that it covers. Nothing else may be written in between.
 */
void trace_writer_fold(struct trace_writer *writer, uint32_t edge, const struct trace_fold *fold);
void trace_writer_group(struct trace_writer *writer, uint64_t start_ns, uint64_t end_ns,
                        uint64_t parked_ns);

/* What each entry and exit costs the program from now on, on any stack. */
void trace_writer_event_cost(struct trace_writer *writer, struct event_cost cost);
/* Recording has cost this much besides, in COST_UNIT, between the stack's last event and its next.
 */
void trace_writer_overhead(struct trace_writer *writer, uint64_t cost);

/* Payloads are raw and untrusted, laid out as enum trace_payload says. */

void trace_writer_hit(struct trace_writer *writer, uint32_t tracepoint, const void *payload,
                      size_t size, uint64_t ns);
/* Comes just before the entry, tail call or untimed entry that it belongs to. */
void trace_writer_arguments(struct trace_writer *writer, uint32_t function, const void *payload,
                            size_t size);
/* Comes just before the exit that it belongs to. */
void trace_writer_result(struct trace_writer *writer, uint32_t function, const void *payload,
                         size_t size);

/*
 * @thread was off the CPU. Give a thread's intervals in order, whatever the current stack. Each is
 * held back until the thread's events pass it, and so lands in the call that waited: read the
 * rings' heads, then the context switches, then the events. One that comes later counts for its
 * thread alone. So do those held back, once they are too many; then this returns false.
 */
bool trace_writer_off_cpu(struct trace_writer *writer, uint32_t thread, uint64_t start_ns,
                          uint64_t end_ns, bool preempted);

#endif
