/*
 * Encodes events. All stacks share one stream, so a thread needs no buffer of its own.
 *
 * An event that follows closely on the one before is written as in burst.h. Any other comes
 * through begin_event_slowly(), which catches up on what was put off: a new chunk,
 * the restating of stacks, a switch, time off the CPU and a waiting payload.
 */
#include <errno.h>

#include "trace/write/burst.h"
#include "trace/write/encoder.h"

/* The current stack */

static void load_frames(struct encoder *e)
{
	struct trace_writer_stack *stack = e->stack;

	e->hot.bottom = stack->frames.items;
	e->hot.top = e->hot.bottom + stack->depth;
	e->hot.ceiling = e->hot.bottom + min(stack->frames.count, (size_t)TRACE_MAX_DEPTH);
}

/* Payloads */

static inline void put_payload(struct encoder *e, enum trace_payload kind, uint32_t owner,
                               const uint8_t *payload, size_t size)
{
	const struct trace_table *counts = &e->whole->field_counts[kind];
	size_t words = owner < counts->count ? ((const uint8_t *)counts->items)[owner] : 0;
	uint64_t *last = trace_history_row(&e->history, kind, owner), word;
	uint8_t *at = e->hot.ops;

	if (unlikely(!e->has_history))
		memset(&e->history, 0, sizeof(e->history));
	e->has_history = true;
	size = min(size, (size_t)TRACE_MAX_PAYLOAD);
	words = min(words, size / sizeof(word));
	at = trace_put_varint(trace_put_varint(at, owner), words);
	for (; words; words--, payload += sizeof(word), size -= sizeof(word)) {
		__builtin_memcpy(&word, payload, sizeof(word));
		at = trace_put_varint(at, trace_zigzag(word - *last));
		*last++ = word;
	}
	at = trace_put_varint(at, size);
	e->hot.ops = size ? mempcpy(at, payload, size) : at;
}

/* A payload waits for its event, so that no chunk ends between the two. */
static void hold_payload(struct encoder *e, enum trace_payload kind, uint32_t function,
                         const void *payload, size_t size)
{
	struct held_payload *held = &e->held[kind];

	held->function = function;
	held->size = min(size, sizeof(held->bytes));
	memcpy(held->bytes, payload, held->size);
	e->holding[kind] = true;
	go_slowly(e);
}

static void put_held(struct encoder *e, enum trace_payload kind, enum trace_op op)
{
	if (!e->holding[kind])
		return;
	e->holding[kind] = false;
	put(e, op);
	put_payload(e, kind, e->held[kind].function, e->held[kind].bytes, e->held[kind].size);
}

void trace_writer_arguments(struct trace_writer *writer, uint32_t function, const void *payload,
                            size_t size)
{
	hold_payload(encoder_of(writer), TRACE_PAYLOAD_ARGUMENTS, function, payload, size);
}

void trace_writer_result(struct trace_writer *writer, uint32_t function, const void *payload,
                         size_t size)
{
	hold_payload(encoder_of(writer), TRACE_PAYLOAD_RESULT, function, payload, size);
}

/* The cost of recording */

static void put_extension(struct encoder *e, enum trace_extension kind, const uint64_t *numbers,
                          size_t count)
{
	uint8_t *size;

	put(e, TRACE_OP_EXTENSION);
	put(e, kind);
	size = e->hot.ops++;
	for (size_t i = 0; i < count; i++)
		put(e, numbers[i]);
	*size = (uint8_t)(e->hot.ops - size - 1);
}

static void put_costs(struct encoder *e)
{
	if (!e->cost_stated)
		put_extension(e, TRACE_EXTENSION_EVENT_COST,
		              (uint64_t[]){ e->cost.entry, e->cost.exit }, 2);
	e->cost_stated = true;
	if (e->stack->overhead >= COST_UNIT)
		put_extension(e, TRACE_EXTENSION_OVERHEAD,
		              &(uint64_t){ e->stack->overhead / COST_UNIT }, 1);
	e->stack->overhead %= COST_UNIT;
}

void trace_writer_event_cost(struct trace_writer *writer, struct event_cost cost)
{
	struct encoder *e = encoder_of(writer);

	e->cost = cost;
	e->cost_stated = false;
	go_slowly(e);
}

void trace_writer_overhead(struct trace_writer *writer, uint64_t cost)
{
	struct encoder *e = encoder_of(writer);

	if (!cost || !e->stack)
		return;
	e->stack->overhead += cost;
	go_slowly(e);
}

