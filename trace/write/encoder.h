/*
 * What the parts of the trace writer share.
 *
 *	writer.c	events, their payloads and their stacks
 *	chunk.c		filling a chunk of events, and restating the stacks at its head
 *	off_cpu.c	time off the CPU, held back until the events pass it
 *	define.c	definitions
 *	shard.c		several encoders for one trace
 */
#ifndef TRACE_WRITE_ENCODER_H
#define TRACE_WRITE_ENCODER_H

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "trace/write/output.h"

struct trace_writer_stack {
	struct trace_table frames;
	size_t depth;  /* for the current stack, this and `now` are in struct trace_writer */
	size_t excess; /* calls beyond TRACE_MAX_DEPTH, which were written as untimed */
	uint64_t now;
	uint64_t number; /* 0 until its first event */
	uint64_t anchor, anchor_ns;
	uint64_t overhead; /* not written yet */
	TAILQ_ENTRY(trace_writer_stack) by_number;
	uint32_t outer_exits; /* since the anchor */
	uint32_t slot, kind, thread;
};

struct stack_slot {
	struct trace_writer_stack *stack;
	uint32_t next_free; /* plus 1 */
};

struct held_payload {
	uint32_t function;
	size_t size;
	uint8_t bytes[TRACE_MAX_PAYLOAD];
};

struct encoder {
	struct trace_writer hot;
	struct encoder *whole; /* itself, unless it is a shard: it has the tables and the numbers */
	struct trace_writer_stack *stack;
	bool selected; /* this chunk has named the current stack and thread */
	bool chunk_open;
	bool in_group; /* no key chunk may begin */
	struct trace_chunk_header header;
	uint64_t written;  /* bytes of events in earlier chunks, before compression */
	uint64_t next_key; /* in the same terms */
	TAILQ_HEAD(, trace_writer_stack) numbered; /* so a segment follows the stack below it */
	struct event_cost cost;
	bool cost_stated;
	_Atomic uint64_t stacks, anchors;
	uint64_t segments, lost, lost_recorded;
	uint32_t edges, slots_used, free_slot;
	struct trace_table slots;
	struct trace_table queues;                            /* by thread */
	struct trace_table field_counts[TRACE_PAYLOAD_KINDS]; /* a byte for each owner */
	struct trace_table tracepoints; /* a byte for each id: it is defined */
	bool holding[TRACE_PAYLOAD_TRACEPOINT];
	bool has_history;

	/* From here on, pages are touched only when they are used. */
	struct held_payload held[TRACE_PAYLOAD_TRACEPOINT];
	struct trace_history history;
	uint8_t ops[OUTPUT_OPS_ROOM];
	uint8_t times[OUTPUT_TIMES_ROOM];
	struct trace_output out;
};

static inline struct encoder *encoder_of(const struct trace_writer *writer)
{
	return container_of(writer, struct encoder, hot);
}

static inline void put(struct encoder *e, uint64_t number)
{
	e->hot.ops = trace_put_varint(e->hot.ops, number);
}

static inline void go_slowly(struct encoder *e)
{
	e->hot.ops_limit = e->ops;
}

static inline void cover(struct encoder *e, uint64_t first_ns, uint64_t last_ns)
{
	e->header.first_ns = min(e->header.first_ns, first_ns);
	e->header.last_ns = max(e->header.last_ns, last_ns);
}

/* chunk.c */

/* Opens a chunk, or the next one if this is full. */
void encoder_make_room(struct encoder *e);
void encoder_end_chunk(struct encoder *e);
/* Makes room for an event at @ns, and names its stack if the chunk has yet to. */
void encoder_select_stack(struct encoder *e, uint64_t ns);
/* Brings the current stack's struct up to date. The next event must name it again. */
void encoder_deselect(struct encoder *e);
void encoder_put_time(struct encoder *e, uint64_t ns);
void encoder_put_anchor(struct encoder *e, uint64_t ns);

/* off_cpu.c */

/* Writes the current thread's intervals that come before an event at @ns. */
void encoder_place_intervals(struct encoder *e, uint64_t ns);
/* Writes a thread's intervals without waiting for its events any longer. */
void encoder_spill_intervals(struct encoder *e, uint32_t thread);
/* Does so for every thread, and frees the queues. */
void encoder_end_intervals(struct encoder *e);

#endif
