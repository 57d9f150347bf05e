/*
 * From raw events to well-nested calls.
 *
 * The traced program keeps no shadow stack, so this is where longjmp, signals, coroutines and lost
 * events are made sense of. Calls go to a trace writer, keyed by stack, or to a counter. Events are
 * untrusted.
 */
#ifndef TRACE_NEST_NEST_H
#define TRACE_NEST_NEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/event.h"
#include "abi/fold.h"
#include "abi/lock.h"
#include "trace/format.h"

struct nest;
struct nest_thread;
struct trace_writer;

#define NEST_NO_FUNCTION UINT32_MAX

/* Calls past these limits are counted as lost. */
#define NEST_MAX_DEPTH (1U << 21)  /* on one stack */
#define NEST_MAX_FRAMES (1U << 24) /* room for open calls, on all stacks together */
/* Past this, the coroutine that has been suspended longest is taken for abandoned. */
#define NEST_MAX_SUSPENDED (1U << 18)

/* What is at an edge's return address. Optional: without it, addresses alone decide. */
enum nest_origin {
	NEST_FROM_CALL,
	NEST_FROM_SIGNAL,    /* the signal return trampoline */
	NEST_FROM_NEW_STACK, /* the end of a coroutine, as makecontext leaves it */
};

/* What an edge id stands for. Functions have the same ids in events and in the trace. */
struct nest_edge {
	uint32_t id; /* in the trace, where it has been defined */
	uint32_t function;
	/* The timed function that holds the return address. NEST_NO_FUNCTION if in any doubt. */
	uint32_t caller;
	enum nest_origin origin;
};

/* Function flags. */
enum {
	NEST_ONLY_UNDER = 1,
	NEST_NOT_UNDER = 2,
	NEST_CONDITIONAL =
		8, /* as NEST_ONLY_UNDER, but only for calls that come with EVENT_CHOSEN */
};

/* Raw and untrusted, laid out as enum trace_payload says. Without @bytes there is none. */
struct nest_payload {
	const uint8_t *bytes;
	size_t size;
};

/* A call that has ended or, with @fold, the folded calls of one path together. */
struct nest_call {
	uint32_t function, thread;
	enum trace_end end;
	bool partial, untimed;
	uint64_t ns;
	uint64_t away_ns; /* of that: in callees, suspended or off the CPU */
	uint64_t cost;    /* of recording, outside its callees; in COST_UNIT */
	const struct trace_fold *fold;
	struct nest_payload arguments, result;
};

/* A sink that only adds calls up. */
struct nest_counter {
	void *context;
	void (*call)(void *context, const struct nest_call *call);
	/* The source tells of each time off the CPU, before it feeds the events that follow. */
	void (*wait)(void *context, uint32_t thread, uint64_t start_ns, uint64_t end_ns);
	/* How long those before @ns took, since this was last asked. */
	uint64_t (*waited)(void *context, uint32_t thread, uint64_t ns);
};

struct nest_options {
	struct trace_writer *writer;
	/* Optional, and without @min_ns. The writer then gets no stacks, and so ignores events. */
	const struct nest_counter *counter;
	void *context;
	/* Asked once for each edge. False if the program never made it. */
	bool (*edge)(void *context, uint32_t id, struct nest_edge *edge);
	/*
	 * Asked once for each function, which is defined in the trace by the time this returns.
	 * Gives the edge that stands for its calls from nowhere in particular, and its NEST_*
	 * flags.
	 */
	bool (*function)(void *context, uint32_t id, struct nest_edge *edge, unsigned *flags);
	/* Optional. Writes an EVENT_LOCK, whose time is in nanoseconds by now. */
	void (*lock)(void *context, uint32_t kind, const struct lock_event *event, uint64_t ns);
	bool only_under;    /* keep just what is under a NEST_ONLY_UNDER function */
	bool not_under;     /* some function may be NEST_NOT_UNDER */
	uint32_t max_depth; /* 0: any */
	uint64_t min_ns;    /* shorter calls are folded */
	uint64_t group_ns;  /* about the most that one group of them covers; at least @min_ns */
};

