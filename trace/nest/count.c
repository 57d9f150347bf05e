/* Calls for a counter: each as it ends, with its own share of the time, and no trace is written. */
#include "trace/nest/state.h"

static struct nest_payload payload_of(const struct payload *payload)
{
	return payload ? (struct nest_payload){ payload->bytes, payload->size }
	               : (struct nest_payload){ 0 };
}

static void tell(const struct nest *nest, const struct nest_stack *stack, struct nest_call call)
{
	const struct nest_counter *counter = nest->options.counter;

	call.thread = stack->last_thread;
	counter->call(counter->context, &call);
}

/* The thread's waits up to @ns were the innermost call's. */
static void take_waits(const struct nest *nest, const struct nest_stack *stack, uint64_t ns)
{
	const struct nest_counter *counter = nest->options.counter;

	stack_top(stack)->away_ns += counter->waited(counter->context, stack->last_thread, ns);
}

void count_entry(const struct nest *nest, const struct nest_stack *stack, const struct call *call)
{
	take_waits(nest, stack, call->ns);
	stack_top(stack)->overhead += call->tail || call->partial ? 0 : nest->cost.entry;
}

void count_untimed(const struct nest *nest, const struct nest_stack *stack, const struct call *call)
{
	count_entry(nest, stack, call);
	tell(nest, stack,
	     (struct nest_call){ .function = call->edge->function,
	                         .untimed = true,
	                         .arguments = payload_of(call->arguments) });
}

void count_exit(const struct nest *nest, const struct nest_stack *stack, enum trace_end how,
                uint64_t ns, const struct payload *result)
{
	struct frame *frame = stack_top(stack);
	uint64_t length = ns - min(ns, frame->start_ns);

	take_waits(nest, stack, ns);
	frame[-1].away_ns += frame->shown ? length : frame->away_ns;
	if (frame->shown)
		tell(nest, stack,
		     (struct nest_call){ .function = frame->function,
		                         .end = how,
		                         .partial = frame->partial,
		                         .ns = length,
		                         .away_ns = frame->away_ns,
		                         .cost = frame->overhead +
		                                 (how < TRACE_END_UNFINISHED ? nest->cost.exit : 0),
		                         .arguments = payload_of(frame->arguments),
		                         .result = payload_of(result) });
}

/* What the timed calls of a node took together. */
static struct trace_bucket total_of(const struct fold_node *nodes, uint32_t number)
{
	struct trace_bucket total = { 0 };

	for (uint32_t at = nodes[number].child; at; at = nodes[at].sibling) {
		if (nodes[at].key >= FOLD_LEAF && nodes[at].key < FOLD_OVERHEAD) {
			total.calls += nodes[at].count;
			total.ns += nodes[at].time;
		}
	}
	return total;
}

/* Gives @call all that lies directly under the node. */
static void add_children(struct nest *nest, uint32_t number, struct nest_call *call,
                         struct trace_fold *fold)
{
	const struct fold_node *nodes = nest->folds.nodes;

	for (uint32_t at = nodes[number].child; at; at = nodes[at].sibling) {
		const struct fold_node *node = &nodes[at];

		if (node->key < FOLD_LEAF) {
			struct trace_bucket callee = total_of(nodes, at);

			call->away_ns += callee.ns;
			call->cost += cost_of_entries(
				nest->cost, node->key & FOLD_TAIL ? 0 : callee.calls, node->count);
		} else if (node->key == FOLD_OVERHEAD) {
			call->cost += node->time;
		} else {
			nest->buckets[fold->count++] =
				(struct trace_bucket){ node->count, node->time };
			fold->calls += node->count;
			call->ns += node->time;
			call->cost += node->count * nest->cost.exit;
		}
	}
}

/* Depth first, and 0 after the last. */
static uint32_t next_node(const struct fold_node *nodes, uint32_t at, uint32_t root)
{
	if (nodes[at].child)
		return nodes[at].child;
	while (at != root && !nodes[at].sibling)
		at = nodes[at].parent;
	return at == root ? 0 : nodes[at].sibling;
}

void count_group(struct nest *nest, const struct nest_stack *stack)
{
	const struct fold_node *nodes = nest->folds.nodes;
	struct frame *frame = stack_top(stack);

	for (uint32_t at = frame->group; at; at = next_node(nodes, at, frame->group)) {
		struct trace_fold fold = { .buckets = nest->buckets };
		struct nest_call call = { .function = nodes[at].key & EVENT_MAX_ID, .fold = &fold };

		if (at == frame->group) {
			add_children(nest, at, &call, &fold);
			frame->away_ns += call.away_ns;
			frame->overhead += call.cost;
		} else if (nodes[at].key < FOLD_LEAF) {
			fold.calls = fold.untimed = nodes[at].count;
			add_children(nest, at, &call, &fold);
			tell(nest, stack, call);
		}
	}
}
