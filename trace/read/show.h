/* The calls that the visitor sees. Private to this folder. */
#ifndef TRACE_READ_SHOW_H
#define TRACE_READ_SHOW_H

#include "trace/read/decoder.h"

/* As array_reserve(), counting against the decoder's memory. */
#define decoder_reserve(decoder, array, wanted)                                              \
	({                                                                                   \
		size_t before_ = (array)->capacity;                                          \
		array_reserve(array, wanted);                                                \
		(decoder)->spent += ((array)->capacity - before_) * sizeof(*(array)->items); \
	})

#define decoder_free_array(decoder, array)                                       \
	({                                                                       \
		(decoder)->spent -= (array)->capacity * sizeof(*(array)->items); \
		array_free(array);                                               \
	})

/* Takes charge of memory from malloc(), which decoder_drop() frees. Both accept NULL. */
void *decoder_keep(struct decoder *decoder, void *memory);
void decoder_drop(struct decoder *decoder, const void *memory);

/* Gives @call the arguments that came with its @result. */
void show_late_values(struct decoder *decoder, struct trace_call *call,
                      struct trace_values *result);
void show_make_room(struct decoder *decoder, struct stack *stack);
void show_recall(struct decoder *decoder, uint32_t family, uint32_t function);
void show_untimed(struct decoder *decoder, struct stack *stack, struct opening call,
                  uint32_t level);
/* @stack may be NULL. */
void show_event(struct decoder *decoder, struct stack *stack, struct trace_event *event);
/* Takes the innermost call off the stack without ending it. */
void show_pause(struct decoder *decoder, struct stack *stack);
/* Adds to the innermost call's. */
void show_absence(struct stack *stack, struct absence absence);

/* Returns how much of a gap in @function was the cost of recording. */
static inline uint64_t decoder_pay(struct decoder *decoder, uint32_t function, uint64_t cost,
                                   uint64_t gap_ns)
{
	return cost_pay(&decoder->debts.items[function], decoder->credit, cost, gap_ns);
}

/* The gap before the stack's time holds @cost. */
static inline void show_charge(struct decoder *decoder, struct stack *stack, uint64_t cost,
                               uint64_t gap_ns)
{
	struct trace_call *call = stack->calls.count ? array_last(&stack->calls) : NULL;

	if (likely(call))
		call->overhead_ns += decoder_pay(decoder, call->function->index, cost, gap_ns);
}

/* A child's own calls are not recursion within those that it has inherited. */
#define FAMILY_INHERITED (1U << 31)

static inline struct recursion *recursion_of(struct decoder *decoder, const struct stack *stack,
                                             const struct trace_function *function, uint16_t flags)
{
	struct recursion *recursion = &decoder->recursion.items[function->index];
	uint32_t family = stack->family | (flags & TRACE_CALL_INHERITED ? FAMILY_INHERITED : 0);

	if (unlikely(recursion->family != family))
		show_recall(decoder, family, function->index);
	return recursion;
}

static inline struct trace_call *show_place(struct decoder *decoder, struct stack *stack,
                                            struct opening opening, uint32_t level)
{
	struct trace_call *call;

	if (unlikely(stack->calls.count == stack->calls.capacity))
		show_make_room(decoder, stack);
	call = &stack->calls.items[stack->calls.count];
	call->function = opening.edge->function;
	call->edge = opening.edge;
	call->thread = opening.thread;
	call->stack = &stack->public;
	call->start_ns = call->end_ns = opening.start_ns;
	call->earlier_ns = decoder->filtering.earlier_ns;
	call->user = call->children_ns = call->overhead_ns = call->off_cpu_ns = 0;
	call->depth = (uint32_t)stack->calls.count;
	call->level = level;
	call->flags = opening.flags;
	call->end = TRACE_END_RETURN;
	call->arguments = opening.arguments;
	call->result = NULL;
	return call;
}

static inline __attribute__((always_inline)) void
show_enter(struct decoder *decoder, struct stack *stack, struct opening opening, uint32_t level)
{
	struct recursion *recursion =
		recursion_of(decoder, stack, opening.edge->function, opening.flags);
	struct trace_call *call;

	opening.flags |= recursion->open++ ? TRACE_CALL_RECURSIVE : 0;
	call = show_place(decoder, stack, opening, level);
	stack->calls.count++;
	if (decoder->visitor.enter &&
	    (!(opening.flags & TRACE_CALL_FOLDED) || decoder->visitor.folds))
		decoder->visitor.enter(decoder->visitor.context, call);
}

static inline __attribute__((always_inline)) void
show_pop(struct decoder *decoder, struct stack *stack, struct trace_call *call)
{
	recursion_of(decoder, stack, call->function, call->flags)->open--;
	if (likely(--stack->calls.count))
		call[-1].off_cpu_ns += call->off_cpu_ns;
	if (unlikely(call->arguments))
		decoder_drop(decoder, call->arguments);
}

static inline __attribute__((always_inline)) void show_leave(struct decoder *decoder,
                                                             struct stack *stack,
                                                             enum trace_end how, uint64_t ns,
                                                             struct trace_values *result)
{
	struct trace_call *call = array_last(&stack->calls);

	call->end = (uint16_t)how;
	call->end_ns = ns;
	call->result = result;
	if (unlikely(result))
		show_late_values(decoder, call, result);
	if (likely(call->depth))
		call[-1].children_ns += ns - call->start_ns;
	if (unlikely(call->flags & TRACE_CALL_FOLDED))
		group_leave(decoder, call);
	else if (decoder->visitor.leave)
		decoder->visitor.leave(decoder->visitor.context, call);
	show_pop(decoder, stack, call);
}

#endif
