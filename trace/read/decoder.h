/*
 * One reading of a trace by one thread. Private to this folder.
 *
 * decode.c parses operations, and plain.c the usual ones faster. Without a filter it hands calls
 * straight to show.h, which keeps the calls that the visitor sees. With one they pass through
 * filtering.c, which keeps all the others too.
 */
#ifndef TRACE_READ_DECODER_H
#define TRACE_READ_DECODER_H

#include "trace/layout/cost.h"
#include "trace/read/file.h"

/* A call as the file has it. */
struct opening {
	const struct trace_edge *edge;
	const struct trace_thread *thread;
	struct trace_values *arguments; /* owned */
	uint64_t start_ns;
	uint16_t flags;
};

/* Time in a call that is not its own work. */
struct absence {
	uint64_t parked_ns, off_cpu_ns, overhead_ns;
};

struct filtering_frame {
	struct opening call;
	struct absence absence; /* until the call is shown */
	uint32_t depth_left;
	uint16_t state;
};

/* An event inside a call that may yet prove too short to show. */
struct held_event {
	struct trace_event event;
	size_t level;
};

struct version1_frame {
	const struct trace_edge *edge;
	bool continues; /* the run of the call before it */
};

struct stack {
	struct trace_stack public;
	uint64_t now;
	uint64_t back_ns; /* when its latest time off the CPU ended: no event may come earlier */
	uint32_t level;   /* how many calls are open */
	uint32_t outers;  /* how many of those are known only by their exit */
	uint32_t below;   /* the slot of the stack that this is a segment of, plus 1 */
	uint32_t family;  /* the slot of the lowest such stack, or its own */
	bool begun;       /* the visitor knows of it */
	size_t live_index;
	ARRAY(struct trace_call) calls;

	/* Only in version 1. */
	ARRAY(struct version1_frame) runs; /* by level */
	bool leaving; /* the innermost run has made a tail call, to who knows */

	/* Only with a filter. */
	ARRAY(struct filtering_frame) frames;
	ARRAY(struct held_event) held;
	size_t held_done;
	size_t settled; /* the frames from here up are waiting to be shown or dropped */
	bool past;      /* the time range */
};

/* A function's open calls in the family of stacks that last asked. Others are in `open_elsewhere`.
 */
struct recursion {
	uint32_t family;
	uint32_t open;
};

struct filtering {
	const struct trace_filter *filter;
	uint64_t from_ns, to_ns;
	uint64_t earlier_ns;      /* of the call that is being shown; else 0 */
	ARRAY(uint8_t) functions; /* verdicts by index; 0 until asked */
	ARRAY(uint8_t) threads;
	ARRAY(struct stack *) segments; /* scratch */
	bool found;                     /* the one call that was asked for */
};

/* A path of a group of folded calls. */
struct group_path {
	const struct trace_edge *edge;
	struct trace_fold fold;
	size_t first;       /* of its buckets */
	uint64_t calls, ns; /* in them */
	uint64_t end_ns, cost;
};

struct fold_group {
	ARRAY(struct group_path) paths;
	ARRAY(struct trace_bucket) buckets;
	uint64_t span_ns;
	/* While it is shown. */
	ARRAY(size_t) open; /* by depth: a place among the paths */
	const struct trace_fold *leaving;
	struct trace_group *shown;
};

enum decoder_phase {
	DECODER_SEEKING, /* for a key chunk */
	DECODER_LOADING, /* the restated stacks */
	DECODER_RUNNING,
};

struct decoder {
	struct trace_visitor visitor;
	struct trace_file *file;
	bool filtered;
	bool showed;
	bool done; /* nothing more will pass the filter */
	bool after_damage;
	bool split_run; /* it began within a run of tail calls, in version 1 */
	enum decoder_phase phase;
	size_t spent;
	uint64_t outer_credit; /* bounds the work that restating outer calls can cause */
	struct stack *stack;
	uint64_t frame_ns;                       /* the start of the frame that was restated last */
	struct trace_values *arguments, *result; /* for the next event */
	struct trace_map slots;
	ARRAY(struct stack *) live;
	ARRAY(struct recursion) recursion; /* by function */
	struct trace_map open_elsewhere;   /* family << 32 | function */
	struct event_cost cost;
	uint64_t overhead;     /* to be added to the cost of the next event */
	ARRAY(uint32_t) debts; /* by function; see cost_pay() */
	uint32_t credit;
	struct fold_group group; /* that is being read */
	struct filtering filtering;
	struct chunk_reader reader;
};

