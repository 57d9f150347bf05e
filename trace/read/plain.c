/*
 * The fast paths of decode.c. Nearly all of a trace is entries, returns and tail calls with short
 * operands. With @runs they follow the rules of version1.c for tail calls.
 */
#include "trace/read/show.h"

#define SPECIALISED static inline __attribute__((always_inline))

#define BATCH_DEPTH 512 /* less than TRACE_MAX_RUN */
#define BATCH_CALLS 256

/* Local, so that it stays in registers. */
struct chunk_scan {
	const uint8_t *ops, *ops_end, *times, *times_end;
	void *const *edges;
	size_t edge_count;
	uint64_t left_ns; /* until the end of the trace */
};

/* The next event, and the position after it. */
struct peek {
	const uint8_t *ops, *times;
	uint64_t delta;
};

SPECIALISED struct chunk_scan scan_begin(const struct decoder *decoder, const struct cursor *ops,
                                         const struct cursor *times)
{
	const struct trace_file *file = decoder->file;

	return (struct chunk_scan){
		.ops = ops->at,
		.ops_end = ops->end,
		.times = times->at,
		.times_end = times->end,
		.edges = file->by_id[TRACE_RECORD_EDGE].items,
		.edge_count = file->by_id[TRACE_RECORD_EDGE].count,
		.left_ns = file->trace.last_ns - decoder->stack->now,
	};
}

SPECIALISED uint64_t scan_now(const struct decoder *decoder, const struct chunk_scan *scan)
{
	return decoder->file->trace.last_ns - scan->left_ns;
}

/* A varint of up to three bytes, which may lie in a section's padding. UINT64_MAX if longer. */
SPECIALISED uint64_t peek_number(const uint8_t **cursor, bool mostly_short)
{
	const uint8_t *at = *cursor;

	*cursor = at + 1;
	if (__builtin_expect(at[0] < 0x80, mostly_short))
		return at[0];
	*cursor = at + 2;
	if (likely(at[1] < 0x80))
		return at[0] - 0x80U + ((unsigned)at[1] << 7);
	*cursor = at + 3;
	if (at[2] < 0x80)
		return at[0] - 0x80U + ((at[1] - 0x80U) << 7) + ((unsigned)at[2] << 14);
	*cursor = at;
	return UINT64_MAX;
}

/* Reads the time, and passes the first byte of the operation. */
SPECIALISED bool peek_event(const struct chunk_scan *scan, struct peek *peek)
{
	peek->ops = scan->ops + 1;
	peek->times = scan->times;
	peek->delta = peek_number(&peek->times, true);
	return likely(peek->ops <= scan->ops_end && peek->times <= scan->times_end &&
	              peek->delta <= scan->left_ns && peek->delta != UINT64_MAX);
}

/* The edge that the operation enters. NULL if there is none. */
SPECIALISED const struct trace_edge *peek_entry(const struct chunk_scan *scan, struct peek *peek,
                                                bool tail)
{
	const uint8_t *at = unlikely(tail) ? peek->ops : scan->ops;
	uint64_t id = peek_number(&at, false) - (unlikely(tail) ? 0 : TRACE_OP_ENTER);

	peek->ops = at;
	return likely(id < scan->edge_count && at <= scan->ops_end) ? scan->edges[id] : NULL;
}

SPECIALISED void scan_take(struct chunk_scan *scan, const struct peek *peek)
{
	scan->ops = peek->ops;
	scan->times = peek->times;
	scan->left_ns -= peek->delta;
}

SPECIALISED void advance(struct decoder *decoder, uint32_t cost, uint64_t gap_ns, bool filtered)
{
	decoder->stack->now += gap_ns;
	if (filtered)
		filtering_charge(decoder, decoder->stack, cost, gap_ns);
	else
		show_charge(decoder, decoder->stack, cost, gap_ns);
}

