/*
 * Parses chunks of events. Whatever a chunk holds, what goes on from here is well nested, in time
 * order on each stack and within the trace's bounds; an operation that is not ends the chunk.
 */
#include "trace/read/show.h"

/* Arguments or a result cost the program about as much as so many entries. */
#define PAYLOAD_EVENTS 3

struct input {
	struct cursor ops, times;
	struct trace_history history;
};

static bool reject(struct input *in)
{
	return cursor_fail(&in->ops);
}

static const struct trace_edge *find_edge(struct decoder *decoder, struct input *in, uint64_t id)
{
	const struct trace_edge *edge = definition_find(decoder->file, TRACE_RECORD_EDGE, id);

	if (!edge && !decoder->file->unknown_edge)
		reject(in);
	return edge ? edge : decoder->file->unknown_edge;
}

static const struct trace_thread *read_thread(struct decoder *decoder, struct input *in)
{
	const struct trace_thread *thread =
		definition_find(decoder->file, TRACE_RECORD_THREAD, cursor_varint(&in->ops));

	if (!thread && !decoder->file->unknown_thread)
		reject(in);
	return thread ? thread : decoder->file->unknown_thread;
}

/* The gap before the current stack's time holds @cost, and any overhead that was announced. */
static void charge(struct decoder *decoder, uint64_t cost, uint64_t gap_ns)
{
	cost += decoder->overhead;
	decoder->overhead = 0;
	if (decoder->filtered)
		filtering_charge(decoder, decoder->stack, cost, gap_ns);
	else
		show_charge(decoder, decoder->stack, cost, gap_ns);
}

struct timed_event {
	const struct trace_edge *entered; /* by a plain entry */
	uint32_t cost;
	uint64_t parked_ns; /* of the gap before it */
};

/* Moves the current stack's clock to the event's time. False if the event is no good. */
static bool advance(struct decoder *decoder, struct input *in, struct timed_event event)
{
	uint64_t delta = cursor_varint(&in->times);
	struct stack *stack = decoder->stack;

	if (in->ops.bad || in->times.bad || !stack || decoder->phase != DECODER_RUNNING ||
	    delta > decoder->file->trace.last_ns - stack->now ||
	    stack->now + delta < stack->back_ns)
		return reject(in);
	if (is_version1(decoder))
		version1_advance(decoder, stack, event.entered, delta);
	event.parked_ns = min(event.parked_ns, delta);
	stack->now += delta - event.parked_ns;
	charge(decoder, event.cost, delta - event.parked_ns);
	stack->now += event.parked_ns;
	return true;
}

/* An event that the program did not write, or that cost it what an entry does. */
#define FREE_EVENT ((struct timed_event){ 0 })
#define WRITTEN_EVENT ((struct timed_event){ .cost = decoder->cost.entry })

/* Calls */

static struct opening take_opening(struct decoder *decoder, const struct trace_edge *edge,
                                   uint16_t flags)
{
	struct stack *stack = decoder->stack;
	struct opening call = { edge, stack->public.thread, decoder->arguments, stack->now, flags };

	decoder->arguments = NULL;
	return call;
}

/* A call that was running when a child's record began was made by its parent. */
static void mark_inherited(struct opening *call)
{
	if (call->flags & TRACE_CALL_PARTIAL && call->thread->process->forked)
		call->flags |= TRACE_CALL_INHERITED;
}

static void open_call(struct decoder *decoder, struct input *in, struct opening call)
{
	struct stack *stack = decoder->stack;

	if (stack->level == 2 * TRACE_MAX_DEPTH) {
		decoder_drop(decoder, call.arguments);
		reject(in);
		return;
	}
	if (is_version1(decoder))
		version1_enter(decoder, stack, &call);
	if (decoder->filtered)
		filtering_open(decoder, stack, call);
	else
		show_enter(decoder, stack, call, stack->level);
	stack->level++;
}

static void decode_exit(struct decoder *decoder, struct input *in, enum trace_end how)
{
	uint32_t cost = how < TRACE_END_UNFINISHED ? decoder->cost.exit : 0;

	if (!advance(decoder, in, (struct timed_event){ .cost = cost }) ||
	    decoder->stack->level == decoder->stack->outers)
		reject(in);
	else if (is_version1(decoder))
		version1_exit(decoder, decoder->stack, how);
	else
		decoder_close_call(decoder, decoder->stack, how);
}

