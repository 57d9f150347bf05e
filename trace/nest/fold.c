/*
 * The calls that the duration filter leaves out, as counts.
 *
 * Each frame gathers them in a group (abi/fold.h), whether its thread has folded them or they come
 * one by one. If the frame's own call proves short, the group becomes a branch of its caller's.
 * Otherwise it is written before the frame's next event. Times here are in nanoseconds, but for
 * overhead, which is in COST_UNIT.
 */
#include <errno.h>
#include <stdlib.h>

#include "trace/nest/state.h"

#define FIRST_NODES 1024U
/* With more in use, groups are written at once, though that keeps the short calls around them. */
#define MANY_NODES (1U << 20)
#define MAX_NODES (1U << 24)
#define MAX_PATH (BLOCK_SIZE / EVENT_SIZE)

/* One level of a thread's tree, on the way through it. */
struct fold_level {
	uint32_t next;  /* in the thread's tree */
	uint32_t into;  /* in the nest's: the node of this call, or of the nearest that is shown */
	uint32_t level; /* as a frame's */
	bool shown, chosen;
};

static bool grow(struct nest *nest)
{
	struct fold_tree *tree = &nest->folds;
	uint32_t before = max(tree->size, 1U), size = max(2 * tree->size, FIRST_NODES);
	struct fold_node *nodes = NULL;

	tree->cache = tree->cache ?: calloc(1U << FOLD_CACHE_BITS, sizeof(*tree->cache));
	if (tree->cache && size <= MAX_NODES)
		nodes = realloc(tree->nodes, size * sizeof(*nodes));
	if (!nodes) {
		nest->error = -ENOMEM;
		return false;
	}
	nodes[0] = (struct fold_node){ 0 };
	tree->nodes = nodes;
	tree->size = size;
	while (size-- > before)
		fold_free(tree, size);
	return true;
}

/* No step takes more nodes than this leaves free. */
static bool reserve(struct nest *nest)
{
	return likely(nest->folds.free_count >= 4) || grow(nest);
}

/* The group of the innermost frame, for what happened in this time. 0 if there is no memory. */
static uint32_t group_for(struct nest *nest, struct nest_stack *stack, uint64_t start_ns,
                          uint64_t end_ns)
{
	struct fold_tree *tree = &nest->folds;
	struct frame *frame = stack_top(stack);
	struct fold_node *root;

	if (frame->group && (start_ns >= tree->nodes[frame->group].start + nest->fold_span_ns ||
	                     tree->size - tree->free_count > MANY_NODES))
		calls_release(nest, stack);
	if (!reserve(nest))
		return 0;
	if (!frame->group) {
		frame->group = fold_root(tree, 1U << FOLD_KIND_SHIFT);
		tree->nodes[frame->group].start = start_ns;
	}
	root = &tree->nodes[frame->group];
	root->end = max(root->end, end_ns);
	return frame->group;
}

void folds_add_call(struct nest *nest, struct nest_stack *stack, const struct frame *frame,
                    uint64_t ns)
{
	struct fold_tree *tree = &nest->folds;
	uint64_t length = ns - min(ns, frame->start_ns);
	uint32_t node;

	if (!frame->shown && !frame->group)
		return;
	node = group_for(nest, stack, frame->start_ns, ns);
	if (!node)
		return;
	if (frame->shown) {
		node = fold_child(tree, node, frame->function | (frame->tail ? FOLD_TAIL : 0));
		fold_add(tree, node, fold_bucket(length), 1, length);
		if (frame->overhead)
			fold_add(tree, node, FOLD_OVERHEAD, 0, frame->overhead);
	}
	if (frame->group)
		fold_merge(tree, node, frame->group);
}

void folds_add_untimed(struct nest *nest, struct nest_stack *stack, uint32_t function, uint64_t ns)
{
	uint32_t root = group_for(nest, stack, ns, ns);

	if (root)
		fold_count(&nest->folds, root, function, 1);
}

void folds_add_wait(struct nest *nest, struct nest_stack *stack, uint64_t from_ns, uint64_t to_ns)
{
	uint32_t root = group_for(nest, stack, from_ns, to_ns);

	if (root)
		fold_add(&nest->folds, root, FOLD_PARKED, 0, to_ns - from_ns);
}

/* A thread's groups */

void nest_begin_block(struct nest_thread *thread, const struct fold_node *nodes, uint32_t count,
                      uint32_t most)
{
	thread->nodes = nodes;
	thread->node_count = count;
	thread->nodes_left = most;
}

bool folds_read(const struct nest_thread *thread, uint32_t number, struct fold_node *node)
{
	if (number >= thread->node_count || !thread->nodes_left)
		return false;
	*node = *(const volatile struct fold_node *)&thread->nodes[number];
	return true;
}

