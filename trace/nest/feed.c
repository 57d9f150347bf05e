/* What each event does. */
#include <string.h>

#include "trace/nest/state.h"

/* A payload whose call has not come after this many events was parted from it by a jump. */
#define MAX_PENDING_AGE 4096

/* An event that usual.c would not take. */
struct nest_step {
	struct nest_thread *thread;
	uint32_t kind;
	uint32_t id;
	uint64_t sp;
	uint64_t ns;
	bool in_order;
	const struct event *events; /* this one, and those known to follow */
	size_t count;
	const struct nest_clock *clock;
};

static bool refuse(const struct nest_step *step)
{
	step->thread->lost++;
	return true;
}

static bool refuse_depth(const struct nest_step *step)
{
	step->thread->nest->too_deep++;
	return refuse(step);
}

static struct payload *remove_pending(struct nest_thread *thread, uint32_t at)
{
	struct payload *payload = thread->pending[at];

	for (thread->pending_count--; at < thread->pending_count; at++)
		thread->pending[at] = thread->pending[at + 1];
	return payload;
}

static struct payload *take_pending(struct nest_thread *thread, uint32_t kind, uint32_t id)
{
	for (uint32_t at = thread->pending_count; at--;)
		if (thread->pending[at]->kind == kind && thread->pending[at]->id == id)
			return remove_pending(thread, at);
	if (thread->pending_count && ++thread->pending_age > MAX_PENDING_AGE)
		payload_free(thread->nest, remove_pending(thread, 0));
	return NULL;
}

static void add_pending(struct nest_thread *thread, struct payload *payload)
{
	if (!payload) {
		thread->lost++;
		return;
	}
	if (thread->pending_count == MAX_PENDING)
		payload_free(thread->nest, remove_pending(thread, 0));
	thread->pending[thread->pending_count++] = payload;
	thread->pending_age = 0;
}

/* Takes the thread to @place, leaving the calls past it. NULL if there is no room for a stack. */
static struct nest_stack *go_to(const struct nest_step *step, struct stack_place place)
{
	struct nest_thread *thread = step->thread;

	thread->ns = step->ns;
	place = place_among_twins(place, step->events, step->count);
	if ((!place.stack || place.stack != thread->current) &&
	    !thread_switch(thread, place.stack, step->sp))
		return NULL;
	calls_leave_to(thread->nest, thread->current, place.depth, TRACE_END_JUMP, step->ns);
	return thread->current;
}

static void learn(struct known_edge *edge, const struct nest_stack *stack, uint64_t sp)
{
	const struct frame *parent = stack_top(stack);
	bool root = !stack->depth && !stack->owner;

	edge->seen_root |= root;
	edge->parent = parent->function;
	edge->distance = NO_DISTANCE;
	if (edge->origin == NEST_FROM_CALL && parent->sp > sp && parent->sp - sp < NO_DISTANCE)
		edge->distance = (uint32_t)(parent->sp - sp);
}

static struct call call_of(const struct nest_step *step, const struct known_edge *edge, uint32_t id)
{
	struct payload *arguments = take_pending(step->thread, EVENT_ARGUMENTS, edge->function);

	return (struct call){
		.edge = edge,
		.id = id,
		.sp = step->sp,
		.ns = step->ns,
		.arguments = arguments,
		.chosen = arguments && arguments->chosen,
	};
}

/* The edge that the call's exit will show: the event's, if it has one. */
static uint32_t edge_shown(const struct nest_step *step, uint32_t otherwise)
{
	return step->kind == EVENT_ENTRY || step->kind == EVENT_RELAY ? step->id : otherwise;
}

static bool must_wait(const struct nest_step *step, struct stack_place place)
{
	if (step->thread->nest->whole)
		return !place.sure || place.stack != step->thread->home;
	return !place.sure && !step->in_order;
}

/* These return false, having changed nothing, if the event has to wait for the other threads. */

static bool on_unknown(const struct nest_step *step)
{
	return !step->thread->nest->whole && refuse(step);
}

