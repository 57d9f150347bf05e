/*
 * Folded calls: short ones that are kept only as counts.
 *
 * A group is a tree of the calls that one kept call made in a stretch of time. Under its root there
 * is a node for each path of functions, and under each of those a leaf for each range of durations.
 * In an arena the nodes lie in blocks, the annex of the block with the group's EVENT_FOLDED, and
 * are numbered as if the whole pool were one array of them.
 */
#ifndef ABI_FOLD_H
#define ABI_FOLD_H

#include <stdint.h>

#include "abi/event.h"

/* A key is a function, with this flag if a tail call entered it, */
#define FOLD_TAIL (1U << EVENT_ID_BITS)
/* or that of a leaf: fold_bucket() or one of the two after it, */
#define FOLD_LEAF (2U << EVENT_ID_BITS)
#define FOLD_BUCKETS 512U
#define FOLD_OVERHEAD (FOLD_LEAF + FOLD_BUCKETS) /* time that recording took */
#define FOLD_PARKED (FOLD_OVERHEAD + 1)          /* time that the stack was suspended */
/* or that of a root: the kind of the group's first event, shifted, and that event's id. */
#define FOLD_KIND_SHIFT 28

/* As a link, 0 means none. */
struct fold_node {
	uint32_t key; /* 0 if the node is free */
	uint32_t parent, child, sibling;
	union {
		struct {
			uint64_t count; /* of a leaf's calls, or of a function's untimed ones */
			uint64_t time;  /* of a leaf */
		};
		struct {
			uint64_t unused;
			uint64_t keys; /* of a function: bit `key % 64` of each child is set */
		};
		struct {
			uint64_t start, end; /* of a root */
		};
	};
};

/* Each doubling has eight. A leaf also has its calls' exact sum, and so their mean. */
static inline uint32_t fold_bucket(uint64_t time)
{
	uint32_t shift = 60 - (uint32_t)__builtin_clzll(time | 8);

	return FOLD_LEAF + 8 * shift + (uint32_t)(time >> shift);
}

#endif