static void decode_entry(struct decoder *decoder, struct input *in, uint64_t id, uint16_t flags)
{
	const struct trace_edge *edge = find_edge(decoder, in, id);
	uint32_t cost = flags & (TRACE_CALL_TAIL | TRACE_CALL_PARTIAL) ? 0 : decoder->cost.entry;
	struct opening call;

	if (!edge || !advance(decoder, in, (struct timed_event){ flags ? NULL : edge, cost, 0 }))
		return;
	call = take_opening(decoder, edge, flags);
	mark_inherited(&call);
	if (flags != TRACE_CALL_UNTIMED)
		open_call(decoder, in, call);
	else if (decoder->filtered)
		filtering_untimed(decoder, decoder->stack, call);
	else
		show_untimed(decoder, decoder->stack, call, decoder->stack->level);
}

/* Opens the calls that were running at an anchor, but for the @exits that have ended since. */
static void open_outer_calls(struct decoder *decoder, struct input *in, uint64_t anchor,
                             uint64_t ns, uint64_t exits)
{
	const struct trace *trace = &decoder->file->trace;
	const struct outer_call *calls;
	size_t count = outer_calls_at(decoder->file, anchor, &calls);
	struct stack *stack = decoder->stack;

	if (count > decoder->outer_credit) {
		reject(in);
		return;
	}
	decoder->outer_credit -= count;
	for (; count > exits && !in->ops.bad; count--) {
		struct opening call = { calls[count - 1].edge, stack->public.thread, NULL, ns,
			                TRACE_CALL_PARTIAL };

		/* Otherwise its entry may just be missing. */
		if (!trace->overwritten && !trace->run.lost_events)
			mark_inherited(&call);
		open_call(decoder, in, call);
	}
	stack->outers = stack->level;
}

static void decode_anchor(struct decoder *decoder, struct input *in)
{
	uint64_t anchor = cursor_varint(&in->ops);
	struct stack *stack = decoder->stack;

	if (!advance(decoder, in, FREE_EVENT) || !stack)
		return;
	while (stack->level)
		decoder_close_call(decoder, stack, TRACE_END_LOST);
	open_outer_calls(decoder, in, anchor, stack->now, 0);
}

static void decode_outer_exit(struct decoder *decoder, struct input *in)
{
	enum trace_end how = cursor_up_to(&in->ops, TRACE_END_LOST);

	if (advance(decoder, in, FREE_EVENT) && decoder->stack->outers &&
	    decoder->stack->level == decoder->stack->outers)
		decoder_close_call(decoder, decoder->stack, how);
}

static void decode_values(struct decoder *decoder, struct input *in, enum trace_payload kind)
{
	struct trace_values **values =
		kind == TRACE_PAYLOAD_RESULT ? &decoder->result : &decoder->arguments;
	const struct trace_function *function;
	struct parsed_payload payload;

	payload_parse(&in->ops, &in->history, kind, &payload);
	decoder->overhead += PAYLOAD_EVENTS * (uint64_t)decoder->cost.entry;
	if (in->ops.bad || !decoder->visitor.values)
		return;
	function = definition_find(decoder->file, TRACE_RECORD_FUNCTION, payload.owner);
	decoder_drop(decoder, *values);
	*values = decoder_keep(decoder, payload_values(decoder->file, &payload,
	                                               function ? function->fields[kind] : NULL));
}

/* Other events */

/* Takes charge of the event's values and text. */
static void deliver(struct decoder *decoder, struct stack *stack, struct trace_event event)
{
	if (decoder->filtered) {
		filtering_event(decoder, stack, event);
		return;
	}
	if (stack && event.kind == TRACE_EVENT_OFF_CPU)
		show_absence(stack, (struct absence){ .off_cpu_ns = event.end_ns - event.ns });
	show_event(decoder, stack, &event);
	decoder_drop(decoder, event.values);
	decoder_drop(decoder, event.text);
}

static void deliver_here(struct decoder *decoder, struct trace_event event)
{
	event.ns = decoder->stack->now;
	event.thread = decoder->stack->public.thread;
	deliver(decoder, decoder->stack, event);
}

static void decode_lost(struct decoder *decoder, struct input *in)
{
	struct trace_event event = { .kind = TRACE_EVENT_LOST, .count = cursor_varint(&in->ops) };

	if (advance(decoder, in, FREE_EVENT))
		deliver_here(decoder, event);
}