/* Events */

/* Writes all of an event but its operands, unless there is no stack to write it on. */
static bool begin_event_slowly(struct encoder *e, uint32_t op, uint64_t ns)
{
	if (!e->stack)
		return false;
	encoder_select_stack(e, ns);
	encoder_place_intervals(e, ns);
	put_costs(e);
	put_held(e, TRACE_PAYLOAD_RESULT, TRACE_OP_RESULT);
	put_held(e, TRACE_PAYLOAD_ARGUMENTS, TRACE_OP_ARGUMENTS);
	put(e, op);
	encoder_put_time(e, ns);
	if (!e->stack->excess)
		e->hot.ops_limit = e->ops + OUTPUT_OPS_MARK;
	return true;
}

static inline bool begin_event(struct encoder *e, uint32_t op, uint64_t ns)
{
	struct trace_burst burst = trace_burst_begin(&e->hot);

	if (unlikely(op >= 0x80 || !trace_burst_may_begin(&e->hot) ||
	             !trace_burst_advance(&burst, ns)))
		return begin_event_slowly(e, op, ns);
	*burst.ops++ = (uint8_t)op;
	trace_burst_end(&e->hot, &burst);
	return true;
}

static void put_event(struct encoder *e, enum trace_op op, uint64_t operand, uint64_t ns)
{
	if (begin_event(e, op, ns))
		put(e, operand);
}

static bool grow_frames(struct encoder *e)
{
	struct trace_writer_stack *stack = e->stack;

	stack->depth = (size_t)(e->hot.top - e->hot.bottom);
	if (stack->depth == TRACE_MAX_DEPTH ||
	    !trace_table_at(&stack->frames, stack->depth, sizeof(*e->hot.top), &e->out.error))
		return false;
	load_frames(e);
	return true;
}

static void push(struct trace_writer *writer, uint32_t edge, uint32_t flags)
{
	*writer->top++ = (struct trace_writer_frame){
		.start_ns = writer->now,
		.edge = edge << TRACE_FRAME_FLAG_BITS | flags,
		.thread = writer->thread,
	};
}

static void open_call(struct encoder *e, uint32_t edge, uint32_t flags, uint64_t ns)
{
	if (!e->stack)
		return;
	if (e->hot.top == e->hot.ceiling && !grow_frames(e)) {
		e->stack->excess++;
		if (!(flags & TRACE_FRAME_PARTIAL))
			put_event(e, TRACE_OP_UNTIMED, edge, ns);
		go_slowly(e);
		return;
	}
	if (flags & TRACE_FRAME_PARTIAL)
		put_event(e, TRACE_OP_PARTIAL, edge, ns);
	else if (flags & TRACE_FRAME_TAIL)
		put_event(e, TRACE_OP_TAIL, edge, ns);
	else
		begin_event(e, TRACE_OP_ENTER + edge, ns);
	push(&e->hot, edge, flags);
}

void trace_writer_enter(struct trace_writer *writer, uint32_t edge, uint64_t ns)
{
	if (!trace_burst_enter_once(writer, edge, ns))
		open_call(encoder_of(writer), edge, 0, ns);
}

void trace_writer_exit(struct trace_writer *writer, uint64_t ns)
{
	if (!trace_burst_exit_once(writer, ns))
		trace_writer_leave(writer, TRACE_END_RETURN, ns);
}

void trace_writer_partial(struct trace_writer *writer, uint32_t edge, uint64_t ns)
{
	open_call(encoder_of(writer), edge, TRACE_FRAME_PARTIAL, ns);
}

void trace_writer_leave(struct trace_writer *writer, enum trace_end how, uint64_t ns)
{
	struct encoder *e = encoder_of(writer);

	if (e->stack && e->stack->excess)
		e->stack->excess--;
	else if (writer->top != writer->bottom && begin_event(e, how, ns))
		writer->top--;
	e->holding[TRACE_PAYLOAD_RESULT] = false;
}

void trace_writer_tail(struct trace_writer *writer, uint32_t edge, uint64_t ns)
{
	open_call(encoder_of(writer), edge, TRACE_FRAME_TAIL, ns);
}

void trace_writer_untimed(struct trace_writer *writer, uint32_t edge, uint64_t ns)
{
	put_event(encoder_of(writer), TRACE_OP_UNTIMED, edge, ns);
}

