/*
 * The timeline's boxes as bytes, which page/boxes.js reads.
 *
 * A box is a call, or anything else that has a place in time. Boxes nest within a lane. The part
 * "ops" is a list of varints: enum box_op, then a note's kind, a box's kind or a call's edge, each
 * counted on from the one before. "numbers" has runs of varints: each kind of note, and then each
 * label's starts and ends, as the time since the lane's last op, and its overheads. "texts" has the
 * notes that are text, and "lanes" has the tables, in JSON.
 */
#ifndef CLI_VIEWS_HTML_BOXES_H
#define CLI_VIEWS_HTML_BOXES_H

#include "cli/views/html/summary.h"
#include "heap/map.h"

/* page/boxes.js lists these two in the same order. */
enum box_kind {
	BOX_FOLDED,
	BOX_SUSPENDED,
	BOX_WAITING,
	BOX_PREEMPTED,
	BOX_TRACEPOINT,
	BOX_MARK,
	BOX_LOST,
	BOX_LOCK,
	BOX_KINDS
};

/* What is known of some boxes only. */
enum box_note {
	NOTE_TEXT, /* a call's arguments, or an event's words */
	NOTE_RESULT,
	NOTE_REMARK,
	NOTE_OFF_CPU,
	NOTE_CALLS,  /* that were folded */
	NOTE_EVENTS, /* that were folded or lost */
	NOTE_IDLE,   /* the time between the folded calls */
	NOTE_HIDDEN, /* how many of its callers a filter hides */
	NOTE_STACK,  /* of an outermost call, unless it is the lane's first */
	NOTE_THREAD, /* its place in the tables plus 1, unless it is the lane's */
	BOX_NOTES
};

/* After enum trace_stack_kind: a lane for a thread's events that lie on no stack. */
#define LANE_EVENTS 3

struct lane;

struct boxes {
	const struct trace *trace;
	const struct summary *summary;
	uint64_t count;
	uint64_t min_ns, folded_calls; /* for the page to say what it lacks */
	/* The rest is private. */
	uint64_t size; /* before compression. Beyond a limit, bytes are only counted */
	byte_array ops, texts, notes[BOX_NOTES];
	ARRAY(struct series) series;
	ARRAY(uint32_t) labels; /* see label_of() */
	ARRAY(struct lane *) lanes;
	struct lane *lane;
	struct trace_map latest_lanes;
	ARRAY(struct remark) remarks;
	ARRAY(const struct trace_thread *) threads;
	ARRAY(uint32_t) thread_numbers; /* by thread index */
	byte_array parts[4];
};

/* Chooses a lane that is free from @ns on. One thread's stacks of one slot take turns in a lane. */
struct lane *boxes_lane(struct boxes *boxes, const struct trace_thread *thread,
                        const struct trace_stack *stack, uint64_t ns);

void box_open(struct boxes *boxes, struct lane *lane, enum box_kind kind, uint64_t ns);
void box_close(struct boxes *boxes, struct lane *lane, uint64_t ns, uint64_t overhead_ns);
void box_open_call(struct boxes *boxes, struct lane *lane, const struct trace_call *call);
void box_close_call(struct boxes *boxes, struct lane *lane, const struct trace_call *call);
/* Of the innermost open box. A note of 0 is left out. */
void box_note(struct boxes *boxes, enum box_note note, uint64_t value);
void box_text(struct boxes *boxes, enum box_note note, const char *text);

/* Compresses them, and returns the share of @room, or of another limit, that they would take. */
double boxes_finish(struct boxes *boxes, size_t room);
void boxes_write(const struct boxes *boxes, struct out *out);
void boxes_free(struct boxes *boxes);

/* More would make the page slow to open. */
#define MOST_BOXES 6000000

#endif
