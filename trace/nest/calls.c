/*
 * Opening and closing calls: the filters, and the way to the trace writer.
 *
 * The duration filter holds an entry back in its frame. Once a call has proved long enough, so have
 * all those around it, and they are written together; a short one is folded.
 */
#include <errno.h>
#include <stdlib.h>

#include "trace/nest/state.h"

#define MAX_PAYLOAD_BYTES (64U << 20)

/* Levels past any depth. */
#define LEVEL_OUTSIDE (1U << 27) /* not yet under a NEST_ONLY_UNDER function */
#define LEVEL_BLOCKED (LEVEL_OUTSIDE + 1)
#define LEVEL_MASK ((1U << 28) - 1)

struct payload *payload_copy(struct nest *nest, uint32_t kind, uint32_t id,
                             const unsigned char *bytes, size_t size)
{
	struct payload *payload;

	if (nest->used.payloads + size > MAX_PAYLOAD_BYTES)
		return NULL;
	payload = malloc(sizeof(*payload) + size);
	if (!payload) {
		nest->error = -ENOMEM;
		return NULL;
	}
	payload->kind = kind & ~EVENT_CHOSEN;
	payload->chosen = kind & EVENT_CHOSEN;
	payload->id = id;
	payload->size = (uint32_t)size;
	for (size_t i = 0; i < size; i++)
		payload->bytes[i] = bytes[i];
	nest->used.payloads += sizeof(*payload) + size;
	return payload;
}

void payload_free(struct nest *nest, struct payload *payload)
{
	if (!payload)
		return;
	nest->used.payloads -= sizeof(*payload) + payload->size;
	free(payload);
}

static inline void write_arguments(struct nest *nest, struct payload *payload)
{
	if (likely(!payload))
		return;
	trace_writer_arguments(nest->options.writer, payload->id, payload->bytes, payload->size);
	payload_free(nest, payload);
}

static uint32_t first_level(const struct nest *nest)
{
	return nest->options.only_under ? LEVEL_OUTSIDE : 0;
}

void calls_begin_stack(const struct nest *nest, struct nest_stack *stack)
{
	stack->frames[0].level = first_level(nest) & LEVEL_MASK;
}

uint32_t calls_level(uint32_t parent, bool under_chosen, const struct call *call)
{
	unsigned flags = call->edge->flags;

	if (parent == LEVEL_BLOCKED || flags & NEST_NOT_UNDER)
		return LEVEL_BLOCKED;
	if (flags & NEST_CONDITIONAL && !call->chosen && !under_chosen)
		return LEVEL_OUTSIDE;
	if (flags & NEST_ONLY_UNDER || call->chosen)
		return 1;
	return parent == LEVEL_OUTSIDE ? parent : parent + 1;
}

static uint32_t level_under(const struct frame *parent, const struct call *call)
{
	return calls_level(parent->level, parent->chosen, call);
}

bool calls_level_is_shown(const struct nest *nest, uint32_t level)
{
	return level < LEVEL_OUTSIDE && level - 1 <= nest->options.max_depth - 1;
}

uint32_t calls_top_level(const struct nest *nest, const struct nest_stack *stack)
{
	return nest->filtering ? stack_top(stack)->level : 0;
}

static bool shown_under(const struct nest *nest, const struct frame *parent,
                        const struct call *call)
{
	return !nest->filtering || calls_level_is_shown(nest, level_under(parent, call));
}

static inline void fill_frame(const struct nest *nest, struct frame *frame, const struct call *call)
{
	uint32_t level = nest->filtering ? level_under(frame - 1, call) : 1;

	*frame = (struct frame){
		.sp = call->sp,
		.edge = call->id,
		.function = call->edge->function,
		.start_ns = call->ns,
		.arguments = call->arguments,
		.trace_id = call->edge->trace_id,
		.level = level & LEVEL_MASK,
		.shown = calls_level_is_shown(nest, level),
		.partial = call->partial,
		.tail = call->tail,
		.chosen = call->chosen || frame[-1].chosen,
	};
}

static inline void write_entry(struct nest *nest, struct frame *frame)
{
	if (!frame->shown)
		return;
	write_arguments(nest, frame->arguments);
	frame->arguments = NULL;
	if (frame->partial)
		trace_writer_partial(nest->options.writer, frame->trace_id, frame->start_ns);
	else if (frame->tail)
		trace_writer_tail(nest->options.writer, frame->trace_id, frame->start_ns);
	else if (!trace_burst_enter_once(nest->options.writer, frame->trace_id, frame->start_ns))
		trace_writer_enter(nest->options.writer, frame->trace_id, frame->start_ns);
}