static void import_leaf(struct nest *nest, const struct fold_level *at, struct fold_node leaf,
                        const struct nest_clock *clock)
{
	uint64_t ns = (uint64_t)((unsigned __int128)leaf.time * clock->scale >> 32);
	uint64_t cost = nest->cost.entry + nest->cost.exit;
	struct fold_tree *tree = &nest->folds;

	if (leaf.key == FOLD_OVERHEAD)
		fold_add(tree, at->into, FOLD_OVERHEAD, 0, ns * COST_UNIT);
	else if (!at->shown)
		fold_add(tree, at->into, FOLD_OVERHEAD, 0, leaf.count * cost);
	else if (leaf.count)
		fold_add(tree, at->into, fold_bucket(ns / leaf.count), leaf.count, ns);
}

static bool import_call(struct nest *nest, struct fold_level *at, struct fold_node call)
{
	const struct known_edge *function = nest_function(nest, call.key & EVENT_MAX_ID);

	if (!function)
		return false;
	at[1] = (struct fold_level){ call.child, at->into,
		                     calls_level(at->level, at->chosen,
		                                 &(struct call){ .edge = function }),
		                     false, at->chosen };
	at[1].shown = calls_level_is_shown(nest, at[1].level);
	if (at[1].shown) {
		at[1].into = fold_child(&nest->folds, at->into, call.key);
		nest->folds.nodes[at[1].into].count += call.count;
	}
	return true;
}

bool folds_import(struct nest_thread *thread, struct fold_node root, uint64_t start_ns,
                  const struct nest_clock *clock)
{
	struct nest_stack *stack = thread_stack(thread);
	struct nest *nest = thread->nest;
	struct fold_level *at;
	struct fold_node node;

	thread->ns = max(thread->ns, ticks_ns(clock, root.end));
	at = nest->path = nest->path ?: calloc(MAX_PATH + 1, sizeof(*at));
	if (!at)
		return false;
	*at = (struct fold_level){ root.child, group_for(nest, stack, start_ns, thread->ns),
		                   calls_top_level(nest, stack), false,
		                   nest->filtering && stack_top(stack)->chosen };
	while (at->next || at-- != nest->path) {
		if (!at->next)
			continue;
		if (!at->into || !reserve(nest) || !folds_read(thread, at->next, &node))
			return false;
		thread->nodes_left--;
		at->next = node.sibling;
		if (node.key >= FOLD_LEAF)
			import_leaf(nest, at, node, clock);
		else if (at == nest->path + MAX_PATH || !import_call(nest, at++, node))
			return false;
	}
	return true;
}

/* Writing */

/* Takes the leaves from under @number. */
static struct trace_fold take_leaves(struct nest *nest, uint32_t number)
{
	struct trace_fold fold = { .buckets = nest->buckets };
	struct fold_tree *tree = &nest->folds;

	for (uint32_t *link = &tree->nodes[number].child, at; (at = *link);) {
		struct fold_node node = tree->nodes[at];

		if (node.key < FOLD_LEAF) {
			link = &tree->nodes[at].sibling;
			continue;
		}
		if (node.key == FOLD_OVERHEAD)
			fold.overhead_ns = node.time / COST_UNIT;
		else if (node.key == FOLD_PARKED)
			fold.parked_ns = node.time;
		else
			nest->buckets[fold.count++] =
				(struct trace_bucket){ node.count, node.time };
		*link = node.sibling;
		fold_free(tree, at);
	}
	return fold;
}

static void write_node(struct nest *nest, uint32_t number, uint32_t depth)
{
	uint32_t key = nest->folds.nodes[number].key;
	struct trace_fold fold = take_leaves(nest, number);

	fold.untimed = nest->folds.nodes[number].count;
	fold.depth = depth;
	fold.tail = key & FOLD_TAIL;
	trace_writer_fold(nest->options.writer, nest->functions.edges[key & EVENT_MAX_ID].trace_id,
	                  &fold);
}

void folds_write(struct nest *nest, struct frame *frame)
{
	struct fold_tree *tree = &nest->folds;
	uint32_t root = frame->group, at = root, depth = 0;
	struct trace_fold outside;

	if (!root)
		return;
	frame->group = 0;
	outside = take_leaves(nest, root);
	while (at != root || tree->nodes[at].child) {
		struct fold_node node = tree->nodes[at];

		if (node.child) {
			at = node.child;
			write_node(nest, at, depth++);
			continue;
		}
		tree->nodes[node.parent].child = node.sibling;
		fold_free(tree, at);
		at = node.parent;
		depth--;
	}
	trace_writer_overhead(nest->options.writer, outside.overhead_ns * COST_UNIT);
	trace_writer_group(nest->options.writer, tree->nodes[root].start, tree->nodes[root].end,
	                   outside.parked_ns);
	fold_free(tree, root);
}

void folds_free(struct nest *nest)
{
	free(nest->folds.nodes);
	free(nest->folds.cache);
	free(nest->path);
}
