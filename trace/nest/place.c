/*
 * Which stack and which frame an event belongs to, when it is not simply the innermost.
 *
 * An exit names its frame exactly. An entry gives an address and, mostly, the calling function:
 * every stack that could hold its parent is asked for its best frame, and the best evidence wins.
 * Nothing here changes any state.
 */
#include "trace/nest/state.h"

#define KIB UINT64_C(1024)

/* How far below its parent a call may lie: if the parent is the function that made the call, */
#define OWN_FRAME_REACH (KIB * KIB * KIB)
#define OTHER_FRAME_REACH \
	(KIB * KIB) /* the same, on a stack that the thread was not known to use */
/* and if there are unrecorded frames between them. */
#define HOME_REACH (KIB * KIB)
#define COROUTINE_REACH (16 * KIB)
#define ROOT_REACH 512 /* through an edge that has started a stack before */

/* By how much arguments on the stack may move the calls that one function makes. */
#define ARGUMENT_SLACK 256

/* No alternate stack has less room than this below its handler. */
#define MIN_SIGNAL_STACK 512

#define MAX_FRAMES_ASKED 64
#define MAX_NEIGHBOURS 8
#define MAX_TWINS 64
#define MAX_LOOKAHEAD 128

enum evidence {
	NONE,
	NEAR,  /* the frame is close enough above */
	NAMED, /* it is of the function that made the call */
	EXACT, /* it is as it was when the edge was last taken, or it is the frame looked for */
};

struct place_search {
	const struct nest_thread *thread;
	uint64_t sp;
	const struct known_edge *edge; /* for an entry */
	uint32_t id;                   /* for an exit */
	void (*ask)(struct place_search *search, struct nest_stack *stack);

	struct stack_place best;
	enum evidence evidence;
	uint64_t distance;
};

/* The first offer wins a tie, and stacks are asked likeliest first. */
static void offer(struct place_search *search, struct nest_stack *stack, uint32_t depth,
                  enum evidence evidence, uint64_t distance)
{
	if (evidence < search->evidence ||
	    (evidence == search->evidence && distance >= search->distance))
		return;
	search->best = (struct stack_place){ .stack = stack, .depth = depth };
	search->evidence = evidence;
	search->distance = distance;
}

static void ask_own(struct place_search *search)
{
	const struct nest_thread *thread = search->thread;

	search->ask(search, thread_stack(thread));
	if (thread->home != thread_stack(thread))
		search->ask(search, thread->home);
}

/* Nothing can beat the innermost frame at the very address. */
static bool settled(const struct place_search *search)
{
	return search->evidence == EXACT && search->best.depth == search->best.stack->depth;
}

static void ask_suspended(struct place_search *search, uint64_t sp, uint32_t edge)
{
	const struct nest_process *process = search->thread->process;
	struct nest_stack *stack = index_next(process, sp, edge);

	for (int i = 0; stack && i < MAX_NEIGHBOURS; i++) {
		const struct frame *top = stack_top(stack);

		search->ask(search, stack);
		if (settled(search) || top->sp - search->sp > OTHER_FRAME_REACH)
			break;
		stack = top->edge == NO_EDGE ? index_next(process, top->sp + 1, 0)
		                             : index_next(process, top->sp, top->edge + 1);
	}
	/* Those that reach further down may be resumed by a jump to an outer frame. */
	for (int i = 0; i < MAX_NEIGHBOURS && search->evidence != EXACT; i++) {
		stack = index_previous(process, sp, edge);
		if (!stack)
			break;
		search->ask(search, stack);
		sp = stack_top(stack)->sp;
		edge = stack_top(stack)->edge;
	}
}

/* A switch leaves no event, so a stack may be resumed while it still seems to run elsewhere. */
static void ask_other_threads(struct place_search *search)
{
	const struct nest_thread *thread = search->thread, *other;

	LIST_FOREACH(other, &thread->process->threads, link) {
		if (other == thread)
			continue;
		if (other->current && other->current != other->home)
			search->ask(search, other->current);
		/* Another shard may be changing that stack. This one will not go there anyway. */
		if (thread_owns(other, search->sp) && !thread_owns(thread, search->sp) &&
		    !thread->nest->whole)
			search->ask(search, other->home);
	}
}

static bool is_own(const struct place_search *search, const struct nest_stack *stack)
{
	return stack == search->thread->current || stack == search->thread->home;
}

/*
 * Whether @sp lies among the local variables of frame @at, as a stack declared there does. A
 * function calls from the bottom of its frame, and the call in progress shows where that is.
 */
