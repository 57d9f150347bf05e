/* Filling a chunk of events, and restating the stacks at its head. */
#include "trace/write/encoder.h"

/* Stacks are restated once this many times their size has been written since the last time. */
#define KEY_RATIO 16

static uint64_t position(const struct encoder *e)
{
	return e->written + (size_t)(e->hot.ops - e->ops) + (size_t)(e->hot.times - e->times);
}

void encoder_deselect(struct encoder *e)
{
	if (e->selected)
		cover(e, UINT64_MAX, e->hot.now);
	if (e->stack) {
		e->stack->depth = (size_t)(e->hot.top - e->hot.bottom);
		e->stack->now = e->hot.now;
	}
	e->selected = false;
	go_slowly(e);
}

void encoder_end_chunk(struct encoder *e)
{
	struct trace_section sections[] = {
		{ e->ops, (size_t)(e->hot.ops - e->ops), false },
		{ e->times, (size_t)(e->hot.times - e->times), true },
	};

	encoder_deselect(e);
	if (e->lost != e->lost_recorded && e->whole == e) {
		e->lost_recorded = e->lost;
		output_record(&e->out, TRACE_RECORD_RUN,
		              &(struct trace_run){ .lost_events = e->lost });
	}
	output_flush_records(&e->out);
	if (e->chunk_open)
		output_chunk(&e->out, e->header, sections, ARRAY_SIZE(sections));
	e->written = position(e);
	e->hot.ops = e->ops;
	e->hot.times = e->times;
	e->chunk_open = false;
}

static void open_chunk(struct encoder *e)
{
	e->header =
		(struct trace_chunk_header){ .type = TRACE_CHUNK_EVENTS, .first_ns = UINT64_MAX };
	e->chunk_open = true;
	e->has_history = false;
}

static bool chunk_is_full(const struct encoder *e)
{
	return e->hot.ops >= e->ops + OUTPUT_OPS_MARK ||
	       e->hot.times >= e->times + OUTPUT_TIMES_MARK;
}

static void put_state_op(struct encoder *e, enum trace_op op)
{
	if (chunk_is_full(e)) {
		encoder_end_chunk(e);
		open_chunk(e);
	}
	put(e, op);
}

static void put_stack(struct encoder *e, const struct trace_writer_stack *stack)
{
	put(e, stack->slot);
	put(e, stack->number);
	put(e, stack->kind);
	put(e, stack->thread);
}

static void restate_stack(struct encoder *e, const struct trace_writer_stack *stack)
{
	const struct trace_writer_frame *frames = stack->frames.items;
	uint64_t ns = stack->anchor_ns;

	put_state_op(e, TRACE_OP_STATE);
	put_stack(e, stack);
	put(e, stack->now);
	put(e, stack->anchor);
	put(e, stack->anchor_ns);
	put(e, stack->outer_exits);
	for (size_t i = 0; i < stack->depth; i++) {
		put_state_op(e, TRACE_OP_STATE_FRAME);
		put(e, frames[i].edge);
		put(e, frames[i].thread);
		put(e, frames[i].start_ns - ns);
		ns = frames[i].start_ns;
	}
}

static void restate(struct encoder *e)
{
	const struct trace_writer_stack *stack;
	uint64_t start = position(e);

	e->header.flags = TRACE_CHUNK_KEY;
	e->cost_stated = !e->cost.entry && !e->cost.exit;
	TAILQ_FOREACH(stack, &e->numbered, by_number)
	restate_stack(e, stack);
	put_state_op(e, TRACE_OP_STATE_END);
	e->next_key = position(e) + KEY_RATIO * (position(e) - start) + e->slots_used;
}

void encoder_make_room(struct encoder *e)
{
	while (!e->chunk_open || chunk_is_full(e)) {
		if (e->chunk_open)
			encoder_end_chunk(e);
		open_chunk(e);
		if (e->written >= e->next_key && !e->in_group)
			restate(e);
	}
}

void encoder_put_time(struct encoder *e, uint64_t ns)
{
	ns = max(ns, e->hot.now);
	cover(e, ns, ns);
	e->hot.times = trace_put_varint(e->hot.times, ns - e->hot.now);
	e->hot.now = ns;
}

void encoder_put_anchor(struct encoder *e, uint64_t ns)
{
	e->stack->anchor = ++e->whole->anchors;
	put(e, TRACE_OP_ANCHOR);
	put(e, e->stack->anchor);
	encoder_put_time(e, ns);
	e->stack->anchor_ns = e->hot.now;
	e->stack->outer_exits = 0;
}

void encoder_select_stack(struct encoder *e, uint64_t ns)
{
	struct trace_writer_stack *stack = e->stack;

	encoder_make_room(e);
	if (e->selected)
		return;
	e->selected = true;
	stack->thread = e->hot.thread;
	if (stack->number) {
		put(e, TRACE_OP_SWITCH);
		put(e, stack->slot);
		put(e, stack->thread);
		return;
	}
	stack->number = ++e->whole->stacks;
	TAILQ_INSERT_TAIL(&e->numbered, stack, by_number);
	put(e, TRACE_OP_STACK);
	put_stack(e, stack);
	encoder_put_anchor(e, ns);
}
