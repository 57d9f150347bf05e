/*
 * What the parts of the nester share. docs/nesting.md describes the method.
 *
 *	nest.c		threads, processes, and which stack each thread is on
 *	feed.c		what each event does
 *	usual.c		the fast path for most of them
 *	place.c		which stack and which frame an event belongs to
 *	calls.c		opening and closing calls: the filters and the trace writer
 *	count.c		the same calls, for a counter
 *	stack.c		stacks, and the index of those that are suspended
 *	fork.c		the calls that a forked child inherits
 *	fold.c		short calls, as counts
 *	sample.c	what recording costs, by way of meter.c
 *	shard.c		several nests for the threads of one
 */
#ifndef TRACE_NEST_STATE_H
#define TRACE_NEST_STATE_H

#include <sys/queue.h>

#include "abi/session.h"
#include "common/macros.h"
#include "trace/nest/fold_tree.h"
#include "trace/nest/meter.h"
#include "trace/nest/nest.h"
#include "trace/write/burst.h"

#define SP_MASK ((UINT64_C(1) << (64 - EVENT_ID_BITS + EVENT_SP_SHIFT)) - 1)
#define NO_EDGE UINT32_MAX
#define NO_DISTANCE UINT32_MAX /* odd, as no distance is */
#define MAX_PENDING 4
#define MAX_FORKS 1024
/* In less time than this, no coroutine goes to another thread and comes back. */
#define MIGRATION_NS 1000

/* An edge, or a function as called from nowhere in particular. */
struct known_edge {
	/* The parent frame when the edge was last taken: how far above, and in which function. */
	uint32_t distance;
	uint32_t parent;
	uint32_t function; /* NEST_NO_FUNCTION until it has been asked for */
	uint32_t trace_id;
	struct trace_burst_entry entry;
	uint32_t caller;
	uint8_t origin;
	uint8_t flags;  /* the function's */
	bool seen_root; /* it has been the first call on a coroutine's stack */
};

struct edge_table {
	struct known_edge *edges;
	uint32_t size;
};

/* Arguments or a result, waiting to be written. */
struct payload {
	uint32_t kind;
	uint32_t id;
	uint32_t size;
	bool chosen;
	unsigned char bytes[];
};

struct frame {
	uint64_t sp;
	uint32_t edge; /* that the exit will show; NO_EDGE if the entry was not seen */
	uint32_t function;
	/* The rest is kept up only if the nest is filtering. */
	uint64_t start_ns;
	/* These two, while the entry is held back, as it always is for a counter. */
	struct payload *arguments;
	uint64_t overhead;
	uint64_t away_ns; /* as in struct nest_call */
	uint32_t group;   /* the root of its short callees that are not written yet, or 0 */
	uint32_t trace_id;
	uint32_t level : 28; /* depth as the filters count it */
	uint32_t shown : 1;
	uint32_t partial : 1;
	uint32_t tail : 1;
	uint32_t chosen : 1; /* it, or a call around it, has met its condition */
};

struct call {
	const struct known_edge *edge;
	uint32_t id; /* for frame.edge */
	bool partial, tail, chosen;
	uint64_t sp;
	uint64_t ns;
	struct payload *arguments;
};

/*
 * frames[0] is no call: it marks the top of the stack. Addresses fall from there to frames[depth],
 * except that they may rise once, at frames[detour], for a handler on an alternate signal stack.
 *
 * A call and those that it led to by tail calls are a run. They have one address, and one exit.
 */
struct nest_stack {
	struct frame *frames;
	uint32_t depth;
	uint32_t capacity;
	uint32_t detour;  /* stale unless the addresses do rise there */
	uint32_t written; /* frames past this one are held back by the duration filter */
	struct trace_writer_stack *trace;
	uint64_t ns; /* when it was last known to run */
	struct nest_process *process;
	struct nest_thread *owner;  /* whose own stack it is; NULL for a coroutine's */
	struct nest_thread *runner; /* NULL while it is suspended */
	uint32_t last_thread;
	/* While the thread has only gone on from @below to this stack, and from there to @above. */
	struct nest_stack *below, *above;
	uint64_t turn; /* when it was suspended; 0 unless it is in the index */
	TAILQ_ENTRY(nest_stack) by_age;
};