static bool within_frame(const struct nest *nest, const struct nest_stack *stack, uint32_t at,
                         uint64_t sp)
{
	const struct frame *frame = &stack->frames[at], *child = frame + 1;

	return at && at < stack->depth && child->edge != NO_EDGE &&
	       nest->edges.edges[child->edge].caller == frame->function &&
	       sp > child->sp + ARGUMENT_SLACK;
}

/* Frames left by a jump may lie between the call and its caller, if that has grown since. */
static bool offer_caller(struct place_search *search, struct nest_stack *stack, uint32_t at)
{
	uint64_t reach = is_own(search, stack) ? OWN_FRAME_REACH : OTHER_FRAME_REACH;

	for (int i = 0; at && i < MAX_FRAMES_ASKED; i++, at--) {
		const struct frame *frame = &stack->frames[at];
		uint64_t distance = frame->sp - search->sp;

		if (frame->sp <= search->sp || distance > reach)
			break;
		/* A function that has made a tail call makes no other. */
		if (frame->function == search->edge->caller &&
		    (at == stack->depth || !continues_run(stack, frame + 1))) {
			offer(search, stack, at,
			      edge_expects(search->edge, frame, search->sp) ? EXACT : NAMED,
			      distance);
			return true;
		}
	}
	return false;
}

static uint64_t reach_below(const struct place_search *search, const struct nest_stack *stack,
                            uint32_t at)
{
	const struct nest_thread *thread = search->thread;

	if (stack == thread->home && thread_owns(thread, search->sp))
		return at ? HOME_REACH : thread->stack_size;
	if (stack->owner && !is_own(search, stack))
		return 0;
	return search->edge->seen_root ? ROOT_REACH : COROUTINE_REACH;
}

static void ask_for_parent(struct place_search *search, struct nest_stack *stack)
{
	uint32_t at = stack_frame_above(stack, search->sp);
	const struct frame *frame = &stack->frames[at];
	uint64_t distance = frame->sp - search->sp;

	if (frame->sp <= search->sp)
		return;
	if (search->edge->caller != NEST_NO_FUNCTION && offer_caller(search, stack, at))
		return;
	if (within_frame(search->thread->nest, stack, at, search->sp))
		return;
	if (at && at == stack->depth && edge_expects(search->edge, frame, search->sp))
		offer(search, stack, at, EXACT, distance);
	else if (distance <= reach_below(search, stack, at))
		offer(search, stack, at, NEAR, distance);
}

static bool at_home(const struct place_search *search)
{
	const struct nest_thread *thread = search->thread;

	return search->best.stack && search->best.stack == thread->home &&
	       thread_owns(thread, search->sp) &&
	       (!thread->home->runner || thread->home->runner == thread);
}

static bool is_handler(const struct nest *nest, const struct frame *frame)
{
	return frame->edge != NO_EDGE && nest->edges.edges[frame->edge].origin == NEST_FROM_SIGNAL;
}

/*
 * Whether a handler at the best place shows that the frames past it have been left. It might
 * instead run on an alternate stack that is some function's local variable.
 */
static bool handler_follows_jump(const struct place_search *search)
{
	const struct frame *next = &search->best.stack->frames[search->best.depth + 1];

	return is_own(search, search->best.stack) &&
	       (next->sp + MIN_SIGNAL_STACK > search->sp || is_handler(search->thread->nest, next));
}

/*
 * A handler is shown under the call that it interrupted, wherever its stack is. On an alternate
 * stack, it takes the place of an earlier handler there, which has been left by a jump.
 */
static struct stack_place place_handler(const struct place_search *search)
{
	struct nest_stack *stack = thread_stack(search->thread);
	struct stack_place place = search->best;
	uint32_t detour = stack_detour(stack), above = stack_frame_above(stack, search->sp);

	if (place.stack && (place.depth == place.stack->depth || handler_follows_jump(search)))
		return place;
	place = (struct stack_place){ .stack = stack, .depth = stack->depth, .sure = true };
	if (search->sp < stack_top(stack)->sp)
		return place;
	if (detour)
		place.depth = detour - 1;
	else if (above < stack->depth && stack->frames[above + 1].sp == search->sp)
		place.depth = above;
	return place;
}

