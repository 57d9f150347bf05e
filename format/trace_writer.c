/*
 * Encodes events. All stacks share one stream, so a thread needs no buffer of its own.
 *
 * The inline functions handle an entry or a return that follows closely on the event before.
 * Everything else comes through begin_event(), which catches up on what was put off: a new chunk,
 * the restating of stacks, a switch, time off the CPU and a waiting payload.
 */
#include <errno.h>

#include "format/trace_burst.h"
#include "format/trace_output.h"

/* Stacks are restated once this many times their size has been written since the last time. */
#define KEY_RATIO 16
#define MAX_QUEUED_INTERVALS 65536

struct trace_writer_stack {
	struct output_table frames;
	size_t depth;  /* for the current stack, this and `now` are in struct trace_writer */
	size_t excess; /* calls beyond TRACE_MAX_DEPTH, which were written as untimed */
	uint64_t now;
	uint64_t number; /* 0 until its first event */
	uint64_t anchor, anchor_ns;
	uint32_t outer_exits; /* since the anchor */
	uint32_t slot, kind, thread;
};

struct slot {
	struct trace_writer_stack *stack;
	uint32_t next_free; /* plus 1 */
};

struct interval {
	uint64_t start_ns, end_ns;
	bool preempted;
};

struct interval_queue {
	struct output_table intervals;
	uint32_t head, tail;
};

struct held_payload {
	uint32_t function;
	size_t size;
	uint8_t bytes[TRACE_MAX_PAYLOAD];
};

struct encoder {
	struct trace_writer hot;
	struct trace_writer_stack *stack;
	bool selected; /* this chunk has named the current stack and thread */
	bool chunk_open;
	struct trace_chunk_header header;
	uint64_t written;  /* bytes of events in earlier chunks, before compression */
	uint64_t next_key; /* in the same terms */
	uint64_t stacks, anchors, lost, lost_recorded;
	uint32_t edges, slots_used, free_slot;
	struct output_table slots;
	struct output_table queues;                            /* by thread */
	struct output_table field_counts[TRACE_PAYLOAD_KINDS]; /* a byte for each owner */
	struct output_table tracepoints; /* a byte for each id: it is defined */
	bool holding[TRACE_PAYLOAD_TRACEPOINT];
	bool has_history;

	/* From here on, pages are touched only when they are used. */
	struct held_payload held[TRACE_PAYLOAD_TRACEPOINT];
	struct trace_history history;
	uint8_t ops[OUTPUT_OPS_ROOM];
	uint8_t times[OUTPUT_TIMES_ROOM];
	struct trace_output out;
};

static struct encoder *encoder_of(const struct trace_writer *writer)
{
	return container_of(writer, struct encoder, hot);
}

static void put(struct encoder *e, uint64_t number)
{
	e->hot.ops = trace_put_varint(e->hot.ops, number);
}

static void go_slowly(struct encoder *e)
{
	e->hot.ops_limit = e->ops;
}

/* Chunks */

static uint64_t position(const struct encoder *e)
{
	return e->written + (size_t)(e->hot.ops - e->ops) + (size_t)(e->hot.times - e->times);
}

static void cover(struct encoder *e, uint64_t first_ns, uint64_t last_ns)
{
	e->header.first_ns = min(e->header.first_ns, first_ns);
	e->header.last_ns = max(e->header.last_ns, last_ns);
}

/* Brings the current stack's struct up to date. The next event must name it again. */
static void deselect(struct encoder *e)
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

