/* The calls that were open at a fork, kept for the child, which goes on inside them. */
#include <stdlib.h>

#include "trace/nest/state.h"

#define MAX_INHERITED 4096

struct fork {
	uint32_t ticket;
	uint32_t depth;
	uint64_t ns;
	struct inherited {
		uint64_t sp;
		uint32_t edge;
		uint32_t function;
		bool chosen;
	} calls[];
};

void fork_keep(struct nest_thread *parent, uint32_t ticket, uint64_t sp, uint64_t ns)
{
	const struct known_edge stranger = { .distance = NO_DISTANCE, .caller = NEST_NO_FUNCTION };
	struct stack_place place = place_entry(parent, &stranger, sp);
	struct fork **slot = &parent->nest->forks[ticket % MAX_FORKS], *fork;

	if (place.stack != parent->home || place.depth > MAX_INHERITED)
		return;
	fork = realloc(*slot, sizeof(*fork) + place.depth * sizeof(fork->calls[0]));
	if (!fork)
		return;
	fork->ticket = ticket;
	fork->depth = place.depth;
	fork->ns = ns;
	for (uint32_t i = 0; i < place.depth; i++) {
		const struct frame *frame = &place.stack->frames[i + 1];

		fork->calls[i] = (struct inherited){ frame->sp, frame->edge, frame->function,
			                             parent->nest->filtering && frame->chosen };
	}
	*slot = fork;
}

void fork_inherit(struct nest_thread *child)
{
	struct nest *nest = child->nest;
	const struct fork *fork = nest->forks[child->fork % MAX_FORKS];
	struct nest_stack *stack = child->home;
	bool found = fork && fork->ticket == child->fork && child->current == stack &&
	             !stack->depth && !child->lost;

	child->fork = 0;
	for (uint32_t i = 0; found && i < fork->depth && stack_reserve(nest, stack); i++) {
		const struct inherited *inherited = &fork->calls[i];
		const struct known_edge *edge = table_find(&nest->edges, inherited->edge);
		struct call call = { edge,
			             inherited->edge,
			             .partial = true,
			             .chosen = inherited->chosen,
			             .sp = inherited->sp,
			             .ns = fork->ns };

		if (!edge || edge->function != inherited->function)
			call.edge = table_find(&nest->functions, inherited->function);
		calls_enter(nest, stack, &call);
		child->ns = fork->ns;
	}
}