struct stack_place place_entry(const struct nest_thread *thread, const struct known_edge *edge,
                               uint64_t sp)
{
	struct place_search search = {
		.thread = thread, .sp = sp, .edge = edge, .ask = ask_for_parent
	};

	if (edge->origin == NEST_FROM_NEW_STACK)
		return (struct stack_place){ .sure = true };
	ask_own(&search);
	if (search.evidence == EXACT && search.best.stack == thread->current) {
		search.best.sure = true;
		return search.best;
	}
	if (search.evidence != EXACT && thread->process->index)
		ask_suspended(&search, sp + 1, 0);
	search.best.sure = at_home(&search);
	if (!search.best.sure && search.evidence != EXACT)
		ask_other_threads(&search);
	return edge->origin == NEST_FROM_SIGNAL ? place_handler(&search) : search.best;
}

struct stack_place place_outer_exit(const struct nest_thread *thread, const struct known_edge *edge,
                                    uint64_t sp)
{
	struct nest_stack *stack = thread->current;
	struct known_edge stranger = { .distance = NO_DISTANCE,
		                       .caller = edge->caller,
		                       .seen_root = true };

	/* A coroutine is returning outwards, past all that was known of it. */
	if (stack && !stack->owner && sp >= stack->frames[0].sp - (1 << EVENT_SP_SHIFT) &&
	    sp <= stack->frames[0].sp + COROUTINE_REACH && !stack->depth)
		return (struct stack_place){ .stack = stack };
	return place_entry(thread, &stranger, sp);
}

struct stack_place place_running(const struct nest_thread *thread, const struct known_edge *edge,
                                 uint64_t sp)
{
	struct nest_stack *stack = thread->current;

	if (stack && stack->depth && stack_top(stack)->sp > sp)
		return (struct stack_place){ .stack = stack, .depth = stack->depth };
	return place_entry(thread, edge, sp);
}

static void ask_for_frame(struct place_search *search, struct nest_stack *stack)
{
	uint32_t at = stack_frame_above(stack, search->sp - 1);
	const struct frame *frame = &stack->frames[at];

	if (!at || frame->sp != search->sp)
		return;
	if (search->id == NO_EDGE || frame->edge == search->id)
		offer(search, stack, at, EXACT, stack->depth - at);
	else if (frame->edge == NO_EDGE)
		offer(search, stack, at, NAMED, stack->depth - at);
}

struct stack_place place_frame(const struct nest_thread *thread, uint32_t id, uint64_t sp)
{
	struct place_search search = { .thread = thread, .sp = sp, .id = id, .ask = ask_for_frame };

	ask_own(&search);
	if (search.evidence != EXACT && thread->process->index)
		ask_suspended(&search, sp, id == NO_EDGE ? 0 : id);
	if (search.evidence == NONE)
		ask_other_threads(&search);
	search.best.sure = at_home(&search) ||
	                   (search.evidence == EXACT && search.best.stack == thread->current);
	return search.best;
}

/* False if one of @events is an exit from a frame of @stack's that it does not have. */
static bool agrees(const struct nest_stack *stack, const struct event *events, size_t count)
{
	const struct frame *frame = stack_top(stack);

	for (size_t i = 0; i < min(count, (size_t)MAX_LOOKAHEAD) && frame > stack->frames; i++) {
		struct event event = event_read(&events[i]);
		uint32_t kind = event_kind(event);
		uint64_t sp = event_sp(event);

		if (kind >= EVENT_PAYLOAD) {
			i += event_payload_slots((uint16_t)event_payload_size(event));
			continue;
		}
		if (kind == EVENT_OVERHEAD)
			continue;
		if (!sp)
			continue;
		if (sp >= stack->frames[0].sp || sp + OTHER_FRAME_REACH < frame->sp)
			break;
		if (sp < frame->sp || kind == EVENT_TAIL)
			continue;
		if (kind == EVENT_ENTRY || kind == EVENT_UNTIMED || kind == EVENT_RELAY ||
		    kind == EVENT_FOLDED)
			break;
		if (sp != frame->sp || event_id(event) != frame->edge)
			return false;
		frame -= run_length(stack, frame);
	}
	return true;
}

/* Twins are coroutines that share one stack by copying it, or that had the same memory in turn. */
struct stack_place place_among_twins(struct stack_place place, const struct event *events,
                                     size_t count)
{
	struct nest_stack *twin = place.stack;

	if (!twin || !twin->turn || place.depth != twin->depth)
		return place;
	for (int i = 0; twin && i < MAX_TWINS; i++, twin = index_twin(twin))
		if (agrees(twin, events, count))
			return (struct stack_place){ .stack = twin, .depth = twin->depth };
	return place;
}
