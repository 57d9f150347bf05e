/*
 * The trace writer's fast path: a run of entries and returns, each soon after the event before.
 *
 * A burst is a local copy of the writer's position, which the compiler can keep in registers. Room
 * is checked once, at its beginning. Nothing else may use the writer until its end.
 */
#ifndef FORMAT_TRACE_BURST_H
#define FORMAT_TRACE_BURST_H

#include "format/trace_writer.h"

/* No thread leaves the CPU and comes back in so short a time, so a burst need not look. */
#define TRACE_BURST_GAP_NS 1024
/* The most bytes of operations that one event adds: a tail call, and its edge. */
#define TRACE_BURST_OP_SIZE 5

struct trace_burst {
	uint8_t *ops, *times;
	uint64_t now;
	struct trace_writer_frame *top;
	uint32_t thread;
};

/* How many events a burst may have. 0 if the writer has something else to write first. */
static inline size_t trace_burst_room(const struct trace_writer *writer)
{
	if (writer->ops >= writer->ops_limit)
		return 0;
	return (size_t)(writer->ops_limit - writer->ops) / TRACE_BURST_OP_SIZE + 1;
}

/* How many calls are open, which is as far as a burst may go out. */
static inline size_t trace_burst_depth(const struct trace_writer *writer)
{
	return (size_t)(writer->top - writer->bottom);
}

/* How much deeper it may go. */
static inline size_t trace_burst_headroom(const struct trace_writer *writer)
{
	return (size_t)(writer->ceiling - writer->top);
}

static inline struct trace_burst trace_burst_begin(const struct trace_writer *writer)
{
	return (struct trace_burst){ writer->ops, writer->times, writer->now, writer->top,
		                     writer->thread };
}

static inline void trace_burst_end(struct trace_writer *writer, const struct trace_burst *burst)
{
	writer->ops = burst->ops;
	writer->times = burst->times;
	writer->now = burst->now;
	writer->top = burst->top;
}

/* Comes before each event. False, with nothing written, if @ns is too late for a burst. */
static inline bool trace_burst_advance(struct trace_burst *burst, uint64_t ns)
{
	uint64_t delta = ns - burst->now;

	if (likely(delta < 0x80))
		*burst->times++ = (uint8_t)delta;
	else if (delta < TRACE_BURST_GAP_NS)
		burst->times = trace_put_short_varint(burst->times, (uint32_t)delta);
	else
		return false;
	burst->now = ns;
	return true;
}

/* The operation that enters an edge, encoded once for all its calls. */
struct trace_burst_entry {
	uint8_t bytes[4];
	uint32_t size;
};

static inline struct trace_burst_entry trace_burst_entry(uint32_t edge)
{
	uint32_t op = TRACE_OP_ENTER + (edge & TRACE_MAX_ID);
	struct trace_burst_entry entry = { 0 };
	uint8_t *end = op < TRACE_SHORT_VARINT ? trace_put_short_varint(entry.bytes, op)
	                                       : trace_put_varint(entry.bytes, op);

	entry.size = (uint32_t)(end - entry.bytes);
	return entry;
}

static inline void trace_burst_push(struct trace_burst *burst, uint32_t edge, uint32_t flags)
{
	*burst->top++ = (struct trace_writer_frame){
		.start_ns = burst->now,
		.edge = edge << TRACE_FRAME_FLAG_BITS | flags,
		.thread = burst->thread,
	};
}

static inline void trace_burst_enter(struct trace_burst *burst, uint32_t edge,
                                     struct trace_burst_entry entry)
{
	__builtin_memcpy(burst->ops, entry.bytes, sizeof(entry.bytes));
	burst->ops += entry.size;
	trace_burst_push(burst, edge, 0);
}

static inline void trace_burst_exit(struct trace_burst *burst)
{
	burst->top--;
	*burst->ops++ = TRACE_END_RETURN;
}

static inline void trace_burst_tail(struct trace_burst *burst, uint32_t edge)
{
	burst->top--;
	*burst->ops++ = TRACE_OP_TAIL;
	burst->ops = trace_put_varint(burst->ops, edge & TRACE_MAX_ID);
	trace_burst_push(burst, edge, TRACE_FRAME_TAIL);
}

#endif
