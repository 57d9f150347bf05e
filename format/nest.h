/*
 * From raw events to well-nested calls.
 *
 * The traced program keeps no shadow stack, so this is where longjmp, signals, coroutines and lost
 * events are made sense of. Calls go to a trace writer, keyed by stack. Events are untrusted.
 */
#ifndef FORMAT_NEST_H
#define FORMAT_NEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/event.h"

struct nest;
struct nest_thread;
struct trace_writer;

#define NEST_NO_FUNCTION UINT32_MAX

/* What an edge id in an event stands for. Functions have the same ids in events and in the trace.
 */
struct nest_edge {
	uint32_t id; /* in the trace, where it has been defined */
	uint32_t function;
	uint32_t caller; /* the recorded function that holds the return address, or NEST_NO_FUNCTION
	                  */
};

/* Function flags for filtering while recording. */
enum {
	NEST_ONLY_UNDER = 1,
	NEST_NOT_UNDER = 2,
};

struct nest_options {
	struct trace_writer *writer;
	void *context;
	/* Asked once for each edge. False if the program never made it. */
	bool (*edge)(void *context, uint32_t id, struct nest_edge *edge);
	/*
	 * Asked once for each function, which is defined in the trace by the time this returns.
	 * Gives the edge that stands for its calls from nowhere in particular, and its NEST_*
	 * flags.
	 */
	bool (*function)(void *context, uint32_t id, struct nest_edge *edge, unsigned *flags);
	bool only_under;    /* keep just what is under a NEST_ONLY_UNDER function */
	uint32_t max_depth; /* 0: any */
	uint64_t min_ns;
};

/* ns = base_ns + (ticks - base_ticks) * scale / 2^32, the difference being signed and 56 bits wide.
 */
struct nest_clock {
	uint64_t base_ticks;
	uint64_t base_ns;
	uint64_t scale;
};

struct nest_thread_info {
	uint32_t id;         /* in the trace, where it has been defined */
	uint32_t process;    /* threads with the same value share an address space */
	uint64_t stack_top;  /* an address just above the thread's own stack */
	uint64_t stack_size; /* an upper bound */
};

struct nest *nest_create(const struct nest_options *options);
/* Ends what is left, suspended stacks too, as unfinished at @end_ns. Returns 0 or -ENOMEM. */
int nest_finish(struct nest *nest, uint64_t end_ns);
void nest_destroy(struct nest *nest);

struct nest_thread *nest_thread_begin(struct nest *nest, const struct nest_thread_info *info);
/* The thread is gone, and @thread with it. Stacks that it had borrowed may go on elsewhere. */
void nest_thread_end(struct nest_thread *thread);
/* The address space is gone, and all its threads have been ended. */
void nest_process_end(struct nest *nest, uint32_t process);

/* @count events are missing at this point of the thread. */
void nest_lose(struct nest_thread *thread, uint64_t count);

/*
 * Consumes a prefix of @events, in which every payload is whole, and returns its length.
 *
 * It stops short at an event that may involve another thread's stacks. The caller then feeds the
 * other threads up to that event's time, and comes back with @in_order set, which vouches for the
 * first event and guarantees that it is consumed.
 */
size_t nest_feed(struct nest_thread *thread, const struct event *events, size_t count,
                 const struct nest_clock *clock, bool in_order);

#endif