struct nest_process {
	uint32_t id;
	bool migrates; /* a stack has moved between its threads */
	void *index;   /* suspended coroutines, by their innermost frame: a tsearch() tree */
	LIST_HEAD(, nest_thread) threads;
	LIST_ENTRY(nest_process) link;
};

struct nest_thread {
	struct nest *nest;
	struct nest_process *process;
	struct nest_stack *current; /* NULL if another thread has resumed the one it was on */
	struct nest_stack *home;
	uint32_t id;
	uint32_t fork; /* its ticket, until it has inherited */
	uint64_t stack_top;
	uint64_t stack_size;
	uint64_t ns;   /* of its last event */
	uint64_t lost; /* not written yet */
	/* Oldest first. More than one waits only if a signal came between payload and call. */
	struct payload *pending[MAX_PENDING];
	uint32_t pending_count;
	uint32_t pending_age;          /* events since the last was added */
	const struct fold_node *nodes; /* as nest_begin_block() says */
	uint32_t node_count, nodes_left;
	LIST_ENTRY(nest_thread) link;
};

struct nest_usage {
	size_t frames;   /* the sum of all capacities */
	size_t payloads; /* in bytes */
};

struct nest {
	struct nest_options options;
	struct nest *whole; /* if this is a shard */
	bool filtering;
	int error;
	uint64_t ns; /* the latest of any thread */
	struct edge_table edges;
	struct edge_table functions;
	uint64_t version;     /* of those two, not counting what they learn */
	uint32_t known_edges; /* all up to this one have been asked for */
	LIST_HEAD(, nest_process) processes;
	TAILQ_HEAD(, nest_stack) suspended; /* oldest first */
	uint32_t suspended_count;
	uint64_t turns;
	struct nest_usage used, used_before; /* the second, when a shard began */
	uint64_t too_deep;
	uint64_t fed, next_sample; /* in events */
	struct event_cost cost;    /* as the trace has it */
	struct meter meter;
	struct fold_tree folds;
	uint64_t fold_span_ns;
	struct fold_level *path; /* these two are scratch space */
	struct trace_bucket buckets[FOLD_BUCKETS];
	struct fork *forks[MAX_FORKS]; /* the latest, by ticket */
};

/* The program can write to its ring at any time, so each word is read once. */
static inline struct event event_read(const volatile struct event *event)
{
	return (struct event){ .stamp = event->stamp, .what = event->what };
}

/* Whether the first of @count events can have a payload of @size bytes. */
static inline bool payload_fits(uint64_t size, size_t count)
{
	return size <= EVENT_MAX_PAYLOAD && event_payload_slots((size_t)size) < count;
}

static inline struct frame *stack_top(const struct nest_stack *stack)
{
	return &stack->frames[stack->depth];
}

/* Whether @frame is in one run with the frame before it. */
static inline bool continues_run(const struct nest_stack *stack, const struct frame *frame)
{
	return frame[-1].sp == frame->sp && frame > stack->frames + 1;
}

/* Of the run that ends at @top. */
static inline uint32_t run_length(const struct nest_stack *stack, const struct frame *top)
{
	uint32_t length = 1;

	while (continues_run(stack, top--))
		length++;
	return length;
}

/* How many calls end when @top tail-calls @function: one that is in the run starts again there. */
static inline uint32_t run_overlap(const struct nest_stack *stack, const struct frame *top,
                                   uint32_t function)
{
	uint32_t length = 1;

	for (; top->function != function; top--, length++)
		if (!continues_run(stack, top))
			return length >= TRACE_MAX_RUN;
	return length;
}

static inline struct known_edge *table_find(const struct edge_table *table, uint32_t id)
{
	return id < table->size && table->edges[id].function != NEST_NO_FUNCTION ? &table->edges[id]
	                                                                         : NULL;
}

static inline bool edge_expects(const struct known_edge *edge, const struct frame *parent,
                                uint64_t sp)
{
	return parent->sp - sp == edge->distance && parent->function == edge->parent;
}

static inline const struct known_edge *usual_entry(const struct edge_table *edges,
                                                   const struct frame *top, struct event event)
{
	uint32_t id = event_id(event);

	if (likely(id < edges->size && edge_expects(&edges->edges[id], top, event_sp(event))))
		return &edges->edges[id];
	return NULL;
}

