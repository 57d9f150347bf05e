/* A visitor that holds the reader to its promises, and sums up what it saw. */
#ifndef TESTS_TRACE_WITNESS_H
#define TESTS_TRACE_WITNESS_H

#include <string.h>

#include "check.h"
#include "cli/base/value_text.h"
#include "trace/read/trace.h"

struct witness {
	const struct trace *trace;
	uint64_t calls; /* but for partial ones */
	uint64_t overhead_ns;
	uint64_t digest; /* of all calls, in any order */
	uint64_t open, stacks;
};

struct stack_witness {
	uint64_t now;
	uint32_t depth;
};

static inline uint64_t call_digest(const uint64_t *facts, size_t count)
{
	uint64_t digest = 0;

	while (count--)
		digest = (digest ^ digest >> 29 ^ *facts++) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	return digest ^ digest >> 32;
}

static inline void witness_time(const struct witness *witness, struct trace_stack *stack,
                                uint64_t ns)
{
	struct stack_witness *seen = stack->user;

	CHECK(ns >= seen->now && ns >= witness->trace->first_ns && ns <= witness->trace->last_ns);
	seen->now = ns;
}

static inline void witness_call(struct witness *witness, const struct trace_call *call)
{
	const struct trace *trace = witness->trace;
	uint64_t facts[] = { call->function->line,
		             call->thread->tid,
		             call->start_ns,
		             call->end_ns,
		             call->depth,
		             call->flags,
		             call->end,
		             trace_call_self_ns(call) + call->overhead_ns };

	CHECK(call->depth == ((struct stack_witness *)call->stack->user)->depth);
	CHECK(trace->functions.items[call->function->index] == call->function);
	CHECK(trace->threads.items[call->thread->index] == call->thread);
	CHECK(call->children_ns + call->overhead_ns <= trace_call_ns(call));
	CHECK(call->off_cpu_ns <= trace_call_ns(call));
	CHECK(strlen(call->function->name) &&
	      strlen(call->function->module->name) <= TRACE_MAX_TEXT);
	free(trace_values_text(call->arguments));
	free(trace_values_text(call->result));
	witness->calls += !(call->flags & TRACE_CALL_PARTIAL);
	witness->overhead_ns += call->overhead_ns;
	witness->digest += call_digest(facts, ARRAY_SIZE(facts));
}

static inline void witness_enter(void *context, struct trace_call *call)
{
	struct witness *witness = context;

	witness_time(witness, call->stack, call->start_ns);
	CHECK(call->depth == ((struct stack_witness *)call->stack->user)->depth++);
	CHECK(!call->user);
	call->user = call->start_ns;
	witness->open++;
}

static inline void witness_leave(void *context, struct trace_call *call)
{
	struct witness *witness = context;

	witness_time(witness, call->stack, call->end_ns);
	CHECK(call->user == call->start_ns);
	((struct stack_witness *)call->stack->user)->depth--;
	witness_call(witness, call);
	witness->open--;
}

static inline void witness_untimed(void *context, struct trace_call *call)
{
	witness_time(context, call->stack, call->start_ns);
	witness_call(context, call);
}

static inline void witness_event(void *context, const struct trace_event *event)
{
	CHECK(event->thread);
	if (event->stack)
		witness_time(context, event->stack, event->ns);
	if (event->kind == TRACE_EVENT_TRACEPOINT)
		free(trace_values_text(event->values));
}

static inline void witness_stack_begin(void *context, struct trace_stack *stack)
{
	CHECK(!stack->user);
	stack->user = xcalloc(1, sizeof(struct stack_witness));
	((struct witness *)context)->stacks++;
}

static inline void witness_stack_end(void *context, struct trace_stack *stack)
{
	CHECK(!((struct stack_witness *)stack->user)->depth);
	free(stack->user);
	((struct witness *)context)->stacks--;
}

static inline struct trace_visitor witness_visitor(struct witness *witness)
{
	return (struct trace_visitor){
		.context = witness,
		.enter = witness_enter,
		.leave = witness_leave,
		.untimed = witness_untimed,
		.event = witness_event,
		.stack_begin = witness_stack_begin,
		.stack_end = witness_stack_end,
		.values = true,
	};
}

static inline struct witness witness_read(struct trace *trace, const struct trace_filter *filter)
{
	struct witness witness = { .trace = trace };
	struct trace_visitor visitor = witness_visitor(&witness);

	trace_read(trace, filter, &visitor);
	CHECK(!witness.open && !witness.stacks);
	return witness;
}

#endif