SPECIALISED void show_calls(struct decoder *decoder, struct cursor *ops, struct cursor *times,
                            bool filtered, bool runs)
{
	struct chunk_scan scan = scan_begin(decoder, ops, times);
	struct stack *stack = decoder->stack;
	uint32_t level = stack->level;

	for (struct peek peek; peek_event(&scan, &peek); scan_take(&scan, &peek)) {
		struct opening call = { .thread = stack->public.thread };

		if (*scan.ops == TRACE_END_RETURN) {
			if (unlikely(level == stack->outers))
				break;
			advance(decoder, decoder->cost.exit, peek.delta, filtered);
			if (runs && stack->runs.items[level - 1].continues) {
				stack->level = level;
				version1_exit(decoder, stack, TRACE_END_RETURN);
				level = stack->level;
				continue;
			}
			level--;
			if (filtered)
				filtering_close(decoder, stack, TRACE_END_RETURN, NULL);
			else
				show_leave(decoder, stack, TRACE_END_RETURN, stack->now, NULL);
			continue;
		}
		call.flags = *scan.ops == TRACE_OP_TAIL ? TRACE_CALL_TAIL : 0;
		call.edge = peek_entry(&scan, &peek, call.flags);
		if (unlikely(!call.edge || level >= TRACE_MAX_DEPTH))
			break;
		advance(decoder, call.flags ? 0 : decoder->cost.entry, peek.delta, filtered);
		call.start_ns = stack->now;
		if (runs) {
			stack->level = level;
			version1_enter(decoder, stack, &call);
			level = stack->level;
		}
		if (filtered)
			filtering_open(decoder, stack, call);
		else
			show_enter(decoder, stack, call, level);
		level++;
	}
	stack->level = level;
	ops->at = scan.ops;
	times->at = scan.times;
}

/* A call that may yet end in a batch. If the run ends first, it becomes an ordinary call. */
struct plain_frame {
	const struct trace_edge *edge;
	uint64_t left_ns; /* at its start */
	uint64_t children_ns, overhead_ns;
	uint32_t function;
	bool recursive, tail;
	bool continues; /* as in struct version1_frame */
};

struct batch {
	struct plain_frame frames[BATCH_DEPTH]; /* the first stands for the innermost shown call */
	struct trace_plain_call calls[BATCH_CALLS + BATCH_DEPTH];
};

static void deliver(struct decoder *decoder, const struct batch *batch,
                    const struct trace_plain_call *end, const struct plain_frame *deepest)
{
	const struct stack *stack = decoder->stack;

	if (end == batch->calls)
		return;
	decoder->visitor.batch(
		decoder->visitor.context,
		&(struct trace_batch){
			.calls = batch->calls,
			.count = (size_t)(end - batch->calls),
			.functions = decoder->file->trace.functions.items,
			.thread = stack->public.thread,
			.max_depth = stack->level + (uint32_t)(deepest - batch->frames),
		});
}

static void show_frames(struct decoder *decoder, const struct plain_frame *frames,
                        const struct plain_frame *top)
{
	struct stack *stack = decoder->stack;

	show_absence(stack, (struct absence){ frames->children_ns, 0, frames->overhead_ns });
	for (const struct plain_frame *frame = top; frame > frames; frame--)
		decoder->recursion.items[frame->function].open--;
	for (const struct plain_frame *frame = frames + 1; frame <= top; frame++) {
		struct opening call = {
			.edge = frame->edge,
			.thread = stack->public.thread,
			.start_ns = decoder->file->trace.last_ns - frame->left_ns,
			.flags = frame->tail ? TRACE_CALL_TAIL : 0,
		};

		if (is_version1(decoder))
			version1_place(decoder, stack, frame->edge, frame->continues);
		show_enter(decoder, stack, call, stack->level++);
		array_last(&stack->calls)->children_ns = frame->children_ns;
		array_last(&stack->calls)->overhead_ns = frame->overhead_ns;
	}
}

SPECIALISED void open_plain(struct decoder *decoder, struct plain_frame *frame,
                            const struct trace_edge *edge, uint64_t left_ns, bool tail)
{
	uint32_t function = edge->function->index;
	struct recursion *recursion = recursion_of(decoder, decoder->stack, edge->function, 0);

	*frame = (struct plain_frame){
		edge, left_ns, 0, 0, function, recursion->open++, tail, false
	};
}