static void decode_mark(struct decoder *decoder, struct input *in)
{
	struct trace_event event = { .kind = TRACE_EVENT_MARK };
	struct cursor text = cursor_bytes(&in->ops);
	size_t size = min(cursor_left(&text), (size_t)TRACE_MAX_TEXT);

	if (!advance(decoder, in, WRITTEN_EVENT))
		return;
	event.text = decoder_keep(decoder, xstrndup((const char *)text.at, size));
	deliver_here(decoder, event);
}

static void decode_tracepoint(struct decoder *decoder, struct input *in)
{
	struct trace_event event = { .kind = TRACE_EVENT_TRACEPOINT };
	struct parsed_payload payload;

	payload_parse(&in->ops, &in->history, TRACE_PAYLOAD_TRACEPOINT, &payload);
	event.tracepoint = definition_find(decoder->file, TRACE_RECORD_TRACEPOINT, payload.owner);
	if (!event.tracepoint)
		event.tracepoint = decoder->file->unknown_tracepoint;
	/* Its id came from a ring. One that was scribbled on must not cost the calls around it. */
	if (!advance(decoder, in, WRITTEN_EVENT) || !event.tracepoint)
		return;
	if (decoder->visitor.event)
		event.values = decoder_keep(
			decoder, payload_values(decoder->file, &payload, event.tracepoint->fields));
	deliver_here(decoder, event);
}

static bool within_trace(const struct decoder *decoder, uint64_t ns, uint64_t duration)
{
	const struct trace *trace = &decoder->file->trace;

	return ns >= trace->first_ns && ns <= trace->last_ns && duration <= trace->last_ns - ns;
}

static void decode_off_cpu(struct decoder *decoder, struct input *in)
{
	struct trace_event event = { .kind = TRACE_EVENT_OFF_CPU,
		                     .thread = read_thread(decoder, in) };
	uint64_t flags = cursor_varint(&in->ops), duration;
	struct stack *stack = flags & TRACE_OFF_CPU_IN_PLACE ? decoder->stack : NULL;

	event.ns = cursor_varint(&in->ops);
	duration = cursor_varint(&in->ops);
	if (in->ops.bad || !within_trace(decoder, event.ns, duration)) {
		reject(in);
		return;
	}
	event.end_ns = event.ns + duration;
	event.preempted = flags & TRACE_OFF_CPU_PREEMPTED;
	if (stack && event.ns < max(stack->now, stack->back_ns))
		stack = NULL;
	if (stack)
		stack->back_ns = event.end_ns;
	deliver(decoder, stack, event);
}

static void decode_suspended(struct decoder *decoder, struct input *in)
{
	uint64_t duration = cursor_varint(&in->ops);
	struct stack *stack = decoder->stack;
	uint64_t before = stack ? stack->now : 0, away = group_total(decoder, &decoder->overhead);

	away += min(duration, UINT64_MAX - away);
	if (!stack || !advance(decoder, in, (struct timed_event){ .parked_ns = away })) {
		reject(in);
		return;
	}
	duration = min(duration, stack->now - before);
	if (decoder->group.paths.count)
		group_show(decoder, stack,
		           stack->now - min(max(decoder->group.span_ns, away), stack->now - before),
		           duration);
	else if (decoder->filtered)
		filtering_parked(decoder, stack, stack->now - duration);
	else
		show_absence(stack, (struct absence){ .parked_ns = duration });
}

/* Stacks */

static struct trace_stack read_stack(struct decoder *decoder, struct input *in)
{
	struct trace_stack stack = { .slot = cursor_up_to(&in->ops, TRACE_MAX_STACKS - 1) };
	uint64_t kind;

	stack.number = cursor_varint(&in->ops);
	kind = cursor_varint(&in->ops);
	stack.kind =
		kind <= TRACE_STACK_SIGNAL ? (enum trace_stack_kind)kind : TRACE_STACK_COROUTINE;
	stack.thread = read_thread(decoder, in);
	return stack;
}

static bool create_stack(struct decoder *decoder, struct input *in, struct trace_stack public,
                         uint64_t now)
{
	if (in->ops.bad || !public.number || !within_trace(decoder, now, 0) ||
	    trace_map_get(&decoder->slots, public.slot))
		return reject(in);
	decoder_add_stack(decoder, public, now);
	return true;
}

