#include "trace/nest/fold_tree.h"

/* In the parent link of a node that waits to be merged, so that no search finds it. */
#define WAITING (1U << 31)

uint32_t fold_root(struct fold_tree *tree, uint32_t key)
{
	uint32_t number = tree->free;
	struct fold_node *node = fold_at(tree, number);

	tree->free = node->sibling;
	tree->free_count--;
	*node = (struct fold_node){ .key = key };
	return number;
}

static void adopt(struct fold_tree *tree, uint32_t parent, uint32_t number)
{
	struct fold_node *node = fold_at(tree, number);

	node->parent = parent;
	node->sibling = fold_at(tree, parent)->child;
	fold_at(tree, parent)->child = number;
	*fold_cached(tree, parent, node->key) = number;
}

/* What is found moves to the front, ahead of the many buckets that are seldom used. */
static inline uint32_t search(struct fold_tree *tree, uint32_t parent, uint32_t key)
{
	uint32_t *link = &fold_at(tree, parent)->child;

	for (uint32_t left = tree->size, number; (number = *link) && left; left--) {
		struct fold_node *node = fold_at(tree, number);

		if (node->key == key) {
			*link = node->sibling;
			adopt(tree, parent, number);
			return number;
		}
		link = &node->sibling;
	}
	return 0;
}

uint32_t fold_child_slowly(struct fold_tree *tree, uint32_t parent, uint32_t key)
{
	uint32_t node = search(tree, parent, key);

	if (!node) {
		node = fold_root(tree, key);
		adopt(tree, parent, node);
	}
	return node;
}

/* Puts the children of @from on the list @waiting, bound for @into, and frees @from. */
static uint32_t dissolve(struct fold_tree *tree, uint32_t into, uint32_t from, uint32_t waiting,
                         uint32_t *steps)
{
	for (uint32_t child = fold_at(tree, from)->child, next; child && *steps; child = next) {
		struct fold_node *node = fold_at(tree, child);

		next = node->sibling;
		node->parent = into | WAITING;
		node->sibling = waiting;
		waiting = child;
		--*steps;
	}
	fold_free(tree, from);
	return waiting;
}

void fold_merge(struct fold_tree *tree, uint32_t into, uint32_t from)
{
	uint32_t steps = tree->size, waiting = dissolve(tree, into, from, 0, &steps);

	for (uint32_t left = tree->size; waiting && left; left--) {
		uint32_t number = waiting;
		const struct fold_node *node = fold_at(tree, number);
		uint32_t parent = node->parent & ~WAITING, twin;

		if (!fold_recall(tree, parent, node->key, &twin))
			twin = search(tree, parent, node->key);
		waiting = node->sibling;
		if (!twin) {
			adopt(tree, parent, number);
			continue;
		}
		fold_at(tree, twin)->count += node->count;
		fold_at(tree, twin)->time += node->time;
		waiting = dissolve(tree, twin, number, waiting, &steps);
	}
}
