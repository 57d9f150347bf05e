/*
 * The trace writer's fast path: a run of entries and returns, each soon after the event before.
 *
 * A burst is a local copy of the writer's position, which the compiler can keep in registers. Room
 * is checked once, at its beginning. Nothing else may use the writer until its end.
 */
#ifndef TRACE_WRITE_BURST_H
#define TRACE_WRITE_BURST_H

#include "trace/write/writer.h"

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

/* False if the writer has something else to write first. */
static inline bool trace_burst_may_begin(const struct trace_writer *writer)
{
	return writer->ops < writer->ops_limit;
}

/* How many events a burst may have. */
static inline size_t trace_burst_room(const struct trace_writer *writer)
{
	if (!trace_burst_may_begin(writer))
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

static inline uint8_t *trace_burst_put_entry(uint8_t *out, uint32_t edge)
{
	uint32_t op = TRACE_OP_ENTER + (edge & TRACE_MAX_ID);

	return likely(op < TRACE_SHORT_VARINT) ? trace_put_short_varint(out, op)
	                                       : trace_put_varint(out, op);
}

/* The operation that enters an edge, encoded once for all its calls. */
struct trace_burst_entry {
	uint8_t bytes[4];
	uint32_t size;
};

static inline struct trace_burst_entry trace_burst_entry(uint32_t edge)
{
	struct trace_burst_entry entry = { 0 };

	entry.size = (uint32_t)(trace_burst_put_entry(entry.bytes, edge) - entry.bytes);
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

/* So many calls return before the event, at its time. Each counts against the burst's room. */
static inline void trace_burst_exit_first(struct trace_burst *burst, uint32_t count)
{
	while (count--) {
		trace_burst_exit(burst);
		*burst->times++ = 0;
	}
}

static inline void trace_burst_tail(struct trace_burst *burst, uint32_t edge)
{
	*burst->ops++ = TRACE_OP_TAIL;
	burst->ops = trace_put_varint(burst->ops, edge & TRACE_MAX_ID);
	trace_burst_push(burst, edge, TRACE_FRAME_TAIL);
}

/* Bursts of one event. False, with nothing written, if the event needs the slow path. */

static inline bool trace_burst_enter_once(struct trace_writer *writer, uint32_t edge, uint64_t ns)
{
	struct trace_burst burst = trace_burst_begin(writer);

	if (unlikely(!trace_burst_may_begin(writer) || !trace_burst_headroom(writer) ||
	             !trace_burst_advance(&burst, ns)))
		return false;
	burst.ops = trace_burst_put_entry(burst.ops, edge);
	trace_burst_push(&burst, edge, 0);
	trace_burst_end(writer, &burst);
	return true;
}

static inline bool trace_burst_exit_once(struct trace_writer *writer, uint64_t ns)
{
	struct trace_burst burst = trace_burst_begin(writer);

	if (unlikely(!trace_burst_may_begin(writer) || !trace_burst_depth(writer) ||
	             !trace_burst_advance(&burst, ns)))
		return false;
	trace_burst_exit(&burst);
	trace_burst_end(writer, &burst);
	return true;
}

#endif