static void release_stack(struct nest *nest, struct nest_stack *stack, uint64_t ns)
{
	struct frame *frame = &stack->frames[stack->written];

	folds_write(nest, frame);
	while (stack->written < stack->depth && (++frame)->start_ns <= ns) {
		stack->written++;
		write_entry(nest, frame);
		trace_writer_overhead(nest->options.writer, frame->overhead);
		folds_write(nest, frame);
	}
}

/* The calls on the stacks below a segment lie around its own. */
void calls_release_before(struct nest *nest, struct nest_stack *stack, uint64_t ns)
{
	struct nest_stack *at = stack;

	if (!nest->options.min_ns)
		return;
	while (at->below && at->below->written < at->below->depth)
		at = at->below;
	for (; at != stack; at = at->above) {
		trace_writer_switch(nest->options.writer, at->trace, at->last_thread);
		release_stack(nest, at, ns);
		trace_writer_switch(nest->options.writer, stack->trace, stack->last_thread);
	}
	release_stack(nest, stack, ns);
}

void calls_release(struct nest *nest, struct nest_stack *stack)
{
	calls_release_before(nest, stack, UINT64_MAX);
}

void calls_charge(struct nest *nest, struct nest_stack *stack, uint64_t cost)
{
	if (nest->options.counter || (nest->options.min_ns && stack->written < stack->depth))
		stack_top(stack)->overhead += cost;
	else
		trace_writer_overhead(nest->options.writer, cost);
}

void calls_resume(struct nest *nest, struct nest_stack *stack, uint64_t ns)
{
	if (!stack->depth || ns <= stack->ns)
		return;
	if (ns - stack->ns < nest->options.min_ns) {
		folds_add_wait(nest, stack, stack->ns, ns);
		return;
	}
	calls_release(nest, stack);
	stack_top(stack)->away_ns += ns - stack->ns;
	trace_writer_suspended(nest->options.writer, stack->ns, ns);
}

void calls_enter(struct nest *nest, struct nest_stack *stack, const struct call *call)
{
	struct frame *frame = stack_top(stack) + 1;

	if (nest->options.counter)
		count_entry(nest, stack, call);
	stack->depth++;
	if (frame[-1].sp < call->sp)
		stack->detour = stack->depth;
	fill_frame(nest, frame, call);
	if (!nest->options.min_ns && !nest->options.counter)
		write_entry(nest, frame);
}

/* One whose start or end was not seen may have taken any time. */
static bool is_short(const struct nest *nest, const struct frame *frame, enum trace_end how,
                     uint64_t ns)
{
	return !frame->partial && how < TRACE_END_UNFINISHED &&
	       ns - min(ns, frame->start_ns) < nest->options.min_ns;
}

/* Returns whether the innermost call, which ends at @ns, is in the trace by itself. */
static inline bool settle(struct nest *nest, struct nest_stack *stack, enum trace_end how,
                          uint64_t ns)
{
	struct frame *frame = stack_top(stack);
	bool kept = frame->shown;

	if (nest->options.min_ns) {
		if (kept && !is_short(nest, frame, how, ns))
			calls_release(nest, stack);
		if (stack->written == stack->depth) {
			folds_write(nest, frame);
			stack->written--;
			frame->overhead = 0;
		} else {
			kept = false;
		}
	}
	if (unlikely(frame->arguments))
		payload_free(nest, frame->arguments);
	return kept;
}

static void leave(struct nest *nest, struct nest_stack *stack, enum trace_end how, uint64_t ns,
                  const struct payload *result)
{
	struct trace_writer *writer = nest->options.writer;
	const struct frame *frame = stack_top(stack);

	if (nest->options.counter) {
		count_exit(nest, stack, how, ns, result);
		payload_free(nest, frame->arguments);
		stack->depth--;
		return;
	}
	if (!nest->filtering || settle(nest, stack, how, ns)) {
		if (result)
			trace_writer_result(writer, frame->function, result->bytes, result->size);
		if (how != TRACE_END_RETURN || !trace_burst_exit_once(writer, ns))
			trace_writer_leave(writer, how, ns);
		stack->depth--;
		return;
	}
	stack->depth--;
	if (nest->options.min_ns)
		folds_add_call(nest, stack, frame, ns);
	if (!frame->shown)
		calls_charge(nest, stack,
		             frame->overhead + nest->cost.exit +
		                     (frame->tail ? 0 : nest->cost.entry));
}