static bool on_entry(const struct nest_step *step, struct known_edge *edge)
{
	struct nest *nest = step->thread->nest;
	struct stack_place place = place_entry(step->thread, edge, step->sp);
	struct nest_stack *stack;
	struct call call;

	if (must_wait(step, place))
		return false;
	stack = go_to(step, place);
	if (!stack || !stack_reserve(nest, stack))
		return refuse_depth(step);
	learn(edge, stack, step->sp);
	call = call_of(step, edge, edge_shown(step, NO_EDGE));
	if (step->kind == EVENT_UNTIMED)
		calls_untimed(nest, stack, &call);
	else
		calls_enter(nest, stack, &call);
	return true;
}

static bool on_tail(const struct nest_step *step, struct known_edge *function)
{
	struct stack_place place = place_frame(step->thread, NO_EDGE, step->sp);
	struct nest_stack *stack;

	if (!place.stack)
		return on_entry(step, function);
	if (must_wait(step, place))
		return false;
	stack = go_to(step, place);
	if (!stack_reserve(step->thread->nest, stack))
		return refuse_depth(step);
	calls_tail(step->thread->nest, stack,
	           call_of(step, function, edge_shown(step, stack_top(stack)->edge)));
	return true;
}

/* The call began before the record did. Under a call that is open, there is no way to show it. */
static bool on_outer_exit(const struct nest_step *step, const struct known_edge *edge,
                          enum trace_end how)
{
	struct nest_thread *thread = step->thread;
	struct stack_place place = place_outer_exit(thread, edge, step->sp);
	struct payload *result;
	struct nest_stack *stack;

	if (must_wait(step, place))
		return false;
	stack = go_to(step, place);
	if (!stack)
		return refuse(step);
	result = take_pending(thread, EVENT_RESULT, step->id);
	if (!stack->depth) {
		stack->frames[0].sp = max(stack->frames[0].sp, step->sp + (1 << EVENT_SP_SHIFT));
		calls_release(thread->nest, stack);
		calls_outer_exit(thread->nest, edge, how, step->ns, result);
	}
	payload_free(thread->nest, result);
	return true;
}

static bool on_exit_event(const struct nest_step *step, enum trace_end how)
{
	struct nest_thread *thread = step->thread;
	const struct known_edge *edge = nest_edge(thread->nest, step->id);
	struct nest_stack *stack;
	struct stack_place place;

	if (!edge)
		return on_unknown(step);
	place = place_frame(thread, step->id, step->sp);
	if (!place.stack)
		return on_outer_exit(step, edge, how);
	if (must_wait(step, place))
		return false;
	stack = go_to(step, place);
	calls_leave_run(thread->nest, stack, how, step->ns, edge->function,
	                take_pending(thread, EVENT_RESULT, step->id));
	return true;
}

/*
 * Counted calls have no stack pointer, so they go where the thread was last seen. Without a
 * duration filter, frames keep no group from one event to the next.
 */
static struct nest_stack *begin_counts(const struct nest_step *step)
{
	struct nest_stack *stack = thread_stack(step->thread);

	step->thread->ns = step->ns;
	if (!step->thread->nest->options.min_ns)
		stack_top(stack)->group = 0;
	return stack;
}

static void end_counts(struct nest *nest, struct nest_stack *stack)
{
	if (nest->options.counter)
		count_group(nest, stack);
	if (!nest->options.min_ns)
		folds_write(nest, stack_top(stack));
}

/* Takes as many as follow each other, and returns how many that is. */
static size_t on_counted(const struct nest_step *step)
{
	struct nest *nest = step->thread->nest;
	struct nest_stack *stack = begin_counts(step);
	uint32_t level = calls_top_level(nest, stack);
	struct event event = event_read(step->events);
	size_t taken = 0;

	do {
		const struct known_edge *function = nest_function(nest, event_id(event));

		if (!function)
			refuse(step);
		else if (calls_level_is_shown(
				 nest,
				 calls_level(level, false, &(struct call){ .edge = function })))
			folds_add_untimed(nest, stack, function->function, step->ns);
	} while (++taken < step->count &&
	         event_kind(event = event_read(&step->events[taken])) == EVENT_COUNTED);
	end_counts(nest, stack);
	return taken;
}

static bool import_group(const struct nest_step *step, struct fold_node root)
{
	struct nest_stack *stack = begin_counts(step);

	if (!folds_import(step->thread, root, step->ns, step->clock))
		refuse(step);
	end_counts(step->thread->nest, stack);
	return true;
}

