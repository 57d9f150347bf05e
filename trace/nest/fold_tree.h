/*
 * Building the groups of abi/fold.h, for a traced thread and for the nester.
 *
 * A thread's nodes lie where its program can write. So whatever they hold, nothing here goes
 * outside them or runs on for long.
 */
#ifndef TRACE_NEST_FOLD_TREE_H
#define TRACE_NEST_FOLD_TREE_H

#include <stdbool.h>

#include "abi/fold.h"
#include "common/macros.h"

#define FOLD_CACHE_BITS 12

/* Zero all but @nodes and @size to begin. */
struct fold_tree {
	struct fold_node *nodes;
	uint32_t size;
	uint32_t free, free_count;
	uint32_t *cache; /* by parent and key: the node that was found last */
};

static inline struct fold_node *fold_at(const struct fold_tree *tree, uint32_t node)
{
	return &tree->nodes[likely(node < tree->size) ? node : 0];
}

/* Also for nodes that have never been used. */
static inline void fold_free(struct fold_tree *tree, uint32_t node)
{
	*fold_at(tree, node) = (struct fold_node){ .sibling = tree->free };
	tree->free = node;
	tree->free_count++;
}

/* This and fold_child() take a free node, and the caller sees to it that there is one. */
uint32_t fold_root(struct fold_tree *tree, uint32_t key);

uint32_t fold_child_slowly(struct fold_tree *tree, uint32_t parent, uint32_t key);

/* Both in one word, which is how a node has them. */
static inline uint64_t fold_place(uint32_t parent, uint32_t key)
{
	return (uint64_t)parent << 32 | key;
}

/* The leaves of one parent lie side by side, in few cache lines. */
static inline uint32_t *fold_cached(const struct fold_tree *tree, uint32_t parent, uint32_t key)
{
	return &tree->cache[((parent * 0x9e3779b1U >> (32 - FOLD_CACHE_BITS)) + key + (key >> 14)) %
	                    (1U << FOLD_CACHE_BITS)];
}

/* Whether the cache has the node. */
static inline bool fold_recall(const struct fold_tree *tree, uint32_t parent, uint32_t key,
                               uint32_t *node)
{
	*node = *fold_cached(tree, parent, key);
	return likely(*node < tree->size) &&
	       likely(fold_place(tree->nodes[*node].parent, tree->nodes[*node].key) ==
	              fold_place(parent, key));
}

/* Finds or makes a node. */
static inline uint32_t fold_child(struct fold_tree *tree, uint32_t parent, uint32_t key)
{
	uint32_t node;

	return fold_recall(tree, parent, key, &node) ? node : fold_child_slowly(tree, parent, key);
}

static inline void fold_add(struct fold_tree *tree, uint32_t parent, uint32_t key, uint64_t count,
                            uint64_t time)
{
	struct fold_node *leaf = fold_at(tree, fold_child(tree, parent, key));

	leaf->count += count;
	leaf->time += time;
}

/* Adds untimed calls of @function. */
static inline void fold_count(struct fold_tree *tree, uint32_t parent, uint32_t function,
                              uint64_t count)
{
	fold_at(tree, fold_child(tree, parent, function))->count += count;
}

/* Moves all that is under the root @from to under @into, and frees @from. It takes no node. */
void fold_merge(struct fold_tree *tree, uint32_t into, uint32_t from);

#endif