static void end_chunk(struct encoder *e)
{
	struct output_section sections[] = {
		{ e->ops, (size_t)(e->hot.ops - e->ops), false },
		{ e->times, (size_t)(e->hot.times - e->times), true },
	};

	deselect(e);
	if (e->lost != e->lost_recorded) {
		struct trace_run run;

		output_zero(&run, sizeof(run));
		run.lost_events = e->lost_recorded = e->lost;
		output_record(&e->out, TRACE_RECORD_RUN, &run);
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
		end_chunk(e);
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
	const struct slot *slots = e->slots.items;
	uint64_t start = position(e);

	e->header.flags = TRACE_CHUNK_KEY;
	for (uint32_t i = 0; i < e->slots_used; i++)
		if (slots[i].stack && slots[i].stack->number)
			restate_stack(e, slots[i].stack);
	put_state_op(e, TRACE_OP_STATE_END);
	e->next_key = position(e) + KEY_RATIO * (position(e) - start) + e->slots_used;
}

static void make_room(struct encoder *e)
{
	while (!e->chunk_open || chunk_is_full(e)) {
		if (e->chunk_open)
			end_chunk(e);
		open_chunk(e);
		if (e->written >= e->next_key)
			restate(e);
	}
}

/* The current stack */

static void put_time(struct encoder *e, uint64_t ns)
{
	ns = max(ns, e->hot.now);
	cover(e, ns, ns);
	e->hot.times = trace_put_varint(e->hot.times, ns - e->hot.now);
	e->hot.now = ns;
}

static void put_anchor(struct encoder *e, uint64_t ns)
{
	put(e, TRACE_OP_ANCHOR);
	put(e, ++e->anchors);
	put_time(e, ns);
	e->stack->anchor = e->anchors;
	e->stack->anchor_ns = e->hot.now;
	e->stack->outer_exits = 0;
}

/* Makes room for an event at @ns, and names its stack if the chunk has yet to. */
static void select_stack(struct encoder *e, uint64_t ns)
{
	struct trace_writer_stack *stack = e->stack;

	make_room(e);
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
	stack->number = ++e->stacks;
	put(e, TRACE_OP_STACK);
	put_stack(e, stack);
	put_anchor(e, ns);
}

static void load_frames(struct encoder *e)
{
	struct trace_writer_stack *stack = e->stack;
	size_t room = stack->frames.size / sizeof(*e->hot.top);

	e->hot.bottom = stack->frames.items;
	e->hot.top = e->hot.bottom + stack->depth;
	e->hot.ceiling = e->hot.bottom + min(room, (size_t)TRACE_MAX_DEPTH);
}

/* Time off the CPU */

static struct interval_queue *queue_of(const struct encoder *e, uint32_t thread)
{
	struct interval_queue *queues = e->queues.items;

	return thread < e->queues.size / sizeof(*queues) ? &queues[thread] : NULL;
}

static void put_interval(struct encoder *e, uint32_t thread, const struct interval *interval,
                         unsigned int flags)
{
	put(e, TRACE_OP_OFF_CPU);
	put(e, thread);
	put(e, flags | (interval->preempted ? TRACE_OFF_CPU_PREEMPTED : 0));
	put(e, interval->start_ns);
	put(e, interval->end_ns - interval->start_ns);
	cover(e, interval->start_ns, interval->end_ns);
}

/* Intervals and events come from two clocks that agree only closely, so the middle decides. */
static void place_intervals(struct encoder *e, uint64_t ns)
{
	struct interval_queue *queue = queue_of(e, e->hot.thread);

	for (; queue && queue->head < queue->tail; queue->head++) {
		struct interval interval = ((struct interval *)queue->intervals.items)[queue->head];
		uint64_t middle = interval.start_ns + (interval.end_ns - interval.start_ns) / 2;
		bool in_place = middle >= e->hot.now;

		if (middle >= ns)
			break;
		if (in_place) {
			interval.start_ns = max(interval.start_ns, e->hot.now);
			interval.end_ns = min(interval.end_ns, ns);
		}
		put_interval(e, e->hot.thread, &interval, in_place ? TRACE_OFF_CPU_IN_PLACE : 0);
		select_stack(e, ns);
	}
}

/* Writes a thread's intervals without waiting for its events any longer. */
static void spill_intervals(struct encoder *e, uint32_t thread)
{
	struct interval_queue *queue = queue_of(e, thread);

	if (!queue)
		return;
	for (; queue->head < queue->tail; queue->head++) {
		make_room(e);
		put_interval(e, thread, (struct interval *)queue->intervals.items + queue->head, 0);
	}
	queue->head = queue->tail = 0;
	output_table_free(&e->out, &queue->intervals);
}

void trace_writer_off_cpu(struct trace_writer *writer, uint32_t thread, uint64_t start_ns,
                          uint64_t end_ns, bool preempted)
{
	struct encoder *e = encoder_of(writer);
	struct interval_queue *queue;
	struct interval *items;

	if (end_ns <= start_ns || thread > TRACE_MAX_ID)
		return;
	queue = output_table_at(&e->out, &e->queues, thread, sizeof(*queue));
	if (!queue)
		return;
	items = queue->intervals.items;
	if (queue->head && queue->head >= queue->tail - queue->head) {
		queue->tail -= queue->head;
		output_copy((uint8_t *)items, items + queue->head, queue->tail * sizeof(*items));
		queue->head = 0;
	}
	if (queue->tail - queue->head == MAX_QUEUED_INTERVALS)
		spill_intervals(e, thread);
	items = output_table_at(&e->out, &queue->intervals, queue->tail, sizeof(*items));
	if (items) {
		*items = (struct interval){ start_ns, end_ns, preempted };
		queue->tail++;
	}
}

/* Payloads */

static inline void put_payload(struct encoder *e, enum trace_payload kind, uint32_t owner,
                               const uint8_t *payload, size_t size)
{
	const struct output_table *counts = &e->field_counts[kind];
	size_t words = owner < counts->size ? ((const uint8_t *)counts->items)[owner] : 0;
	uint64_t *last = trace_history_row(&e->history, kind, owner), word;
	uint8_t *at = e->hot.ops;

	if (unlikely(!e->has_history))
		output_zero(&e->history, sizeof(e->history));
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
	e->hot.ops = size ? output_copy(at, payload, size) : at;
}

/* A payload waits for its event, so that no chunk ends between the two. */
static void hold_payload(struct encoder *e, enum trace_payload kind, uint32_t function,
                         const void *payload, size_t size)
{
	struct held_payload *held = &e->held[kind];

	held->function = function;
	held->size = min(size, sizeof(held->bytes));
	output_copy(held->bytes, payload, held->size);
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

/* Events */

/* Writes all of an event but its operands, unless there is no stack to write it on. */
static bool begin_event_slowly(struct encoder *e, uint32_t op, uint64_t ns)
{
	if (!e->stack)
		return false;
	select_stack(e, ns);
	place_intervals(e, ns);
	put_held(e, TRACE_PAYLOAD_RESULT, TRACE_OP_RESULT);
	put_held(e, TRACE_PAYLOAD_ARGUMENTS, TRACE_OP_ARGUMENTS);
	put(e, op);
	put_time(e, ns);
	if (!e->stack->excess)
		e->hot.ops_limit = e->ops + OUTPUT_OPS_MARK;
	return true;
}

static inline bool begin_event(struct encoder *e, uint32_t op, uint64_t ns)
{
	struct trace_burst burst = trace_burst_begin(&e->hot);

	if (unlikely(op >= 0x80 || !trace_burst_room(&e->hot) || !trace_burst_advance(&burst, ns)))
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
	    !output_table_at(&e->out, &stack->frames, stack->depth, sizeof(*e->hot.top)))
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
		if (!flags)
			put_event(e, TRACE_OP_UNTIMED, edge, ns);
		go_slowly(e);
		return;
	}
	if (flags & TRACE_FRAME_PARTIAL)
		put_event(e, TRACE_OP_PARTIAL, edge, ns);
	else
		begin_event(e, TRACE_OP_ENTER + edge, ns);
	push(&e->hot, edge, flags);
}