/* An untimed call is folded even if it has met its condition. The next must not pass for it. */
static void forget_chosen(struct nest_thread *thread)
{
	for (uint32_t at = thread->pending_count; at--;)
		if (thread->pending[at]->chosen)
			payload_free(thread->nest, remove_pending(thread, at));
}

/* A group lies where its first call does. */
static bool on_folded(const struct nest_step *step)
{
	struct nest_thread *thread = step->thread;
	struct fold_node root;
	struct stack_place place;
	struct known_edge *edge;

	if (!folds_read(thread, step->id, &root))
		return refuse(step);
	if (root.key >> FOLD_KIND_SHIFT == EVENT_COUNTED)
		return import_group(step, root);
	if (root.key >> FOLD_KIND_SHIFT == EVENT_ENTRY)
		edge = nest_edge(thread->nest, root.key & EVENT_MAX_ID);
	else
		edge = nest_function(thread->nest, root.key & EVENT_MAX_ID);
	if (!edge)
		return refuse(step);
	place = place_entry(thread, edge, step->sp);
	if (must_wait(step, place))
		return false;
	if (!go_to(step, place))
		return refuse_depth(step);
	learn(edge, thread->current, step->sp);
	forget_chosen(thread);
	return import_group(step, root);
}

/* A coroutine that the thread was on may yet be resumed by another. */
static bool on_thread_exit(const struct nest_step *step)
{
	struct nest_stack *home = step->thread->home;

	go_to(step, (struct stack_place){ .stack = home, .depth = home->depth });
	calls_leave_to(step->thread->nest, home, 0, TRACE_END_UNWIND, step->ns);
	return true;
}

static bool on_call_event(const struct nest_step *step)
{
	struct nest *nest = step->thread->nest;
	struct known_edge *edge;

	switch (step->kind) {
	case EVENT_ENTRY:
		edge = nest_edge(nest, step->id);
		return edge ? on_entry(step, edge) : on_unknown(step);
	case EVENT_UNTIMED:
		edge = nest_function(nest, step->id);
		return edge ? on_entry(step, edge) : on_unknown(step);
	case EVENT_TAIL:
		edge = nest_function(nest, step->id);
		return edge ? on_tail(step, edge) : on_unknown(step);
	case EVENT_RELAY:
		edge = nest_edge(nest, step->id);
		return edge ? on_tail(step, nest_function(nest, edge->function)) : on_unknown(step);
	case EVENT_EXIT:
		return on_exit_event(step, TRACE_END_RETURN);
	case EVENT_UNWIND:
		return on_exit_event(step, TRACE_END_UNWIND);
	case EVENT_LEAVE:
		return on_exit_event(step, TRACE_END_TAIL);
	case EVENT_FOLDED:
		return on_folded(step);
	case EVENT_THREAD_EXIT:
		return on_thread_exit(step);
	case EVENT_FORK:
		fork_keep(step->thread, step->id, step->sp, step->ns);
		return true;
	default:
		return refuse(step);
	}
}

static void on_lock(const struct nest_step *step, const void *bytes, size_t size)
{
	const struct nest_options *options = &step->thread->nest->options;
	struct lock_event event;

	if (!options->lock || size != sizeof(event) || step->id >= LOCK_EVENT_KINDS) {
		refuse(step);
		return;
	}
	memcpy(&event, bytes, size);
	if (event.time != LOCK_UNKNOWN_TIME)
		event.time = (uint64_t)((unsigned __int128)event.time * step->clock->scale >> 32);
	options->lock(options->context, step->id, &event, step->ns);
}

/* It has no stack pointer, so it goes where the thread was last seen. */
static void on_payload(const struct nest_step *step, const void *bytes, size_t size)
{
	struct nest_thread *thread = step->thread;
	struct trace_writer *writer = thread->nest->options.writer;

	if ((step->kind & ~EVENT_CHOSEN) == EVENT_ARGUMENTS ||
	    (step->kind & ~EVENT_CHOSEN) == EVENT_RESULT) {
		add_pending(thread, payload_copy(thread->nest, step->kind, step->id, bytes, size));
		return;
	}
	if (step->kind == EVENT_PIN)
		return;
	thread->ns = step->ns;
	calls_release(thread->nest, thread_stack(thread));
	if (step->kind == EVENT_TRACEPOINT)
		trace_writer_hit(writer, step->id, bytes, size, step->ns);
	else if (step->kind == EVENT_MARK)
		trace_writer_mark(writer, bytes, size, step->ns);
	else if (step->kind == EVENT_LOCK)
		on_lock(step, bytes, size);
	else
		refuse(step);
}