SPECIALISED struct trace_plain_call close_plain(struct decoder *decoder, struct plain_frame *frame,
                                                uint64_t left_ns)
{
	uint64_t ns = frame->left_ns - left_ns;

	decoder->recursion.items[frame->function].open--;
	frame[-1].children_ns += ns;
	return (struct trace_plain_call){ ns, ns - frame->children_ns - frame->overhead_ns,
		                          frame->overhead_ns, frame->function, frame->recursive };
}

/* Outside all calls there is a spare one, whose debts nobody asks for. */
static uint32_t innermost_function(const struct decoder *decoder)
{
	const struct stack *stack = decoder->stack;

	return stack->calls.count ? array_last(&stack->calls)->function->index
	                          : (uint32_t)decoder->file->trace.functions.count;
}

/* How many calls a tail call to @function ends, of the run that ends at @top. */
SPECIALISED unsigned ended_by(const struct plain_frame *top, uint32_t function)
{
	for (unsigned length = 1;; length++, top--) {
		if (top->function == function)
			return length;
		if (!top->continues)
			return 0;
	}
}

/* Most calls end within the run that they begin in, and never need a struct trace_call. */
SPECIALISED void sum_up(struct decoder *decoder, struct cursor *ops, struct cursor *times,
                        bool runs)
{
	struct chunk_scan scan = scan_begin(decoder, ops, times);
	const struct event_cost cost = decoder->cost;
	struct batch batch;
	struct plain_frame *top = batch.frames, *deepest = top;
	struct trace_plain_call *next = batch.calls;

	*top = (struct plain_frame){ .function = innermost_function(decoder) };
	for (struct peek peek; peek_event(&scan, &peek);) {
		const struct trace_edge *edge;

		if (*scan.ops == TRACE_END_RETURN) {
			if (unlikely(top == batch.frames))
				break;
			scan_take(&scan, &peek);
			top->overhead_ns +=
				decoder_pay(decoder, top->function, cost.exit, peek.delta);
			do
				*next++ = close_plain(decoder, top--, scan.left_ns);
			while (runs && top[1].continues);
		} else {
			bool tail = *scan.ops == TRACE_OP_TAIL, continues = runs && tail;

			edge = peek_entry(&scan, &peek, tail);
			if (unlikely(!edge || top == &batch.frames[BATCH_DEPTH - 1] ||
			             (continues && top == batch.frames)))
				break;
			scan_take(&scan, &peek);
			top->overhead_ns += decoder_pay(decoder, top->function,
			                                tail ? 0 : cost.entry, peek.delta);
			for (unsigned count = continues ? ended_by(top, edge->function->index) : 0;
			     count; count--) {
				continues = top->continues;
				*next++ = close_plain(decoder, top--, scan.left_ns);
			}
			open_plain(decoder, ++top, edge, scan.left_ns, tail);
			top->continues = continues;
			deepest = max(deepest, top);
			if (!runs || !tail)
				continue;
		}
		if (unlikely(next >= batch.calls + BATCH_CALLS)) {
			deliver(decoder, &batch, next, deepest);
			next = batch.calls;
		}
	}
	deliver(decoder, &batch, next, deepest);
	show_frames(decoder, batch.frames, top);
	decoder->stack->now = scan_now(decoder, &scan);
	ops->at = scan.ops;
	times->at = scan.times;
}

static __attribute__((noinline)) void sum_up_calls(struct decoder *decoder, struct cursor *ops,
                                                   struct cursor *times)
{
	sum_up(decoder, ops, times, false);
}

static __attribute__((noinline)) void sum_up_runs(struct decoder *decoder, struct cursor *ops,
                                                  struct cursor *times)
{
	sum_up(decoder, ops, times, true);
}

void decode_plain(struct decoder *decoder, struct cursor *ops, struct cursor *times)
{
	const struct stack *stack = decoder->stack;
	bool runs = is_version1(decoder);

	if (decoder->visitor.batch && !decoder->filtered) {
		if (stack->begun && stack->level < TRACE_MAX_DEPTH)
			(runs ? sum_up_runs : sum_up_calls)(decoder, ops, times);
	} else if (runs) {
		show_calls(decoder, ops, times, decoder->filtered, true);
	} else if (decoder->filtered) {
		show_calls(decoder, ops, times, true, false);
	} else {
		show_calls(decoder, ops, times, false, false);
	}
}
