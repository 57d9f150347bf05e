/* A decoder's life, and that of its stacks. */
#include "trace/read/show.h"

#define STACK_COST (sizeof(struct stack) + 4 * sizeof(struct trace_map_entry))

struct stack *decoder_stack_below(const struct decoder *decoder, const struct stack *stack)
{
	struct stack *below =
		stack->below ? (void *)trace_map_get(&decoder->slots, stack->below - 1) : NULL;

	return below && below->public.number < stack->public.number ? below : NULL;
}

void decoder_add_stack(struct decoder *decoder, struct trace_stack public, uint64_t now)
{
	struct stack *stack = xmalloc(sizeof(*stack)), *below;

	*stack = (struct stack){ .public = public, .now = now, .live_index = decoder->live.count };
	stack->below = (uint32_t)trace_map_get(&decoder->file->segments, public.number);
	/* The parts of a joined trace take turns. */
	stack->public.number +=
		(public.number - 1) * decoder->file->other_parts + decoder->file->part_number;
	below = decoder_stack_below(decoder, stack);
	stack->family = below ? below->family : public.slot;
	array_push(&decoder->live, stack);
	trace_map_put(&decoder->slots, public.slot, (uintptr_t)stack);
	decoder->spent += STACK_COST;
	decoder->stack = stack;
}

void decoder_close_call(struct decoder *decoder, struct stack *stack, enum trace_end how)
{
	stack->level--;
	stack->outers = min(stack->outers, stack->level);
	if (decoder->filtered)
		filtering_close(decoder, stack, how, decoder->result);
	else
		show_leave(decoder, stack, how, stack->now, decoder->result);
	decoder_drop(decoder, decoder->result);
	decoder->result = NULL;
}

static void end_calls(struct decoder *decoder, struct stack *stack, enum release how)
{
	if (how == RELEASE_PAUSED) {
		while (stack->calls.count)
			show_pause(decoder, stack);
	} else if (how == RELEASE_CLIPPED && decoder->filtered) {
		if (!stack->past)
			filtering_clip(decoder, stack,
			               decoder->done ? min(stack->now, decoder->filtering.to_ns)
			                             : decoder->filtering.to_ns);
	} else {
		if (how == RELEASE_CLIPPED)
			array_for_each(call, &stack->calls)
				call->flags |= TRACE_CALL_CLIPPED;
		while (stack->level)
			decoder_close_call(decoder, stack,
			                   how == RELEASE_LOST ? TRACE_END_LOST
			                                       : TRACE_END_UNFINISHED);
	}
}

void decoder_end_stack(struct decoder *decoder, struct stack *stack, enum release how)
{
	struct stack *moved = decoder->live.items[--decoder->live.count];

	version1_advance(decoder, stack, NULL, 0);
	stack->now = max(stack->now, stack->back_ns);
	end_calls(decoder, stack, how);
	if (stack->begun && decoder->visitor.stack_end)
		decoder->visitor.stack_end(decoder->visitor.context, &stack->public);
	moved->live_index = stack->live_index;
	decoder->live.items[moved->live_index] = moved;
	trace_map_take(&decoder->slots, stack->public.slot);
	if (decoder->stack == stack)
		decoder->stack = NULL;
	filtering_free_stack(decoder, stack);
	decoder_free_array(decoder, &stack->calls);
	decoder_free_array(decoder, &stack->runs);
	decoder->spent -= STACK_COST;
	free(stack);
}

void decoder_release(struct decoder *decoder, enum release how)
{
	decoder_drop(decoder, decoder->arguments);
	decoder_drop(decoder, decoder->result);
	decoder->arguments = decoder->result = NULL;
	group_forget(decoder);
	while (decoder->live.count)
		decoder_end_stack(decoder, *array_last(&decoder->live), how);
	decoder->phase = DECODER_SEEKING;
	decoder->after_damage = how == RELEASE_LOST;
}

void decoder_init(struct decoder *decoder, struct trace_file *file,
                  const struct trace_filter *filter, const struct trace_visitor *visitor)
{
	static const struct trace_filter everything;

	*decoder = (struct decoder){
		.visitor = *visitor,
		.file = file,
		.credit = cost_credit(file->trace.run.resolution_ns),
		.outer_credit = 4 * file->outer_calls.count,
	};
	filtering_init(decoder, filter ? filter : &everything);
}

void decoder_free(struct decoder *decoder)
{
	trace_map_free(&decoder->slots);
	trace_map_free(&decoder->open_elsewhere);
	group_free(decoder);
	array_free(&decoder->live);
	array_free(&decoder->recursion);
	array_free(&decoder->debts);
	array_free(&decoder->filtering.segments);
	array_free(&decoder->filtering.functions);
	array_free(&decoder->filtering.threads);
	chunk_reader_free(&decoder->reader);
}
