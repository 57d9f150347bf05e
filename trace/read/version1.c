/*
 * Tail calls in files of version 1.
 *
 * There a tail call takes its caller's place, and one exit follows the last of a run. So the runs
 * are rebuilt here, as the nester now writes them. Key chunks restate only the last call of a run,
 * so these files are read in order, and from their start if need be.
 */
#include "trace/read/show.h"

/* The most time between the two events of a tail call to a function with a thunk of its own. */
#define RELAY_NS 1000000

static uint32_t run_length(const struct stack *stack)
{
	uint32_t length = 1;

	while (stack->runs.items[stack->level - length].continues)
		length++;
	return length;
}

static void close_calls(struct decoder *decoder, struct stack *stack, uint32_t count,
                        enum trace_end how)
{
	while (count--)
		decoder_close_call(decoder, stack, how);
}

/* A function that is in the run already starts again in its own place. */
static bool join_run(struct decoder *decoder, struct stack *stack,
                     const struct trace_function *function)
{
	uint32_t length = run_length(stack), ended = length >= TRACE_MAX_RUN;

	for (uint32_t i = 1; i <= length; i++)
		if (stack->runs.items[stack->level - i].edge->function == function)
			ended = i;
	close_calls(decoder, stack, ended, TRACE_END_RETURN);
	return ended < length;
}

void version1_enter(struct decoder *decoder, struct stack *stack, struct opening *call)
{
	bool continues = false;

	if (stack->leaving)
		call->flags |= TRACE_CALL_TAIL;
	stack->leaving = false;
	if (call->flags & TRACE_CALL_TAIL && decoder->phase == DECODER_LOADING)
		decoder->split_run = true;
	else if (call->flags & TRACE_CALL_TAIL && stack->level > stack->outers)
		continues = join_run(decoder, stack, call->edge->function);
	decoder_reserve(decoder, &stack->runs, stack->level + 1);
	stack->runs.items[stack->level] = (struct version1_frame){ call->edge, continues };
}

void version1_exit(struct decoder *decoder, struct stack *stack, enum trace_end how)
{
	if (how == TRACE_END_TAIL)
		stack->leaving = true;
	else
		close_calls(decoder, stack, run_length(stack), how);
}

/*
 * Some tail calls were written as an exit and an entry: at one time under a filter, and from the
 * run's own call site if the callee's result or time was watched.
 */
static bool is_relay(const struct stack *stack, const struct trace_edge *edge, uint64_t gap_ns)
{
	const struct trace_edge *first = stack->runs.items[stack->level - run_length(stack)].edge;

	return !gap_ns ||
	       (gap_ns < RELAY_NS && edge->file == first->file && edge->line == first->line);
}

void version1_advance(struct decoder *decoder, struct stack *stack, const struct trace_edge *edge,
                      uint64_t gap_ns)
{
	struct trace_values *result = decoder->result;

	if (!stack->leaving || (edge && is_relay(stack, edge, gap_ns)))
		return;
	stack->leaving = false;
	decoder->result = NULL;
	close_calls(decoder, stack, run_length(stack), TRACE_END_TAIL);
	decoder->result = result;
}
