/*
 * A block's annex: further blocks, for the counts of the calls that have been folded in it. They
 * are chained from it, and freed with it. All this is for the thread that has its ring locked.
 */
#ifndef RECORD_ANNEX_H
#define RECORD_ANNEX_H

#include "abi/session.h"
#include "trace/nest/fold_tree.h"

#define FOLD_SLOTS (BLOCK_SIZE / EVENT_SIZE)

/* The annex's first block. The others hold nodes. */
struct fold_scratch {
	_Alignas(BLOCK_EVENTS) char block_header[BLOCK_EVENTS];
	uint32_t blocks;
	uint32_t free, free_count; /* the tree's, between passes */
	bool is_full;
	uint16_t exits[FOLD_SLOTS]; /* by an entry's place: its exit's, if it is to be folded */
	uint32_t cache[1 << FOLD_CACHE_BITS];
};

_Static_assert(sizeof(struct fold_scratch) <= BLOCK_SIZE, "it lies in a block");

/* Gives @block an annex if it has none. NULL if no block is to be had. */
struct fold_scratch *annex_open(struct session_block *block);

struct fold_tree annex_tree(struct fold_scratch *scratch);
void annex_save(struct fold_scratch *scratch, const struct fold_tree *tree);

bool annex_grow(struct session_block *block, struct fold_tree *tree);

/* Sees to it that @count nodes are free. */
static inline bool annex_reserve(struct session_block *block, struct fold_tree *tree,
                                 uint32_t count)
{
	while (unlikely(tree->free_count < count))
		if (!annex_grow(block, tree))
			return false;
	return true;
}

#endif