void trace_writer_outer_exit(struct trace_writer *writer, uint32_t edge, enum trace_end how,
                             uint64_t ns)
{
	struct encoder *e = encoder_of(writer);
	struct trace_writer_stack *stack = e->stack;

	if (!stack || writer->top != writer->bottom || stack->outer_exits == TRACE_MAX_DEPTH)
		return;
	put_event(e, TRACE_OP_OUTER_EXIT, how, ns);
	output_record(&e->out, TRACE_RECORD_OUTER,
	              &(struct trace_outer_def){ stack->anchor, stack->outer_exits++, edge });
}

void trace_writer_suspended(struct trace_writer *writer, uint64_t from_ns, uint64_t to_ns)
{
	struct encoder *e = encoder_of(writer);

	from_ns = max(from_ns, writer->now);
	if (writer->top == writer->bottom || to_ns <= from_ns)
		return;
	put_event(e, TRACE_OP_SUSPENDED, to_ns - from_ns, to_ns);
	cover(e, from_ns, to_ns);
}

static size_t varint_size(uint64_t value)
{
	return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

void trace_writer_fold(struct trace_writer *writer, uint32_t edge, const struct trace_fold *fold)
{
	const uint64_t head[] = {
		edge,          fold->depth,       fold->tail ? TRACE_FRAME_TAIL : 0,
		fold->untimed, fold->overhead_ns, fold->parked_ns
	};
	struct encoder *e = encoder_of(writer);
	size_t size = 0;

	if (!e->stack)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(head); i++)
		size += varint_size(head[i]);
	for (size_t i = 0; i < fold->count; i++)
		size += varint_size(min(fold->buckets[i].calls, TRACE_MAX_FOLDED)) +
		        varint_size(fold->buckets[i].ns);
	encoder_make_room(e);
	e->in_group = true;
	put(e, TRACE_OP_EXTENSION);
	put(e, TRACE_EXTENSION_FOLD);
	put(e, size);
	for (size_t i = 0; i < ARRAY_SIZE(head); i++)
		put(e, head[i]);
	for (size_t i = 0; i < fold->count; i++) {
		put(e, min(fold->buckets[i].calls, TRACE_MAX_FOLDED));
		put(e, fold->buckets[i].ns);
	}
}

void trace_writer_group(struct trace_writer *writer, uint64_t start_ns, uint64_t end_ns,
                        uint64_t parked_ns)
{
	struct encoder *e = encoder_of(writer);

	if (!e->stack)
		return;
	start_ns = max(start_ns, writer->now);
	end_ns = max(end_ns, start_ns);
	encoder_select_stack(e, start_ns);
	e->in_group = true;
	put_extension(e, TRACE_EXTENSION_GROUP, &(uint64_t){ end_ns - start_ns }, 1);
	go_slowly(e);
	put_event(e, TRACE_OP_SUSPENDED, parked_ns, end_ns);
	cover(e, start_ns, end_ns);
	e->in_group = false;
}

void trace_writer_lost(struct trace_writer *writer, uint64_t count, uint64_t ns)
{
	struct encoder *e = encoder_of(writer);

	put_event(e, TRACE_OP_LOST, count, ns);
	e->lost += count;
	if (e->stack && writer->top == writer->bottom)
		encoder_put_anchor(e, ns);
}

void trace_writer_mark(struct trace_writer *writer, const char *text, size_t size, uint64_t ns)
{
	struct encoder *e = encoder_of(writer);

	size = min(size, (size_t)TRACE_MAX_TEXT);
	if (begin_event(e, TRACE_OP_MARK, ns))
		writer->ops = mempcpy(trace_put_varint(writer->ops, size), text, size);
}

void trace_writer_hit(struct trace_writer *writer, uint32_t tracepoint, const void *payload,
                      size_t size, uint64_t ns)
{
	struct encoder *e = encoder_of(writer);
	const struct trace_table *defined = &e->whole->tracepoints;

	/* The id comes from a ring. Readers would take an unknown one for a damaged chunk. */
	if (tracepoint >= defined->count || !((const uint8_t *)defined->items)[tracepoint]) {
		put_event(e, TRACE_OP_LOST, 1, ns);
		e->lost++;
	} else if (begin_event(e, TRACE_OP_TRACEPOINT, ns)) {
		put_payload(e, TRACE_PAYLOAD_TRACEPOINT, tracepoint, payload, size);
	}
}

/* Stacks */

static struct stack_slot *take_slot(struct encoder *e)
{
	struct stack_slot *slot;