/* frames[0] has no edge, so it is never left. */
static inline bool usual_exit(const struct frame *top, struct event event)
{
	return top->sp == event_sp(event) && top->edge == event_id(event);
}

static inline const struct known_edge *usual_tail(const struct nest *nest,
                                                  const struct nest_stack *stack,
                                                  const struct frame *top, struct event event)
{
	if (top->sp != event_sp(event) || top == stack->frames)
		return NULL;
	return table_find(&nest->functions, event_id(event));
}

static inline struct nest_stack *thread_stack(const struct nest_thread *thread)
{
	return thread->current ? thread->current : thread->home;
}

static inline bool thread_owns(const struct nest_thread *thread, uint64_t sp)
{
	return sp < thread->stack_top && thread->stack_top - sp <= thread->stack_size;
}

/* An event after a longer pause has to wait for the other threads. */
static inline uint64_t longest_pause(const struct nest_thread *thread)
{
	return thread->process->migrates && thread->current != thread->home ? MIGRATION_NS
	                                                                    : UINT64_MAX;
}

/* nest.c */

/* NULL if the program never made it. Each is valid until the next of its kind is asked for. */
struct known_edge *nest_edge(struct nest *nest, uint32_t id);
struct known_edge *nest_function(struct nest *nest, uint32_t id);
/*
 * Puts the thread, and the writer, on @stack, or for NULL on a new one whose first call is at @sp.
 * False if there is no room for that.
 */
bool thread_switch(struct nest_thread *thread, struct nest_stack *stack, uint64_t sp);
/* Puts the writer on the thread's stack. */
void thread_follow(const struct nest_thread *thread);
void thread_write_lost(struct nest_thread *thread);

/* calls.c: the writer is on @stack. These take over the payloads, which may be NULL. */

void calls_begin_stack(const struct nest *nest, struct nest_stack *stack);
/* There is room for the frame. */
void calls_enter(struct nest *nest, struct nest_stack *stack, const struct call *call);
void calls_tail(struct nest *nest, struct nest_stack *stack, struct call call);
void calls_untimed(struct nest *nest, struct nest_stack *stack, const struct call *call);
/* Ends the innermost run. @result is that of @function, if it is in the run. */
void calls_leave_run(struct nest *nest, struct nest_stack *stack, enum trace_end how, uint64_t ns,
                     uint32_t function, struct payload *result);
void calls_leave_to(struct nest *nest, struct nest_stack *stack, uint32_t depth, enum trace_end how,
                    uint64_t ns);
void calls_outer_exit(struct nest *nest, const struct known_edge *edge, enum trace_end how,
                      uint64_t ns, const struct payload *result);
/* The stack has been suspended from stack->ns until @ns. */
void calls_resume(struct nest *nest, struct nest_stack *stack, uint64_t ns);
/* Recording has cost the innermost call this much, which no event in the trace stands for. */
void calls_charge(struct nest *nest, struct nest_stack *stack, uint64_t cost);
/* Writes the entries that are held back, so that something can be written under them. */
void calls_release(struct nest *nest, struct nest_stack *stack);

/* The same for the calls that began by @ns. */
void calls_release_before(struct nest *nest, struct nest_stack *stack, uint64_t ns);

/* The level of a call under one at @parent, and whether the filters let it through. */
uint32_t calls_level(uint32_t parent, bool under_chosen, const struct call *call);
uint32_t calls_top_level(const struct nest *nest, const struct nest_stack *stack);
bool calls_level_is_shown(const struct nest *nest, uint32_t level);

/* As usual_calls(), but one event at a time, and through the filters. */
const struct event *calls_feed(struct nest_thread *thread, const struct event *next,
                               const struct event *end, const struct nest_clock *clock);

/* NULL if too many are waiting already. */
struct payload *payload_copy(struct nest *nest, uint32_t kind, uint32_t id,
                             const unsigned char *bytes, size_t size);
void payload_free(struct nest *nest, struct payload *payload);

/* count.c: these come before the frame is pushed, or popped. */

void count_entry(const struct nest *nest, const struct nest_stack *stack, const struct call *call);
void count_untimed(const struct nest *nest, const struct nest_stack *stack,
                   const struct call *call);