void trace_writer_enter(struct trace_writer *writer, uint32_t edge, uint64_t ns)
{
	struct trace_burst burst = trace_burst_begin(writer);

	if (trace_burst_room(writer) && trace_burst_headroom(writer) &&
	    trace_burst_advance(&burst, ns)) {
		trace_burst_enter(&burst, edge, trace_burst_entry(edge));
		trace_burst_end(writer, &burst);
	} else {
		open_call(encoder_of(writer), edge, 0, ns);
	}
}

void trace_writer_exit(struct trace_writer *writer, uint64_t ns)
{
	struct trace_burst burst = trace_burst_begin(writer);

	if (trace_burst_room(writer) && trace_burst_depth(writer) &&
	    trace_burst_advance(&burst, ns)) {
		trace_burst_exit(&burst);
		trace_burst_end(writer, &burst);
	} else {
		trace_writer_leave(writer, TRACE_END_RETURN, ns);
	}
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
	struct encoder *e = encoder_of(writer);

	if (writer->top == writer->bottom) {
		open_call(e, edge, 0, ns);
	} else if (e->stack->excess) {
		put_event(e, TRACE_OP_UNTIMED, edge, ns);
	} else {
		put_event(e, TRACE_OP_TAIL, edge, ns);
		writer->top--;
		push(writer, edge, TRACE_FRAME_TAIL);
	}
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

void trace_writer_lost(struct trace_writer *writer, uint64_t count, uint64_t ns)
{
	struct encoder *e = encoder_of(writer);

	put_event(e, TRACE_OP_LOST, count, ns);
	e->lost += count;
	if (e->stack && writer->top == writer->bottom)
		put_anchor(e, ns);
}

void trace_writer_mark(struct trace_writer *writer, const char *text, size_t size, uint64_t ns)
{
	struct encoder *e = encoder_of(writer);

	size = min(size, (size_t)TRACE_MAX_TEXT);
	if (begin_event(e, TRACE_OP_MARK, ns))
		writer->ops = output_copy(trace_put_varint(writer->ops, size), text, size);
}

void trace_writer_hit(struct trace_writer *writer, uint32_t tracepoint, const void *payload,
                      size_t size, uint64_t ns)
{
	struct encoder *e = encoder_of(writer);

	/* The id comes from a ring. Readers would take an unknown one for damage to the whole
	 * chunk. */
	if (tracepoint >= e->tracepoints.size ||
	    !((const uint8_t *)e->tracepoints.items)[tracepoint]) {
		put_event(e, TRACE_OP_LOST, 1, ns);
		e->lost++;
	} else if (begin_event(e, TRACE_OP_TRACEPOINT, ns)) {
		put_payload(e, TRACE_PAYLOAD_TRACEPOINT, tracepoint, payload, size);
	}
}

/* Stacks */

static struct slot *take_slot(struct encoder *e)
{
	struct slot *slot;

	if (e->free_slot) {
		slot = (struct slot *)e->slots.items + e->free_slot - 1;
		e->free_slot = slot->next_free;
		return slot;
	}
	if (e->slots_used == TRACE_MAX_STACKS) {
		output_fail(&e->out, -EOVERFLOW);
		return NULL;
	}
	slot = output_table_at(&e->out, &e->slots, e->slots_used, sizeof(*slot));
	if (slot)
		e->slots_used++;
	return slot;
}

struct trace_writer_stack *trace_writer_stack_begin(struct trace_writer *writer,
                                                    enum trace_stack_kind kind)
{
	struct encoder *e = encoder_of(writer);
	struct slot *slot = take_slot(e);
	struct output_table memory = { 0 };
	struct trace_writer_stack *stack;

	stack = slot ? output_table_at(&e->out, &memory, 0, sizeof(*stack)) : NULL;
	if (!stack)
		return NULL;
	if (!output_table_at(&e->out, &stack->frames, 7, sizeof(*writer->top))) {
		output_table_free(&e->out, &memory);
		return NULL;
	}
	stack->kind = kind;
	stack->slot = (uint32_t)(slot - (struct slot *)e->slots.items);
	slot->stack = stack;
	return stack;
}

void trace_writer_stack_end(struct trace_writer *writer, struct trace_writer_stack *stack)
{
	struct encoder *e = encoder_of(writer);
	struct slot *slot;

	if (!stack)
		return;
	if (stack == e->stack)
		trace_writer_switch(writer, NULL, 0);
	if (stack->number) {
		if (stack->kind == TRACE_STACK_THREAD)
			spill_intervals(e, stack->thread);
		make_room(e);
		put(e, TRACE_OP_STACK_END);
		put(e, stack->slot);
		if (stack->depth)
			cover(e, stack->now, stack->now);
	}
	slot = (struct slot *)e->slots.items + stack->slot;
	*slot = (struct slot){ .next_free = e->free_slot };
	e->free_slot = stack->slot + 1;
	output_table_free(&e->out, &stack->frames);
	output_table_free(&e->out, &(struct output_table){ stack, sizeof(*stack) });
}

void trace_writer_switch(struct trace_writer *writer, struct trace_writer_stack *stack,
                         uint32_t thread)
{
	struct encoder *e = encoder_of(writer);

	if (stack == e->stack && thread == writer->thread)
		return;
	deselect(e);
	e->stack = stack;
	writer->thread = thread;
	writer->top = writer->bottom = writer->ceiling = NULL;
	if (stack) {
		writer->now = stack->now;
		load_frames(e);
	}
}

/* Definitions */

static void define(struct trace_writer *writer, enum trace_record type, const void *definition)
{
	output_record(&encoder_of(writer)->out, type, definition);
}

void trace_writer_run(struct trace_writer *writer, const struct trace_run *run)
{
	define(writer, TRACE_RECORD_RUN, run);
}

void trace_writer_module(struct trace_writer *writer, const struct trace_module_def *module)
{
	define(writer, TRACE_RECORD_MODULE, module);
}

void trace_writer_function(struct trace_writer *writer, const struct trace_function_def *function)
{
	define(writer, TRACE_RECORD_FUNCTION, function);
}

void trace_writer_process(struct trace_writer *writer, const struct trace_process_def *process)
{
	define(writer, TRACE_RECORD_PROCESS, process);
}

void trace_writer_thread(struct trace_writer *writer, const struct trace_thread_def *thread)
{
	define(writer, TRACE_RECORD_THREAD, thread);
}

void trace_writer_tracepoint(struct trace_writer *writer, const struct trace_tracepoint_def *point)
{
	struct encoder *e = encoder_of(writer);
	uint8_t *defined = point->id <= TRACE_MAX_ID
	                           ? output_table_at(&e->out, &e->tracepoints, point->id, 1)
	                           : NULL;

	if (defined)
		*defined = 1;
	define(writer, TRACE_RECORD_TRACEPOINT, point);
}

void trace_writer_enumerator(struct trace_writer *writer, const struct trace_enumerator_def *name)
{
	define(writer, TRACE_RECORD_ENUMERATOR, name);
}

void trace_writer_note(struct trace_writer *writer, const struct trace_note_def *note)
{
	define(writer, TRACE_RECORD_NOTE, note);
}

void trace_writer_field(struct trace_writer *writer, const struct trace_field_def *field)
{
	struct encoder *e = encoder_of(writer);
	uint8_t *count;

	if (field->payload >= TRACE_PAYLOAD_KINDS || field->position >= TRACE_MAX_FIELDS ||
	    field->owner > TRACE_MAX_ID)
		return;
	count = output_table_at(&e->out, &e->field_counts[field->payload], field->owner, 1);
	if (count && *count <= field->position)
		*count = (uint8_t)(field->position + 1);
	define(writer, TRACE_RECORD_FIELD, field);
}

uint32_t trace_writer_edge(struct trace_writer *writer, uint32_t function, const char *file,
                           uint32_t line)
{
	struct encoder *e = encoder_of(writer);

	if (e->edges > TRACE_MAX_ID) {
		output_fail(&e->out, -EOVERFLOW);
		return 0;
	}
	define(writer, TRACE_RECORD_EDGE,
	       &(struct trace_edge_def){ e->edges, function, file, line });
	return e->edges++;
}

void trace_writer_call_site(struct trace_writer *writer, uint32_t edge, const char *file,
                            uint32_t line)
{
	define(writer, TRACE_RECORD_EDGE, &(struct trace_edge_def){ edge, 0, file, line });
}

/* The writer as a whole */

struct trace_writer *trace_writer_create(const struct trace_sink *sink)
{
	struct encoder *e = sink->resize(sink->context, NULL, 0, sizeof(*e));

	if (!e)
		return NULL;
	output_zero(e, offsetof(struct encoder, held));
	e->hot.ops = e->ops;
	e->hot.times = e->times;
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
	end_chunk(encoder_of(writer));
	return trace_writer_error(writer);
}

int trace_writer_close(struct trace_writer *writer)
{
	struct encoder *e = encoder_of(writer);
	struct trace_sink sink = e->out.sink;
	int error;

	for (uint32_t i = 0; i < e->slots_used; i++)
		trace_writer_stack_end(writer, ((struct slot *)e->slots.items)[i].stack);
	for (uint32_t thread = 0; queue_of(e, thread); thread++)
		spill_intervals(e, thread);
	end_chunk(e);
	output_end(&e->out);
	error = e->out.error;

	output_table_free(&e->out, &e->slots);
	output_table_free(&e->out, &e->queues);
	output_table_free(&e->out, &e->tracepoints);
	for (size_t i = 0; i < ARRAY_SIZE(e->field_counts); i++)
		output_table_free(&e->out, &e->field_counts[i]);
	sink.resize(sink.context, e, sizeof(*e), 0);
	return error;
}

bool trace_writer_is_empty(const struct trace_writer *writer)
{
	return !encoder_of(writer)->stacks;
}
