#include "record/annex.h"

#include "record/claim.h"
#include "record/overwrite.h"
#include "record/recorder.h"
#include "record/ring.h"

/* With fewer, the longest call that a block can hold might not find room. */
#define LEAST_BLOCKS 6U

static struct session_block *claim_annex(void)
{
	const struct session_config *config = &recorder.map.config;
	struct session_block *block = NULL;

	if (config->overwrite)
		block = overwrite_spare_block();
	else if (ring_blocks_held() < config->ring_blocks)
		block = claim_block();
	/* The end of the pool is left for events. */
	if (block && block_number(block) >
	                     min(config->blocks - config->blocks / (config->overwrite ? 16 : 4),
	                         ANNEX_POOL_BLOCKS)) {
		release_block(block);
		return NULL;
	}
	if (block) {
		ring.thread->annex_blocks++;
		recorder.map.header->annex_blocks++;
		ring.annexed++;
	}
	return block;
}

/* Release: a reader that follows the link finds an empty block's header. */
static void chain(struct session_block *after, struct session_block *block)
{
	block->annex = after->annex;
	atomic_store_explicit(&after->annex, block_number(block), memory_order_release);
}

struct fold_scratch *annex_open(struct session_block *block)
{
	struct fold_scratch *scratch = (void *)session_block_at(&recorder.map, block->annex);

	if (scratch)
		return scratch;
	scratch = (void *)claim_annex();
	if (!scratch)
		return NULL;
	chain(block, (void *)scratch);
	scratch->blocks = 1;
	scratch->free = scratch->free_count = 0;
	scratch->is_full = false;
	for (size_t i = 0; i < ARRAY_SIZE(scratch->cache); i++)
		scratch->cache[i] = 0;
	return scratch;
}

struct fold_tree annex_tree(struct fold_scratch *scratch)
{
	return (struct fold_tree){
		.nodes = (void *)recorder.map.blocks,
		.size = session_fold_nodes(&recorder.map.config),
		.free = scratch->free,
		.free_count = scratch->free_count,
		.cache = scratch->cache,
	};
}

void annex_save(struct fold_scratch *scratch, const struct fold_tree *tree)
{
	scratch->free = tree->free;
	scratch->free_count = tree->free_count;
}

/* A ring lets go of a block and its annex at once, so they must be a small part of it. */
static uint32_t most_blocks(void)
{
	return min(max(recorder.map.config.ring_blocks / 4, LEAST_BLOCKS), ANNEX_MAX_BLOCKS);
}

bool annex_grow(struct session_block *block, struct fold_tree *tree)
{
	struct fold_scratch *scratch = (void *)session_block_at(&recorder.map, block->annex);
	struct session_block *added;

	if (!scratch || scratch->is_full)
		return false;
	added = scratch->blocks < most_blocks() ? claim_annex() : NULL;
	scratch->is_full = !added;
	if (!added)
		return false;
	scratch->blocks++;
	chain((void *)scratch, added);
	for (uint32_t at = BLOCK_NODES; at-- > BLOCK_EVENTS / sizeof(struct fold_node);)
		fold_free(tree, (block_number(added) - 1) * BLOCK_NODES + at);
	return true;
}