static uint64_t overhead_of(struct event event, const struct nest_clock *clock)
{
	return (uint64_t)((unsigned __int128)event_payload_size(event) * clock->scale * COST_UNIT >>
	                  32);
}

/* These change what all threads share, or write definitions. */
static bool needs_whole_nest(uint32_t kind)
{
	return kind == EVENT_FORK || kind == EVENT_FOLDED || kind == EVENT_COUNTED ||
	       kind == EVENT_LOCK;
}

/* Returns how many of the @count events it took. */
static size_t feed_unusual(struct nest_thread *thread, const struct event *events, size_t count,
                           const struct nest_clock *clock, bool in_order)
{
	struct event event = event_read(events);
	uint64_t size = event_payload_size(event);
	struct nest_step step = {
		.thread = thread,
		.kind = event_kind(event),
		.id = event_id(event),
		.sp = event_sp(event),
		.ns = max(event_ns(clock, event), thread->ns),
		.in_order = in_order,
		.events = events,
		.count = count,
		.clock = clock,
	};

	if (step.kind == EVENT_OVERHEAD) {
		calls_charge(thread->nest, thread_stack(thread), overhead_of(event, clock));
		return 1;
	}
	if (!in_order && step.ns - thread->ns > longest_pause(thread))
		return 0;
	if (thread->nest->whole && needs_whole_nest(step.kind))
		return 0;
	if (thread->lost) {
		thread->ns = step.ns;
		thread_write_lost(thread);
	}
	if (step.kind == EVENT_COUNTED)
		return on_counted(&step);
	if (step.kind < EVENT_PAYLOAD)
		return on_call_event(&step);
	if (!payload_fits(size, count))
		return refuse(&step);
	on_payload(&step, events + 1, (size_t)size);
	return 1 + event_payload_slots((size_t)size);
}

static const struct event *feed_usual(struct nest_thread *thread, const struct event *next,
                                      const struct event *end, const struct nest_clock *clock)
{
	for (const struct event *before = NULL; next != before && next < end;) {
		uint32_t kind = event_kind(event_read(next));

		before = next;
		if (kind < EVENT_PAYLOAD)
			next = usual_calls(thread, next, end, clock);
		else if (kind == EVENT_TRACEPOINT)
			next = usual_hits(thread, next, end, clock);
	}
	return next;
}

size_t nest_feed(struct nest_thread *thread, const struct event *events, size_t count,
                 const struct nest_clock *clock, bool in_order)
{
	const struct event *next = events, *end = events + count;
	struct nest *nest = thread->nest;
	size_t taken = 1;

	thread_follow(thread);
	if (unlikely(thread->fork)) {
		if (!in_order)
			return 0;
		fork_inherit(thread);
	}
	sample_events(nest, events, count, clock);
	while (next < end && taken) {
		if (thread->current && !thread->pending_count && !thread->lost)
			next = feed_usual(thread, next, end, clock);
		if (next == end)
			break;
		taken = feed_unusual(thread, next, (size_t)(end - next), clock,
		                     in_order && next == events);
		next += taken;
	}
	nest->ns = max(nest->ns, thread->ns);
	nest->fed += (size_t)(next - events);
	return (size_t)(next - events);
}

void nest_thread_running(struct nest_thread *thread, uint32_t function, uint64_t sp, uint64_t ns)
{
	struct nest_step step = { .thread = thread,
		                  .sp = align_down(sp & SP_MASK, 1 << EVENT_SP_SHIFT),
		                  .ns = max(ns, thread->ns) };
	struct call call = { .id = NO_EDGE, .partial = true, .sp = step.sp, .ns = step.ns };
	struct nest_stack *stack;

	call.edge = nest_function(thread->nest, function);
	if (!call.edge)
		return;
	thread_follow(thread);
	stack = go_to(&step, place_running(thread, call.edge, step.sp));
	if (stack && stack_reserve(thread->nest, stack))
		calls_enter(thread->nest, stack, &call);
}