void count_exit(const struct nest *nest, const struct nest_stack *stack, enum trace_end how,
                uint64_t ns, const struct payload *result);
/* The innermost frame's. */
void count_group(struct nest *nest, const struct nest_stack *stack);

/* usual.c: these take events while they are usual, and return the first that is not. */

/* Entries that are where the edge's last one was, and the innermost call's exit or tail call. */
const struct event *usual_calls(struct nest_thread *thread, const struct event *next,
                                const struct event *end, const struct nest_clock *clock);
/* Hits of tracepoints. */
const struct event *usual_hits(struct nest_thread *thread, const struct event *next,
                               const struct event *end, const struct nest_clock *clock);

/* sample.c: measures the cost of events on some of those that are about to be fed. */
void sample_events(struct nest *nest, const struct event *events, size_t count,
                   const struct nest_clock *clock);

/* fold.c: these add to the innermost frame's group, with the writer on @stack. */

/* @frame, which is not written, has been taken off the stack at @ns. */
void folds_add_call(struct nest *nest, struct nest_stack *stack, const struct frame *frame,
                    uint64_t ns);
void folds_add_untimed(struct nest *nest, struct nest_stack *stack, uint32_t function, uint64_t ns);
void folds_add_wait(struct nest *nest, struct nest_stack *stack, uint64_t from_ns, uint64_t to_ns);
/* These two are for a group that the thread has made, and return false if it makes no sense. */
bool folds_read(const struct nest_thread *thread, uint32_t number, struct fold_node *node);
bool folds_import(struct nest_thread *thread, struct fold_node root, uint64_t start_ns,
                  const struct nest_clock *clock);
/* @frame is the innermost that is written. */
void folds_write(struct nest *nest, struct frame *frame);
void folds_free(struct nest *nest);

/* fork.c */

void fork_keep(struct nest_thread *parent, uint32_t ticket, uint64_t sp, uint64_t ns);
/* Before the child's first event, with the writer on its stack. */
void fork_inherit(struct nest_thread *child);

/* place.c */

struct stack_place {
	struct nest_stack *stack; /* NULL: one that has not been seen before */
	uint32_t depth;           /* the frame in question; those past it have been left */
	bool sure;                /* whatever other threads have done meanwhile */
};

/* The parent of a call through @edge. */
struct stack_place place_entry(const struct nest_thread *thread, const struct known_edge *edge,
                               uint64_t sp);
/* The frame at @sp that was entered through edge @id, or through any for NO_EDGE. */
struct stack_place place_frame(const struct nest_thread *thread, uint32_t id, uint64_t sp);
/* The parent of a call that ends at @sp and was never seen to begin. */
struct stack_place place_outer_exit(const struct nest_thread *thread, const struct known_edge *edge,
                                    uint64_t sp);
/* The parent of a call that an unwinder found. */
struct stack_place place_running(const struct nest_thread *thread, const struct known_edge *edge,
                                 uint64_t sp);

/* Of the suspended stacks that look alike at @place, the one that the coming events agree with. */
struct stack_place place_among_twins(struct stack_place place, const struct event *events,
                                     size_t count);

/* stack.c */

struct nest_stack *stack_create(struct nest *nest, struct nest_process *process, uint64_t top);
void stack_destroy(struct nest *nest, struct nest_stack *stack);
/* Makes room for one more frame. */
bool stack_reserve(struct nest *nest, struct nest_stack *stack);
uint32_t stack_detour(const struct nest_stack *stack);
/* The nearest frame at an address above @sp, or else 0. */
uint32_t stack_frame_above(const struct nest_stack *stack, uint64_t sp);

/* A stack does not change while it is in the index. */
bool index_add(struct nest *nest, struct nest_stack *stack);
void index_remove(struct nest *nest, struct nest_stack *stack);
/* Of stacks whose innermost frames are the same, these find only the one suspended last. */
struct nest_stack *index_next(const struct nest_process *process, uint64_t sp, uint32_t edge);
struct nest_stack *index_previous(const struct nest_process *process, uint64_t sp, uint32_t edge);
/* The next older stack with the same innermost frame. */
struct nest_stack *index_twin(const struct nest_stack *stack);

#endif