/* ns = base_ns + (ticks - base_ticks) * scale / 2^32, with a signed 56-bit difference. */
struct nest_clock {
	uint64_t base_ticks;
	uint64_t base_ns;
	uint64_t scale;
	uint32_t reading_cost; /* in COST_UNIT; with 0, no cost is taken out of self time */
};

static inline uint64_t ticks_ns(const struct nest_clock *clock, uint64_t ticks)
{
	const int spare = 64 - EVENT_TIME_BITS;
	int64_t since = (int64_t)((ticks - clock->base_ticks) << spare);

	return clock->base_ns + (uint64_t)((__int128)since * (int64_t)clock->scale >> (32 + spare));
}

static inline uint64_t event_ns(const struct nest_clock *clock, struct event event)
{
	return ticks_ns(clock, event.stamp);
}

struct nest_thread_info {
	uint32_t id;         /* in the trace, where it has been defined */
	uint32_t process;    /* threads with the same value share an address space */
	uint64_t stack_top;  /* an address just above the thread's own stack */
	uint64_t stack_size; /* an upper bound */
	uint32_t fork;       /* the ticket of the EVENT_FORK at which it began, or 0 */
};

struct nest *nest_create(const struct nest_options *options);
/* Ends every thread that is left at @end_ns, and every process. Returns 0 or -ENOMEM. */
int nest_finish(struct nest *nest, uint64_t end_ns);
/* How many calls were lost to the limits on depth. */
uint64_t nest_too_deep(const struct nest *nest);
/* The writer must still be open, unless nest_finish() has been called. */
void nest_destroy(struct nest *nest);

/* NULL, as from nest_create(), if there is no memory. */
struct nest_thread *nest_thread_begin(struct nest *nest, const struct nest_thread_info *info);
/* The thread was still there at @ns: calls that it never finishes last at least until then. */
void nest_thread_seen(struct nest_thread *thread, uint64_t ns);
/* Lets the caller write a hit for the thread. Returns its time: @ns, or the thread's last if later.
 */
uint64_t nest_thread_begin_hit(struct nest_thread *thread, uint64_t ns);
/* The thread is gone, and @thread with it. Stacks that it had borrowed may go on elsewhere. */
void nest_thread_end(struct nest_thread *thread);
/* The address space is gone, and all its threads have been ended. */
void nest_process_end(struct nest *nest, uint32_t process);

/*
 * Declares a call that was already running at @ns, before the thread's first event: outermost
 * first, @sp being the stack pointer at the function's first instruction. No exit is expected. The
 * call is shown as partial, and ends when the thread is next seen outside it.
 */
void nest_thread_running(struct nest_thread *thread, uint32_t function, uint64_t sp, uint64_t ns);

/* Later calls of @function may go unrecorded, so an open one need not be its callees' caller. */
void nest_function_dropped(struct nest *nest, uint32_t function);

/*
 * The roots of the EVENT_FOLDEDs that are fed next lie among @count @nodes, which are untrusted.
 * Their trees have no more than @most nodes together.
 */
void nest_begin_block(struct nest_thread *thread, const struct fold_node *nodes, uint32_t count,
                      uint32_t most);

/* The thread has no more events before @ns. Writes what is known by then to be kept. */
void nest_thread_flush(struct nest_thread *thread, uint64_t ns);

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

/*
 * Shards are nests that stand in for a @whole one, on several threads at once. That is left alone
 * from the first shard's beginning to the last one's end. They are never fed @in_order, and stop
 * short at more events than it would. Each writes to a shard of its writer.
 */
struct nest *nest_create_shard(struct nest *whole, struct trace_writer *writer);
/* Asks for every edge up to @last now, since a shard stops at one that is new. */
void nest_know_edges(struct nest *whole, uint32_t last);
/* False if there is no memory. */
bool nest_shard_begin(struct nest *shard);
/* One at a time, once all have stopped. */
void nest_shard_end(struct nest *shard);
bool nest_thread_fits_shard(const struct nest_thread *thread);
/* To a shard, or back. */
void nest_thread_move(struct nest_thread *thread, struct nest *nest);

#endif
