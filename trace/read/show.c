#include "trace/read/show.h"

#include <malloc.h>

void *decoder_keep(struct decoder *decoder, void *memory)
{
	if (memory)
		decoder->spent += malloc_usable_size(memory);
	return memory;
}

void decoder_drop(struct decoder *decoder, const void *memory)
{
	if (!memory)
		return;
	decoder->spent -= malloc_usable_size((void *)memory);
	free((void *)memory);
}

static void begin(struct decoder *decoder, struct stack *stack)
{
	decoder->showed = true;
	if (stack->begun)
		return;
	stack->begun = true;
	if (decoder->visitor.stack_begin)
		decoder->visitor.stack_begin(decoder->visitor.context, &stack->public);
}

/* A stack has no room at first, so this is also where its first call is noticed. */
void show_make_room(struct decoder *decoder, struct stack *stack)
{
	begin(decoder, stack);
	decoder_reserve(decoder, &stack->calls, stack->calls.count + 1);
}

/* A switch of stacks costs nothing: each function's entry changes hands when it is next needed. */
void show_recall(struct decoder *decoder, uint32_t family, uint32_t function)
{
	struct recursion *recursion = &decoder->recursion.items[function];

	if (recursion->open)
		trace_map_put(&decoder->open_elsewhere,
		              (uint64_t)recursion->family << 32 | function, recursion->open);
	recursion->family = family;
	recursion->open = (uint32_t)trace_map_take(&decoder->open_elsewhere,
	                                           (uint64_t)family << 32 | function);
}

void show_untimed(struct decoder *decoder, struct stack *stack, struct opening call, uint32_t level)
{
	struct trace_call *placed = show_place(decoder, stack, call, level);

	if (decoder->visitor.untimed)
		decoder->visitor.untimed(decoder->visitor.context, placed);
	decoder_drop(decoder, call.arguments);
}

void show_event(struct decoder *decoder, struct stack *stack, struct trace_event *event)
{
	if (stack) {
		begin(decoder, stack);
		event->stack = &stack->public;
		event->call = stack->calls.count ? array_last(&stack->calls) : NULL;
	}
	if (decoder->visitor.event)
		decoder->visitor.event(decoder->visitor.context, event);
}

void show_pause(struct decoder *decoder, struct stack *stack)
{
	struct trace_call *call = array_last(&stack->calls);

	if (decoder->visitor.pause)
		decoder->visitor.pause(decoder->visitor.context, call);
	show_pop(decoder, stack, call);
}

void show_absence(struct stack *stack, struct absence absence)
{
	if (!stack->calls.count)
		return;
	array_last(&stack->calls)->children_ns += absence.parked_ns;
	array_last(&stack->calls)->off_cpu_ns += absence.off_cpu_ns;
	array_last(&stack->calls)->overhead_ns += absence.overhead_ns;
}

void show_late_values(struct decoder *decoder, struct trace_call *call, struct trace_values *result)
{
	struct trace_values *arguments = values_complete(call->arguments, result);

	if (!arguments)
		return;
	decoder_drop(decoder, call->arguments);
	call->arguments = decoder_keep(decoder, arguments);
}