	if (e->free_slot) {
		slot = (struct stack_slot *)e->slots.items + e->free_slot - 1;
		e->free_slot = slot->next_free;
		return slot;
	}
	if (e->slots_used == TRACE_MAX_STACKS) {
		output_fail(&e->out, -EOVERFLOW);
		return NULL;
	}
	slot = trace_table_at(&e->slots, e->slots_used, sizeof(*slot), &e->out.error);
	if (slot)
		e->slots_used++;
	return slot;
}

struct trace_writer_stack *trace_writer_stack_begin(struct trace_writer *writer,
                                                    enum trace_stack_kind kind)
{
	struct encoder *e = encoder_of(writer);
	struct stack_slot *slot = take_slot(e);
	struct trace_writer_stack *stack = slot ? calloc(1, sizeof(*stack)) : NULL;

	if (!stack || !trace_table_at(&stack->frames, 7, sizeof(*writer->top), &e->out.error)) {
		output_fail(&e->out, -ENOMEM);
		free(stack);
		return NULL;
	}
	stack->kind = kind;
	stack->slot = (uint32_t)(slot - (struct stack_slot *)e->slots.items);
	slot->stack = stack;
	return stack;
}

void trace_writer_stack_end(struct trace_writer *writer, struct trace_writer_stack *stack)
{
	struct encoder *e = encoder_of(writer);
	struct stack_slot *slot;

	if (!stack)
		return;
	if (stack == e->stack)
		trace_writer_switch(writer, NULL, 0);
	if (stack->number) {
		if (stack->kind == TRACE_STACK_THREAD)
			encoder_spill_intervals(e, stack->thread);
		encoder_make_room(e);
		put(e, TRACE_OP_STACK_END);
		put(e, stack->slot);
		if (stack->depth)
			cover(e, stack->now, stack->now);
		TAILQ_REMOVE(&e->numbered, stack, by_number);
	}
	slot = (struct stack_slot *)e->slots.items + stack->slot;
	*slot = (struct stack_slot){ .next_free = e->free_slot };
	e->free_slot = stack->slot + 1;
	free(stack->frames.items);
	free(stack);
}

void trace_writer_segment(struct trace_writer *writer, const struct trace_writer_stack *stack,
                          const struct trace_writer_stack *below)
{
	struct encoder *e = encoder_of(writer);

	if (stack && below && below->number && below->number < stack->number &&
	    e->segments++ < TRACE_MAX_SEGMENTS)
		output_record(&e->out, TRACE_RECORD_SEGMENT,
		              &(struct trace_segment_def){ stack->number, below->slot });
}

void trace_writer_switch(struct trace_writer *writer, struct trace_writer_stack *stack,
                         uint32_t thread)
{
	struct encoder *e = encoder_of(writer);

	if (stack == e->stack && thread == writer->thread)
		return;
	encoder_deselect(e);
	e->stack = stack;
	writer->thread = thread;
	writer->top = writer->bottom = writer->ceiling = NULL;
	if (stack) {
		writer->now = stack->now;
		load_frames(e);
	}
}

/* The writer as a whole */

struct trace_writer *trace_writer_create(const struct trace_sink *sink)
{
	struct encoder *e = malloc(sizeof(*e));

	if (!e)
		return NULL;
	memset(e, 0, offsetof(struct encoder, held));
	e->whole = e;
	e->hot.ops = e->ops;
	e->hot.times = e->times;
	TAILQ_INIT(&e->numbered);
	go_slowly(e);
	output_begin(&e->out, sink);
	return &e->hot;
}

int trace_writer_error(const struct trace_writer *writer)
{
	return encoder_of(writer)->out.error;
}

int trace_writer_flush(struct trace_writer *writer)
{
	encoder_end_chunk(encoder_of(writer));
	return trace_writer_error(writer);
}

int trace_writer_close(struct trace_writer *writer)
{
	struct encoder *e = encoder_of(writer);
	int error;

	for (uint32_t i = 0; i < e->slots_used; i++)
		trace_writer_stack_end(writer, ((struct stack_slot *)e->slots.items)[i].stack);
	encoder_end_intervals(e);
	encoder_end_chunk(e);
	output_end(&e->out);
	error = e->out.error;

	free(e->slots.items);
	free(e->tracepoints.items);
	for (size_t i = 0; i < ARRAY_SIZE(e->field_counts); i++)
		free(e->field_counts[i].items);
	free(e);
	return error;
}

bool trace_writer_is_empty(const struct trace_writer *writer)
{
	return !encoder_of(writer)->stacks;
}
