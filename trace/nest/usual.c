/*
 * The events that make up nearly all of a recording, and that need no search for their place.
 *
 * Without filters they go to the writer in bursts, and only half of each frame is kept up. What a
 * burst leaves, or a filter has to see, goes one at a time through calls.c.
 */
#include "trace/nest/state.h"

/* In events. The lines come from the cache of the core that the program runs on, or from memory. */
#define PREFETCH_AHEAD 64

/* A burst lasts for fewer ticks than this, so that with such a scale 64 bits hold its times. */
#define BURST_TICKS (1U << 24)
#define BURST_MAX_SCALE (UINT64_C(1) << 39)

#define KIND_STEP (UINT64_C(1) << EVENT_TIME_BITS)

/* The clock from a burst's first event on. It agrees with event_ns() to the nanosecond. */
struct burst_clock {
	uint64_t entry_stamp; /* of an entry at that time */
	uint64_t ns, fraction, scale;
};

static struct burst_clock burst_clock(const struct nest_clock *clock, struct event first)
{
	return (struct burst_clock){
		.entry_stamp = EVENT_ENTRY * KIND_STEP + event_ticks(first),
		.ns = event_ns(clock, first),
		.fraction = (uint32_t)((first.stamp - clock->base_ticks) * clock->scale),
		.scale = clock->scale,
	};
}

/* Under BURST_TICKS only for an event of @kind, so that one comparison tests kind and time. */
static inline uint64_t burst_ticks(const struct burst_clock *clock, struct event event,
                                   uint32_t kind)
{
	return event.stamp - clock->entry_stamp - (kind - EVENT_ENTRY) * KIND_STEP;
}

static inline bool advance(struct trace_burst *burst, const struct burst_clock *clock,
                           uint64_t ticks)
{
	return trace_burst_advance(burst,
	                           clock->ns + ((ticks * clock->scale + clock->fraction) >> 32));
}

static inline struct frame *push(struct frame *top, uint64_t sp, uint32_t edge, uint32_t function)
{
	top++;
	top->sp = sp;
	top->edge = edge;
	top->function = function;
	return top;
}

/* The writer has room for the events up to @end, and has as many calls open as the stack. */
static __attribute__((noinline)) const struct event *take_burst(struct nest_thread *thread,
                                                                const struct event *next,
                                                                const struct event *end,
                                                                const struct nest_clock *nest_clock)
{
	const struct burst_clock clock = burst_clock(nest_clock, event_read(next));
	const struct nest *nest = thread->nest;
	const struct edge_table edges = nest->edges;
	struct trace_writer *writer = nest->options.writer;
	struct trace_burst burst = trace_burst_begin(writer);
	struct nest_stack *stack = thread->current;
	struct frame *top = stack_top(stack);
	const struct frame *last = top + min((size_t)(stack->capacity - 1 - stack->depth),
	                                     trace_burst_headroom(writer));

	for (; next < end; next++) {
		struct event event = event_read(next);
		uint64_t ticks = burst_ticks(&clock, event, EVENT_ENTRY);
		const struct known_edge *edge;
		uint32_t ended; /* calls that end with this event, besides its own */

		if (ticks < BURST_TICKS) {
			__builtin_prefetch(next + PREFETCH_AHEAD);
			edge = usual_entry(&edges, top, event);
			if (unlikely(!edge || top == last || !advance(&burst, &clock, ticks)))
				break;
			top = push(top, event_sp(event), event_id(event), edge->function);
			trace_burst_enter(&burst, edge->trace_id, edge->entry);
			continue;
		}
		ticks = burst_ticks(&clock, event, EVENT_EXIT);
		if (likely(ticks < BURST_TICKS)) {
			if (unlikely(!usual_exit(top, event)))
				break;
			ended = run_length(stack, top) - 1;
			if (unlikely(ended >= end - next || !advance(&burst, &clock, ticks)))
				break;
			trace_burst_exit_first(&burst, ended);
			trace_burst_exit(&burst);
			top -= ended + 1;
			end -= ended;
			continue;
		}
		ticks = burst_ticks(&clock, event, EVENT_TAIL);
		edge = usual_tail(nest, stack, top, event);
		if (ticks >= BURST_TICKS || !edge || top == last)
			break;
		ended = run_overlap(stack, top, edge->function);
		if (ended >= end - next || !advance(&burst, &clock, ticks))
			break;
		trace_burst_exit_first(&burst, ended);
		trace_burst_tail(&burst, edge->trace_id);
		top = push(top - ended, top->sp, top->edge, edge->function);
		end -= ended;
	}
	trace_burst_end(writer, &burst);
	stack->depth = (uint32_t)(top - stack->frames);
	thread->ns = max(thread->ns, burst.now);
	return next;
}

const struct event *usual_calls(struct nest_thread *thread, const struct event *next,
                                const struct event *end, const struct nest_clock *clock)
{
	const struct trace_writer *writer = thread->nest->options.writer;

	if (thread->nest->filtering || longest_pause(thread) != UINT64_MAX ||
	    clock->scale >= BURST_MAX_SCALE)
		return calls_feed(thread, next, end, clock);
	for (; next < end; next++) {
		size_t room = min(trace_burst_room(writer), (size_t)(end - next));

		if (room && trace_burst_depth(writer) == thread->current->depth)
			next = take_burst(thread, next, next + room, clock);
		if (next == end || calls_feed(thread, next, next + 1, clock) == next)
			break;
	}
	return next;
}

const struct event *usual_hits(struct nest_thread *thread, const struct event *next,
                               const struct event *end, const struct nest_clock *clock)
{
	struct trace_writer *writer = thread->nest->options.writer;

	if (thread->nest->options.min_ns || longest_pause(thread) != UINT64_MAX)
		return next;
	while (next < end) {
		struct event event = event_read(next);
		uint64_t size = event_payload_size(event);

		if (event_kind(event) != EVENT_TRACEPOINT ||
		    !payload_fits(size, (size_t)(end - next)))
			break;
		__builtin_prefetch(next + PREFETCH_AHEAD);
		thread->ns = max(thread->ns, event_ns(clock, event));
		trace_writer_hit(writer, event_id(event), next + 1, (size_t)size, thread->ns);
		next += 1 + event_payload_slots((size_t)size);
	}
	return next;
}