static struct stack *read_slot(struct decoder *decoder, struct input *in)
{
	struct stack *stack = (void *)trace_map_get(&decoder->slots, cursor_varint(&in->ops));

	if (!stack || decoder->phase != DECODER_RUNNING)
		reject(in);
	return stack;
}

static void decode_switch(struct decoder *decoder, struct input *in)
{
	struct stack *stack = read_slot(decoder, in);
	const struct trace_thread *thread = read_thread(decoder, in);

	if (in->ops.bad)
		return;
	stack->public.thread = thread;
	decoder->stack = stack;
}

/* A new stack's first operation is an anchor, whose time counts from 0. */
static void decode_stack(struct decoder *decoder, struct input *in)
{
	struct trace_stack stack = read_stack(decoder, in);
	uint64_t op = cursor_varint(&in->ops), anchor = cursor_varint(&in->ops);
	uint64_t now = cursor_varint(&in->times);

	if (op != TRACE_OP_ANCHOR || in->times.bad)
		reject(in);
	else if (create_stack(decoder, in, stack, now))
		open_outer_calls(decoder, in, anchor, now, 0);
}

static void decode_stack_end(struct decoder *decoder, struct input *in)
{
	struct stack *stack = read_slot(decoder, in);

	if (!in->ops.bad)
		decoder_end_stack(decoder, stack, RELEASE_UNFINISHED);
}

/*
 * After damage, a restated call has either been ended as lost or never been seen. Either way it
 * goes on from here as a partial call, so that nothing counts twice.
 */
static void decode_state(struct decoder *decoder, struct input *in)
{
	struct trace_stack stack = read_stack(decoder, in);
	uint64_t now = cursor_varint(&in->ops), anchor = cursor_varint(&in->ops);
	uint64_t anchor_ns = cursor_varint(&in->ops), exits = cursor_varint(&in->ops);

	if (decoder->phase != DECODER_LOADING)
		return;
	/* The chunks that gave the trace its bounds may be among the missing. */
	if (decoder->after_damage)
		now = anchor_ns =
			max(min(now, decoder->file->trace.last_ns), decoder->file->trace.first_ns);
	decoder->frame_ns = anchor_ns;
	if (anchor_ns > now || !within_trace(decoder, anchor_ns, 0))
		reject(in);
	else if (create_stack(decoder, in, stack, now))
		open_outer_calls(decoder, in, anchor, anchor_ns, exits);
}

static void decode_state_frame(struct decoder *decoder, struct input *in)
{
	uint64_t word = cursor_varint(&in->ops), delta;
	struct opening call = { .thread = read_thread(decoder, in) };

	delta = cursor_varint(&in->ops);
	if (decoder->phase != DECODER_LOADING)
		return;
	call.edge = find_edge(decoder, in, word >> TRACE_FRAME_FLAG_BITS);
	if (decoder->after_damage) {
		word = TRACE_FRAME_PARTIAL;
		delta = 0;
	}
	if (in->ops.bad || !decoder->stack || delta > decoder->stack->now - decoder->frame_ns) {
		reject(in);
		return;
	}
	call.start_ns = decoder->frame_ns += delta;
	call.flags = (word & TRACE_FRAME_PARTIAL ? TRACE_CALL_PARTIAL : 0) |
	             (word & TRACE_FRAME_TAIL ? TRACE_CALL_TAIL : 0);
	if (!decoder->after_damage)
		mark_inherited(&call);
	open_call(decoder, in, call);
}

/* Chunks */

static void decode_extension(struct decoder *decoder, struct input *in)
{
	uint64_t kind = cursor_varint(&in->ops);
	struct cursor bytes = cursor_bytes(&in->ops);

	if (kind == TRACE_EXTENSION_EVENT_COST && !is_version1(decoder)) {
		decoder->cost.entry = (uint32_t)cursor_varint(&bytes);
		decoder->cost.exit = (uint32_t)cursor_varint(&bytes);
	} else if (kind == TRACE_EXTENSION_OVERHEAD && !is_version1(decoder)) {
		decoder->overhead += cursor_varint(&bytes) * COST_UNIT;
	} else if (kind == TRACE_EXTENSION_FOLD && !is_version1(decoder)) {
		const struct trace_edge *edge = find_edge(decoder, in, cursor_varint(&bytes));

		if (!edge || !group_add_path(decoder, edge, bytes))
			reject(in);
	} else if (kind == TRACE_EXTENSION_GROUP) {
		decoder->group.span_ns = cursor_varint(&bytes);
	}
}