void calls_leave_run(struct nest *nest, struct nest_stack *stack, enum trace_end how, uint64_t ns,
                     uint32_t function, struct payload *result)
{
	for (uint32_t left = run_length(stack, stack_top(stack)); left; left--)
		leave(nest, stack, how, ns, stack_top(stack)->function == function ? result : NULL);
	payload_free(nest, result);
}

void calls_leave_to(struct nest *nest, struct nest_stack *stack, uint32_t depth, enum trace_end how,
                    uint64_t ns)
{
	while (stack->depth > depth) {
		/* A call that began before the recording returns without an event. */
		bool unseen = how == TRACE_END_JUMP && stack_top(stack)->edge == NO_EDGE;

		leave(nest, stack, unseen ? TRACE_END_RETURN : how, ns, NULL);
	}
}

void calls_tail(struct nest *nest, struct nest_stack *stack, struct call call)
{
	for (uint32_t left = run_overlap(stack, stack_top(stack), call.edge->function); left;
	     left--)
		leave(nest, stack, TRACE_END_RETURN, call.ns, NULL);
	call.tail = true;
	calls_enter(nest, stack, &call);
}

void calls_untimed(struct nest *nest, struct nest_stack *stack, const struct call *call)
{
	if (!shown_under(nest, stack_top(stack), call)) {
		payload_free(nest, call->arguments);
		calls_charge(nest, stack, nest->cost.entry);
	} else if (nest->options.counter) {
		count_untimed(nest, stack, call);
		payload_free(nest, call->arguments);
	} else if (nest->options.min_ns) {
		payload_free(nest, call->arguments);
		folds_add_untimed(nest, stack, call->edge->function, call->ns);
	} else {
		write_arguments(nest, call->arguments);
		trace_writer_untimed(nest->options.writer, call->edge->trace_id, call->ns);
	}
}

/* What is around it is not known, and neither is its depth. */
void calls_outer_exit(struct nest *nest, const struct known_edge *edge, enum trace_end how,
                      uint64_t ns, const struct payload *result)
{
	struct trace_writer *writer = nest->options.writer;
	struct frame outside = { .level = first_level(nest) & LEVEL_MASK };
	struct call call = { edge, .chosen = result && result->chosen };

	if (nest->options.max_depth || !calls_level_is_shown(nest, level_under(&outside, &call)))
		return;
	if (result)
		trace_writer_result(writer, edge->function, result->bytes, result->size);
	trace_writer_outer_exit(writer, edge->trace_id, how, ns);
}

static inline bool take_one(struct nest *nest, struct nest_stack *stack, struct event event,
                            uint64_t ns)
{
	const struct frame *top = stack_top(stack);
	struct call call = { .id = event_id(event), .sp = event_sp(event), .ns = ns };

	if (event_kind(event) == EVENT_ENTRY) {
		call.edge = usual_entry(&nest->edges, top, event);
		if (!call.edge || stack->depth == stack->capacity - 1)
			return false;
		calls_enter(nest, stack, &call);
	} else if (event_kind(event) == EVENT_EXIT) {
		if (!usual_exit(top, event))
			return false;
		calls_leave_run(nest, stack, TRACE_END_RETURN, ns, NEST_NO_FUNCTION, NULL);
	} else {
		call.edge = usual_tail(nest, stack, top, event);
		call.id = top->edge;
		if (event_kind(event) != EVENT_TAIL || !call.edge ||
		    stack->depth == stack->capacity - 1)
			return false;
		calls_tail(nest, stack, call);
	}
	return true;
}

__attribute__((flatten)) const struct event *calls_feed(struct nest_thread *thread,
                                                        const struct event *next,
                                                        const struct event *end,
                                                        const struct nest_clock *clock)
{
	const struct nest_clock line = *clock;
	uint64_t pause = longest_pause(thread), before = thread->ns;
	struct nest_stack *stack = thread->current;
	struct nest *nest = thread->nest;

	for (; next < end; next++) {
		struct event event = event_read(next);
		uint64_t ns = event_ns(&line, event);

		if (unlikely(ns - before > pause || !take_one(nest, stack, event, ns)))
			break;
		before = ns;
	}
	thread->ns = max(thread->ns, before);
	return next;
}
