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

static inline bool is_root(const struct fold_node *node)
{
	return node->key >> FOLD_KIND_SHIFT;
}

static inline void adopt(struct fold_tree *tree, uint32_t parent, uint32_t number)
{
	struct fold_node *node = fold_at(tree, number), *above = fold_at(tree, parent);
	uint32_t key = node->key;

	node->parent = parent;
	node->sibling = above->child;
	above->child = number;
	above->keys |= (uint64_t)!is_root(above) << key % 64;
	*fold_cached(tree, parent, key) = number;
}

/* What is found moves to the front, ahead of the many buckets that are seldom used. */
static inline uint32_t search(struct fold_tree *tree, uint32_t parent, uint32_t key)
{
	struct fold_node *above = fold_at(tree, parent);
	uint32_t *link = &above->child;

	if (!is_root(above) && !(above->keys >> key % 64 & 1))
		return 0;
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

static inline uint32_t put_off(struct fold_tree *tree, uint32_t into, uint32_t from,
                               uint32_t waiting)
{
	fold_at(tree, from)->parent = into | WAITING;
	fold_at(tree, from)->sibling = waiting;
	return from;
}

/* Moves the node @number to under @into. One that has children and a twin there joins @waiting. */
static inline uint32_t merge_node(struct fold_tree *tree, uint32_t into, uint32_t number,
                                  uint32_t waiting)
{
	const struct fold_node *node = fold_at(tree, number);
	uint32_t twin;

	if (!fold_recall(tree, into, node->key, &twin) && !(twin = search(tree, into, node->key))) {
		adopt(tree, into, number);
		return waiting;
	}
	fold_at(tree, twin)->count += node->count;
	if (node->key < FOLD_LEAF)
		return put_off(tree, twin, number, waiting);
	fold_at(tree, twin)->time += node->time;
	fold_free(tree, number);
	return waiting;
}

void fold_merge(struct fold_tree *shared, uint32_t into, uint32_t from)
{
	struct fold_tree tree = *shared; /* so that it can stay in registers */
	uint32_t waiting = put_off(&tree, into, from, 0);

	for (int64_t steps = 2 * (int64_t)tree.size; waiting && steps-- > 0;) {
		uint32_t number = waiting;
		struct fold_node node = *fold_at(&tree, number);

		waiting = node.sibling;
		for (uint32_t child = node.child, next; child && steps-- > 0; child = next) {
			next = fold_at(&tree, child)->sibling;
			waiting = merge_node(&tree, node.parent & ~WAITING, child, waiting);
		}
		fold_free(&tree, number);
	}
	*shared = tree;
}