/* What happens to the open calls when a decoder lets go of its stacks. */
enum release {
	RELEASE_UNFINISHED,
	RELEASE_LOST,
	RELEASE_CLIPPED,
	RELEASE_PAUSED,
};

/* decoder.c */
void decoder_init(struct decoder *decoder, struct trace_file *file,
                  const struct trace_filter *filter, const struct trace_visitor *visitor);
/* The decoder then seeks the next key chunk. */
void decoder_release(struct decoder *decoder, enum release how);
void decoder_free(struct decoder *decoder);
/* The stack becomes the current one. */
void decoder_add_stack(struct decoder *decoder, struct trace_stack public, uint64_t now);
void decoder_end_stack(struct decoder *decoder, struct stack *stack, enum release how);
/* The stack that @stack is a segment of, or NULL. */
struct stack *decoder_stack_below(const struct decoder *decoder, const struct stack *stack);
/* The innermost call ends at the stack's time. */
void decoder_close_call(struct decoder *decoder, struct stack *stack, enum trace_end how);

/* decode.c */
/* False if the chunk makes no sense, or has to be skipped because an earlier one did not. */
bool decode_chunk(struct decoder *decoder, const struct chunk *chunk);

/* plain.c: takes plain calls on the current stack, and stops at anything else or in any doubt. */
void decode_plain(struct decoder *decoder, struct cursor *ops, struct cursor *times);

/* version1.c: these stand in for decoder_close_call(), or come before a call is opened. */
static inline bool is_version1(const struct decoder *decoder)
{
	return decoder->file->trace.version == 1;
}

void version1_place(struct decoder *decoder, struct stack *stack, const struct trace_edge *edge,
                    bool continues);
void version1_enter(struct decoder *decoder, struct stack *stack, struct opening *call);
void version1_exit(struct decoder *decoder, struct stack *stack, enum trace_end how);
/* Comes before the stack's time moves on by @gap_ns, to an entry through @edge or else NULL. */
void version1_advance(struct decoder *decoder, struct stack *stack, const struct trace_edge *edge,
                      uint64_t gap_ns);

/* group.c */
/* False if @bytes, which follow the edge, make no sense. */
bool group_add_path(struct decoder *decoder, const struct trace_edge *edge, struct cursor bytes);
/* The time of the outermost calls. Adds what their entries cost to *@cost. */
uint64_t group_total(const struct decoder *decoder, uint64_t *cost);
/* The group ends at the stack's time. */
void group_show(struct decoder *decoder, struct stack *stack, uint64_t start_ns,
                uint64_t parked_ns);
/* In place of the visitor's leave(). */
void group_leave(struct decoder *decoder, struct trace_call *call);
void group_forget(struct decoder *decoder);
void group_free(struct decoder *decoder);

/* filtering.c */
void filtering_absence(struct stack *stack, struct absence absence);
void filtering_init(struct decoder *decoder, const struct trace_filter *filter);
void filtering_open(struct decoder *decoder, struct stack *stack, struct opening call);
void filtering_close(struct decoder *decoder, struct stack *stack, enum trace_end how,
                     struct trace_values *result);
void filtering_untimed(struct decoder *decoder, struct stack *stack, struct opening call);
void filtering_event(struct decoder *decoder, struct stack *stack, struct trace_event event);
/* The gap before the stack's time holds @cost. */
void filtering_charge(struct decoder *decoder, struct stack *stack, uint64_t cost, uint64_t gap_ns);
void filtering_parked(struct decoder *decoder, struct stack *stack, uint64_t from_ns);
/* Ends the shown calls at @ns, as clipped, and shows nothing more of the stack. */
void filtering_clip(struct decoder *decoder, struct stack *stack, uint64_t ns);
void filtering_free_stack(struct decoder *decoder, struct stack *stack);

/* match.c */
bool filter_matches_function(const string_array *patterns, const struct trace_function *function);
bool filter_matches_thread(const string_array *patterns, const struct trace_thread *thread);

#endif
