#include "cli/analysis/calltree.h"

#include <string.h>

#include "cli/base/message.h"
#include "cli/base/units.h"

#define FEWEST_BUCKETS 1024
#define MOST_PATHS (1U << 30)

const struct option_spec calltree_options[] = {
	{ 0, "max-paths", "N", "merge the lightest call paths beyond this many (default: 500000)",
	  .set = option_set_count },
	{ 0 },
};

static uint32_t *find_bucket(const struct calltree *tree, uint32_t parent, uint32_t function)
{
	size_t at = ((uint64_t)parent << 25 ^ function) * 0x9e3779b97f4a7c15 >> 32;

	for (;; at++) {
		uint32_t *bucket = &tree->buckets[at & tree->bucket_mask];
		const struct calltree_node *node = &tree->nodes.items[*bucket];

		if (!*bucket || (node->parent == parent && node->function == function))
			return bucket;
	}
}

static void rehash(struct calltree *tree, size_t buckets)
{
	free(tree->buckets);
	tree->buckets = xcalloc(buckets, sizeof(*tree->buckets));
	tree->bucket_mask = buckets - 1;
	for (uint32_t i = 1; i < tree->nodes.count; i++)
		*find_bucket(tree, tree->nodes.items[i].parent, tree->nodes.items[i].function) = i;
}

static void init(struct calltree *tree, uint64_t budget)
{
	*tree = (struct calltree){ .budget = budget };
	array_push(&tree->nodes, (struct calltree_node){ 0 });
	rehash(tree, FEWEST_BUCKETS);
}

void calltree_free(struct calltree *tree)
{
	array_free(&tree->nodes);
	array_free(&tree->tops);
	array_free(&tree->unfinished);
	free(tree->buckets);
	tree->buckets = NULL;
}

/* Finds or adds a node, which may move all of them. */
static uint32_t child_of(struct calltree *tree, uint32_t parent, uint32_t function)
{
	uint32_t *bucket = find_bucket(tree, parent, function);

	if (likely(*bucket))
		return *bucket;
	*bucket = (uint32_t)tree->nodes.count;
	array_push(&tree->nodes, (struct calltree_node){ .function = function, .parent = parent });
	if (tree->nodes.count > tree->bucket_mask / 2)
		rehash(tree, 2 * (tree->bucket_mask + 1));
	return (uint32_t)tree->nodes.count - 1;
}

/* Adds what @from did itself, without its callees. */
static void absorb(struct calltree_node *into, const struct calltree_node *from)
{
	into->calls += from->calls;
	into->untimed += from->untimed;
	into->self_ns += from->self_ns;
	into->overhead_ns += from->overhead_ns;
	into->off_cpu_ns += from->off_cpu_ns;
}

static void add_up(struct calltree *tree)
{
	struct calltree_node *nodes = tree->nodes.items;

	array_for_each(node, &tree->nodes)
		node->total_ns = node->self_ns;
	for (size_t i = tree->nodes.count; --i;)
		nodes[nodes[i].parent].total_ns += nodes[i].total_ns;
}

