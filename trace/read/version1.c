/*
 * Files of version 1.
 *
 * They do not say what recording cost, so that is measured when they are opened.
 *
 * In them a tail call takes its caller's place, and one exit follows the last of a run. So the runs
 * are rebuilt here, as the nester now writes them. Key chunks restate only the last call of a run,
 * so these files are read in order, and from their start if need be.
 */
#include <string.h>

#include "trace/nest/meter.h"
#include "trace/read/show.h"

/* The most time between the two events of a tail call to a function with a thunk of its own. */
#define RELAY_NS 1000000

/* Nor do they say what a reading of the clock cost, so this is a slow one's. */
#define COUNTER_COST (12 * COST_UNIT)
#define MONOTONIC_COST (25 * COST_UNIT)

/* So many chunks lie between two that are measured, or more in a long trace. */
#define SAMPLE_PERIOD 32
#define MOST_SAMPLES 64

bool version1_is_overwritten(const struct trace_note_def *note)
{
	static const char text[] = "threads whose older events were overwritten";

	return note->kind == TRACE_NOTE_REMARK && note->text &&
	       !strncmp(note->text, text, strlen(text));
}

static bool has_filters(const char *options)
{
	static const char *const filters[] = {
		"-F", "-N", "-D", "-t", "--filter", "--notrace", "--depth", "--time-filter"
	};

	for (const char *word = options; *word; word += strcspn(word, " ")) {
		word += strspn(word, " '");
		for (size_t i = 0; i < ARRAY_SIZE(filters); i++)
			if (!strncmp(word, filters[i], strlen(filters[i])))
				return true;
	}
	return false;
}

/* Cuts off the empty words that pad the arguments of a program that has rewritten them. */
static void trim_command(const char *command)
{
	size_t length = strlen(command), end = length, word = strlen(" ''");

	while (end >= word && !strncmp(command + end - word, " ''", word))
		end -= word;
	if (length - end > word)
		((char *)command)[end] = 0;
}

struct sampling {
	struct meter meter;
	const struct trace_stack *stack; /* of the latest event */
	uint64_t ns;
	uint32_t edge;
	bool is_exit;
};

static void sample(struct sampling *sampling, const struct trace_call *call, bool is_exit)
{
	uint64_t ns = is_exit ? call->end_ns : call->start_ns;

	if (sampling->stack == call->stack && sampling->is_exit != is_exit)
		meter_add(&sampling->meter, is_exit,
		          (uint64_t)sampling->edge << 32 | call->edge->index,
		          min(ns - sampling->ns, (uint64_t)UINT32_MAX) * COST_UNIT);
	sampling->stack = call->stack;
	sampling->ns = ns;
	sampling->edge = call->edge->index;
	sampling->is_exit = is_exit;
}

static void sample_entry(void *sampling, struct trace_call *call)
{
	sample(sampling, call, false);
}

static void sample_exit(void *sampling, struct trace_call *call)
{
	sample(sampling, call, true);
}

/* Gives each chunk the cost that the latest sampled one showed. */
static void measure_costs(struct trace_file *file)
{
	bool monotonic = !strcmp(file->trace.run.clock, "monotonic");
	size_t period = max(file->chunks.count / MOST_SAMPLES, (size_t)SAMPLE_PERIOD), next = 0;
	struct sampling *sampling = xcalloc(1, sizeof(*sampling));
	struct decoder decoder;

	meter_set_clock(&sampling->meter, monotonic ? MONOTONIC_COST : COUNTER_COST);
	sampling->meter.guess = 0;
	decoder_init(
		&decoder, file, NULL,
		&(struct trace_visitor){ sampling, .enter = sample_entry, .leave = sample_exit });
	for (size_t i = 0; i < file->chunks.count; i++) {
		struct chunk *chunk = &file->chunks.items[i];

		if (i >= next && chunk->header.flags & TRACE_CHUNK_KEY) {
			decode_chunk(&decoder, chunk);
			decoder_release(&decoder, RELEASE_PAUSED);
			/* The samples thin out, since a short trace has few chunks to spare. */
			next = i + 1 + min(i, period);
		}
		chunk->cost = meter_cost(&sampling->meter);
	}
	decoder_free(&decoder);
	free(sampling);
}

void version1_finish(struct trace_file *file)
{
	struct trace *trace = &file->trace;

	if (has_filters(trace->run.options))
		trace->run.filters = trace->run.options;
	trim_command(trace->run.command);
	array_for_each(process, &trace->processes)
		trim_command((*process)->command);
	if (*trace->run.clock)
		measure_costs(file);
}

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

void version1_place(struct decoder *decoder, struct stack *stack, const struct trace_edge *edge,
                    bool continues)
{
	if (unlikely(stack->level >= stack->runs.capacity))
		decoder_reserve(decoder, &stack->runs, stack->level + 1);
	stack->runs.items[stack->level] = (struct version1_frame){ edge, continues };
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
	version1_place(decoder, stack, call->edge, continues);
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
static bool is_relay(const struct trace *trace, const struct stack *stack,
                     const struct trace_edge *edge, uint64_t gap_ns)
{
	const struct trace_edge *first = stack->runs.items[stack->level - run_length(stack)].edge;

	return !gap_ns || (gap_ns < RELAY_NS && !*trace->run.filters && edge->file == first->file &&
	                   edge->line == first->line);
}

void version1_advance(struct decoder *decoder, struct stack *stack, const struct trace_edge *edge,
                      uint64_t gap_ns)
{
	struct trace_values *result = decoder->result;

	if (!stack->leaving || (edge && is_relay(&decoder->file->trace, stack, edge, gap_ns)))
		return;
	stack->leaving = false;
	decoder->result = NULL;
	close_calls(decoder, stack, run_length(stack), TRACE_END_TAIL);
	decoder->result = result;
}
