/* Stacks of open calls, and the index of those that are suspended. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "trace/nest/state.h"

#define FIRST_CAPACITY 8

static bool resize(struct nest *nest, struct nest_stack *stack, uint32_t capacity)
{
	size_t room = nest->used.frames - stack->capacity + capacity;
	struct frame *frames;

	if (room > NEST_MAX_FRAMES)
		return false;
	frames = realloc(stack->frames, capacity * sizeof(*frames));
	if (!frames) {
		nest->error = -ENOMEM;
		return false;
	}
	stack->frames = frames;
	stack->capacity = capacity;
	nest->used.frames = room;
	return true;
}

struct nest_stack *stack_create(struct nest *nest, struct nest_process *process, uint64_t top)
{
	struct nest_stack *stack = calloc(1, sizeof(*stack));

	if (!stack) {
		nest->error = -ENOMEM;
		return NULL;
	}
	if (!resize(nest, stack, FIRST_CAPACITY)) {
		free(stack);
		return NULL;
	}
	stack->process = process;
	stack->frames[0] = (struct frame){ .sp = align_down(top, 1 << EVENT_SP_SHIFT),
		                           .edge = NO_EDGE,
		                           .function = NEST_NO_FUNCTION };
	return stack;
}

void stack_destroy(struct nest *nest, struct nest_stack *stack)
{
	nest->used.frames -= stack->capacity;
	free(stack->frames);
	free(stack);
}

bool stack_reserve(struct nest *nest, struct nest_stack *stack)
{
	if (stack->depth + 1 < stack->capacity)
		return true;
	return stack->depth < NEST_MAX_DEPTH &&
	       resize(nest, stack, min(2 * stack->capacity, NEST_MAX_DEPTH + 1));
}

uint32_t stack_detour(const struct nest_stack *stack)
{
	uint32_t at = stack->detour;

	return at && at <= stack->depth && stack->frames[at].sp > stack->frames[at - 1].sp ? at : 0;
}

/* The last frame above @sp from @first to @last, or else 0. */
static uint32_t search(const struct frame *frames, uint32_t first, uint32_t last, uint64_t sp)
{
	if (frames[last].sp > sp)
		return last;
	if (frames[first].sp <= sp)
		return 0;
	while (last - first > 1) {
		uint32_t middle = first + (last - first) / 2;

		if (frames[middle].sp > sp)
			first = middle;
		else
			last = middle;
	}
	return first;
}

uint32_t stack_frame_above(const struct nest_stack *stack, uint64_t sp)
{
	const struct frame *frames = stack->frames;
	uint32_t detour = stack_detour(stack), before, after;

	if (!detour)
		return search(frames, 0, stack->depth, sp);
	before = search(frames, 0, detour - 1, sp);
	after = search(frames, detour, stack->depth, sp);
	if (after && (frames[before].sp <= sp || frames[after].sp < frames[before].sp))
		return after;
	return before;
}

static int compare_top(const struct nest_stack *stack, uint64_t sp, uint32_t edge)
{
	const struct frame *top = stack_top(stack);

	if (top->sp != sp)
		return top->sp < sp ? -1 : 1;
	return (top->edge > edge) - (top->edge < edge);
}

/* By innermost frame, then newest first. */
static int compare_stacks(const void *left, const void *right)
{
	const struct nest_stack *a = left, *b = right;
	int order = compare_top(a, stack_top(b)->sp, stack_top(b)->edge);

	return order ? order : (a->turn < b->turn) - (a->turn > b->turn);
}

bool index_add(struct nest *nest, struct nest_stack *stack)
{
	stack->turn = ++nest->turns;
	if (!tsearch(stack, &stack->process->index, compare_stacks)) {
		stack->turn = 0;
		nest->error = -ENOMEM;
		return false;
	}
	TAILQ_INSERT_TAIL(&nest->suspended, stack, by_age);
	nest->suspended_count++;
	return true;
}

void index_remove(struct nest *nest, struct nest_stack *stack)
{
	if (!stack->turn)
		return;
	tdelete(stack, &stack->process->index, compare_stacks);
	TAILQ_REMOVE(&nest->suspended, stack, by_age);
	nest->suspended_count--;
	stack->turn = 0;
}

/* tfind() knows only equality, but a search that fails passes both neighbours of its key. */
struct index_search {
	uint64_t sp;
	uint32_t edge;
	uint64_t turn;
	struct nest_stack *before, *after;
};

static int note_neighbour(const void *key, const void *node)
{
	struct index_search *probe = (struct index_search *)key;
	struct nest_stack *stack = (struct nest_stack *)node;
	int order = compare_top(stack, probe->sp, probe->edge);

	if (order < 0 || (!order && stack->turn >= probe->turn)) {
		probe->before = stack;
		return 1;
	}
	probe->after = stack;
	return -1;
}

static struct index_search neighbours(const struct nest_process *process, uint64_t sp,
                                      uint32_t edge, uint64_t turn)
{
	struct index_search probe = { .sp = sp, .edge = edge, .turn = turn };

	tfind(&probe, &process->index, note_neighbour);
	return probe;
}

struct nest_stack *index_next(const struct nest_process *process, uint64_t sp, uint32_t edge)
{
	return neighbours(process, sp, edge, UINT64_MAX).after;
}

struct nest_stack *index_twin(const struct nest_stack *stack)
{
	const struct frame *top = stack_top(stack);
	struct nest_stack *next = neighbours(stack->process, top->sp, top->edge, stack->turn).after;

	return next && !compare_top(next, top->sp, top->edge) ? next : NULL;
}

struct nest_stack *index_previous(const struct nest_process *process, uint64_t sp, uint32_t edge)
{
	struct nest_stack *oldest = neighbours(process, sp, edge, UINT64_MAX).before;

	return oldest ? index_next(process, stack_top(oldest)->sp, stack_top(oldest)->edge) : NULL;
}