/* Nothing is carried over a key chunk, so that all ways of reading a file agree. */
static void forget_costs(struct decoder *decoder, const struct chunk *key)
{
	decoder->cost = key->cost;
	decoder->overhead = 0;
	for (size_t i = 0; i < decoder->debts.capacity; i++)
		decoder->debts.items[i] = 0;
}

static void decode_op(struct decoder *decoder, struct input *in)
{
	uint64_t op = cursor_varint(&in->ops);

	switch (op) {
	case TRACE_END_RETURN ... TRACE_END_LOST:
		return decode_exit(decoder, in, (enum trace_end)op);
	case TRACE_OP_TAIL:
		return decode_entry(decoder, in, cursor_varint(&in->ops), TRACE_CALL_TAIL);
	case TRACE_OP_UNTIMED:
		return decode_entry(decoder, in, cursor_varint(&in->ops), TRACE_CALL_UNTIMED);
	case TRACE_OP_PARTIAL:
		return decode_entry(decoder, in, cursor_varint(&in->ops), TRACE_CALL_PARTIAL);
	case TRACE_OP_OUTER_EXIT:
		return decode_outer_exit(decoder, in);
	case TRACE_OP_ANCHOR:
		return decode_anchor(decoder, in);
	case TRACE_OP_SUSPENDED:
		return decode_suspended(decoder, in);
	case TRACE_OP_LOST:
		return decode_lost(decoder, in);
	case TRACE_OP_MARK:
		return decode_mark(decoder, in);
	case TRACE_OP_TRACEPOINT:
		return decode_tracepoint(decoder, in);
	case TRACE_OP_ARGUMENTS:
		return decode_values(decoder, in, TRACE_PAYLOAD_ARGUMENTS);
	case TRACE_OP_RESULT:
		return decode_values(decoder, in, TRACE_PAYLOAD_RESULT);
	case TRACE_OP_OFF_CPU:
		return decode_off_cpu(decoder, in);
	case TRACE_OP_SWITCH:
		return decode_switch(decoder, in);
	case TRACE_OP_STACK:
		return decode_stack(decoder, in);
	case TRACE_OP_STACK_END:
		return decode_stack_end(decoder, in);
	case TRACE_OP_STATE:
		return decode_state(decoder, in);
	case TRACE_OP_STATE_FRAME:
		return decode_state_frame(decoder, in);
	case TRACE_OP_STATE_END:
		decoder->phase = DECODER_RUNNING;
		decoder->stack = NULL;
		return;
	case TRACE_OP_EXTENSION:
		return decode_extension(decoder, in);
	default:
		return decode_entry(decoder, in, op - TRACE_OP_ENTER, 0);
	}
}

static bool decode_sections(struct decoder *decoder, const struct chunk *chunk,
                            const struct cursor sections[2])
{
	bool is_key = chunk->header.flags & TRACE_CHUNK_KEY;
	struct input in = { .ops = sections[0], .times = sections[1] };

	if (decoder->phase == DECODER_SEEKING) {
		if (!is_key)
			return false;
		decoder->phase = DECODER_LOADING;
	}
	array_reserve(&decoder->recursion, decoder->file->trace.functions.count);
	array_reserve(&decoder->debts, decoder->file->trace.functions.count + 1);
	if (is_key)
		forget_costs(decoder, chunk);
	decoder->outer_credit += cursor_left(&in.ops);
	while (decoder->spent <= TRACE_MEMORY_LIMIT) {
		bool plain = decoder->stack && decoder->phase == DECODER_RUNNING &&
		             decoder->stack->now >= decoder->stack->back_ns &&
		             !decoder->arguments && !decoder->result && !decoder->overhead &&
		             !decoder->stack->leaving;

		if (plain)
			decode_plain(decoder, &in.ops, &in.times);
		if (!cursor_left(&in.ops))
			break;
		decode_op(decoder, &in);
	}
	return !in.ops.bad;
}

bool decode_chunk(struct decoder *decoder, const struct chunk *chunk)
{
	struct cursor sections[2];

	return chunk_read(decoder->file, &decoder->reader, chunk, sections, ARRAY_SIZE(sections)) &&
	       decode_sections(decoder, chunk, sections);
}