static int compare_times(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

static uint64_t upper_quartile(const struct calltree *tree)
{
	uint64_t *totals = xcalloc(tree->nodes.count, sizeof(*totals)), threshold;

	for (size_t i = 0; i < tree->nodes.count; i++)
		totals[i] = tree->nodes.items[i].total_ns;
	qsort(totals, tree->nodes.count, sizeof(*totals), compare_times);
	threshold = totals[tree->nodes.count * 3 / 4];
	free(totals);
	return threshold;
}

/*
 * What survives pruning: the heaviest quarter, open nodes, whose time is yet to come, and their
 * callers. Each may gain a node for its rare callees, so that about half of the budget is freed.
 */
static bool *choose_survivors(const struct calltree *tree)
{
	bool *kept = xcalloc(tree->nodes.count, sizeof(*kept));
	uint64_t threshold = upper_quartile(tree);

	array_for_each(top, &tree->tops)
		kept[*top] = true;
	for (size_t i = tree->nodes.count; --i;) {
		const struct calltree_node *node = &tree->nodes.items[i];

		kept[i] |= node->total_ns > threshold && node->function != CALLTREE_RARE;
		kept[node->parent] |= kept[i];
	}
	kept[CALLTREE_ROOT] = true;
	return kept;
}

/* Works in place: node i lands at or before place i, where nothing is left to read. */
static void prune(struct calltree *tree)
{
	size_t count = tree->nodes.count;
	uint32_t *moved = xcalloc(count, sizeof(*moved));
	struct calltree_node *nodes = tree->nodes.items;
	bool *kept;

	add_up(tree);
	kept = choose_survivors(tree);
	tree->nodes.count = 1;
	memset(tree->buckets, 0, (tree->bucket_mask + 1) * sizeof(*tree->buckets));
	for (size_t i = 1; i < count; i++) {
		struct calltree_node old = nodes[i];
		uint32_t parent = moved[old.parent];

		if (kept[i]) {
			old.parent = parent;
			moved[i] = child_of(tree, parent, old.function);
			nodes[moved[i]] = old;
			continue;
		}
		moved[i] = kept[old.parent] ? child_of(tree, parent, CALLTREE_RARE) : parent;
		absorb(&nodes[moved[i]], &old);
		tree->pruned = true;
	}
	array_for_each(top, &tree->tops)
		*top = moved[*top];
	/* Open stacks can fill the budget by themselves. Pruning again soon would be quadratic. */
	tree->budget = max(tree->budget, tree->nodes.count + tree->nodes.count / 8);
	free(kept);
	free(moved);
}

static uint32_t callee(struct calltree *tree, const struct trace_call *call)
{
	if (unlikely(tree->nodes.count > tree->budget))
		prune(tree);
	return child_of(tree, tree->tops.items[call->stack->slot], call->function->index);
}

static void on_stack(void *context, struct trace_stack *stack)
{
	struct calltree *tree = context;

	*array_at(&tree->tops, stack->slot) = CALLTREE_ROOT;
}

/* A child's time is kept off the path of the parent, whose calls did not wait for it. */
static bool begins_child(const struct trace_call *call)
{
	return call->flags & TRACE_CALL_INHERITED && !call->depth;
}

static void on_enter(void *context, struct trace_call *call)
{
	struct calltree *tree = context;
	uint32_t *top = &tree->tops.items[call->stack->slot];

	if (unlikely(begins_child(call)))
		*top = child_of(tree, CALLTREE_ROOT, CALLTREE_FORKED);
	*top = callee(tree, call);
}

/* The pieces of a call may lie on different paths, if a ring has lost the calls around one. */
static uint64_t count_once(struct calltree *tree, const struct trace_call *call)
{
	uint64_t count = trace_call_count(call), *unfinished;

	if (likely(trace_call_is_whole(call)) || !count)
		return count;
	unfinished = array_at(&tree->unfinished, call->function->index);
	if (call->flags & TRACE_CALL_CONTINUED && *unfinished) {
		--*unfinished;
		count = 0;
	}
	*unfinished += call->end == TRACE_END_UNFINISHED && !(call->flags & TRACE_CALL_CLIPPED);
	return count;
}

static void on_leave(void *context, struct trace_call *call)
{
	struct calltree *tree = context;
	uint32_t *top = &tree->tops.items[call->stack->slot];
	struct calltree_node *node = &tree->nodes.items[*top];

	node->calls += count_once(tree, call);
	node->untimed += call->flags & TRACE_CALL_FOLDED ? call->fold->untimed : 0;
	node->self_ns += trace_call_self_ns(call);
	node->overhead_ns += call->overhead_ns;
	*top = call->depth ? node->parent : CALLTREE_ROOT;
}

static void on_untimed(void *context, struct trace_call *call)
{
	struct calltree *tree = context;
	uint32_t node = callee(tree, call);

	tree->nodes.items[node].calls++;
	tree->nodes.items[node].untimed++;
}

static void on_event(void *context, const struct trace_event *event)
{
	struct calltree *tree = context;

	if (event->kind == TRACE_EVENT_OFF_CPU && event->call)
		tree->nodes.items[tree->tops.items[event->call->stack->slot]].off_cpu_ns +=
			event->end_ns - event->ns;
}

static int compare_lighter(const void *a, const void *b, void *context)
{
	const struct calltree_node *nodes = context;
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;

	return compare_times(&nodes[x].total_ns, &nodes[y].total_ns) ?: (x < y) - (x > y);
}

static void finish(struct calltree *tree)
{
	struct calltree_node *nodes = tree->nodes.items;
	size_t count = tree->nodes.count - 1;
	uint32_t *order = xcalloc(count, sizeof(*order));

	add_up(tree);
	for (uint32_t i = 0; i < count; i++)
		order[i] = i + 1;
	qsort_r(order, count, sizeof(*order), compare_lighter, nodes);
	for (size_t i = 0; i < count; i++) {
		struct calltree_node *node = &nodes[order[i]];

		tree->overhead_ns += node->overhead_ns;
		node->sibling = nodes[node->parent].child;
		nodes[node->parent].child = order[i];
	}
	free(order);
}

int calltree_read(struct calltree *tree, struct trace *trace, const struct trace_filter *filter,
                  uint64_t paths)
{
	const struct trace_visitor visitor = {
		.context = tree,
		.stack_begin = on_stack,
		.enter = on_enter,
		.leave = on_leave,
		.untimed = on_untimed,
		.event = on_event,
		.folds = true,
	};

	paths = min(paths ?: CALLTREE_DEFAULT_PATHS, (uint64_t)MOST_PATHS);
	init(tree, paths);
	if (trace_read(trace, filter, &visitor))
		return -1;
	finish(tree);
	if (tree->pruned)
		print_warning("%s has over %s call paths, so the lightest are merged into '%s'\n"
		              "Narrow it with -F, -D or -t, or raise --max-paths.",
		              trace->path, format_count(paths).text,
		              calltree_name(trace, CALLTREE_RARE));
	return 0;
}

uint32_t calltree_next(const struct calltree *tree, uint32_t node, bool descend, uint32_t *depth)
{
	const struct calltree_node *nodes = tree->nodes.items;

	if (descend && nodes[node].child) {
		++*depth;
		return nodes[node].child;
	}
	for (; node && !nodes[node].sibling; --*depth)
		node = nodes[node].parent;
	return nodes[node].sibling;
}

static bool deeper_than(const struct calltree *tree, uint32_t limit)
{
	uint32_t node = CALLTREE_ROOT, depth = 0;

	while ((node = calltree_next(tree, node, true, &depth)))
		if (depth > limit)
			return true;
	return false;
}

bool calltree_flatten(struct calltree *tree, uint32_t limit)
{
	uint32_t node = CALLTREE_ROOT, depth = 0, *path;
	struct calltree flat;

	if (!deeper_than(tree, limit))
		return false;
	path = xcalloc(limit + 1, sizeof(*path));
	init(&flat, tree->budget);
	while ((node = calltree_next(tree, node, true, &depth))) {
		const struct calltree_node *old = &tree->nodes.items[node];
		uint32_t parent = depth <= limit ? path[depth - 1]
		                                 : child_of(&flat, path[limit], CALLTREE_DEEPER);
		uint32_t place = child_of(&flat, parent, old->function);

		absorb(&flat.nodes.items[place], old);
		if (depth <= limit)
			path[depth] = place;
	}
	finish(&flat);
	calltree_free(tree);
	*tree = flat;
	free(path);
	return true;
}

const char *calltree_name(const struct trace *trace, uint32_t function)
{
	if (function == CALLTREE_RARE)
		return "[rare callees]";
	if (function == CALLTREE_FORKED)
		return "[forked children]";
	if (function == CALLTREE_DEEPER)
		return "[deeper]";
	return trace->functions.items[function]->name;
}
