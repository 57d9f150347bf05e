#include "record/overwrite.h"

#include "record/claim.h"
#include "record/fold.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "trace/drain/flight.h"
#include "trace/drain/trim.h"

#define LEAST_SHARE 2U
/* In blocks: a watched call that has used so many is long, and it may have so many in any case. */
#define LONG_CALL 4U
#define CALL_SHARE 32U

bool overwrite_may_fold(void)
{
	uint32_t blocks = recorder.map.config.blocks;

	return fold_protected_blocks() >= LONG_CALL || threads_taken() <= blocks / 8 ||
	       (recorder.map.header->annex_blocks < blocks / 4 &&
	        blocks_filled() < blocks - blocks / 8);
}

/* How many blocks a thread may go round in. As the pool runs out, the large rings make room. */
static uint32_t share(void)
{
	const struct session_config *config = &recorder.map.config;
	uint32_t filled = blocks_filled(), fair;

	if (filled < config->blocks - config->blocks / 8)
		return config->ring_blocks;
	fair = config->blocks / 2 / max(threads_taken(), 1U);
	if (filled >= config->blocks - config->blocks / 32)
		fair /= 4;
	fair = max(fair, min(fold_protected_blocks() + 1, CALL_SHARE));
	return min(max(fair, LEAST_SHARE), config->ring_blocks);
}

/* Notes which blocks a snapshot is waiting for. */
static void update_kept(void)
{
	const struct session_flight *flight = &recorder.map.header->flight;
	/* Acquire: pairs with the store that follows the copy, as in cli/session/snapshots.c. */
	uint32_t served = atomic_load_explicit(&flight->served, memory_order_acquire);

	if (ring.kept && ring.kept_for == served)
		return;
	ring.kept = flight->asked != served ? ring.last : NULL;
	ring.kept_for = served;
	ring.kept_count = ring.kept ? ring_blocks_held() : 0;
}

/* Takes the oldest block that is not kept out of the chain, unless it is the only such. */
static struct session_block *take_oldest(void)
{
	_Atomic uint32_t *link = ring.kept ? &ring.kept->next : &ring.thread->first_block;
	struct session_block *block = session_block_at(&recorder.map, *link);

	if (!block || block == ring.last)
		return NULL;
	trim_note(&recorder.map, ring.thread, block);
	atomic_store_explicit(link, block->next, memory_order_relaxed);
	atomic_fetch_add_explicit(&ring.thread->freed_blocks, 1, memory_order_relaxed);
	return block;
}

/* With the pool empty the newest events come first, before a snapshot's and before all others. */
static struct session_block *take_any(void)
{
	struct session_block *block;

	ring.kept = NULL;
	ring.kept_count = 0;
	block = take_oldest();
	if (block || !ring.last)
		return block;
	block = ring.last;
	trim_note(&recorder.map, ring.thread, block);
	ring.last = NULL;
	atomic_fetch_add_explicit(&ring.thread->freed_blocks, 1, memory_order_relaxed);
	return block;
}

/* Frees old blocks until the thread goes round in @limit at most. Returns how many it does. */
static uint32_t shrink_to(uint32_t limit)
{
	struct session_block *block;

	update_kept();
	while (ring_blocks_held() - ring.kept_count > limit && (block = take_oldest()))
		flight_free_block(&recorder.map, block_number(block));
	return ring_blocks_held() - ring.kept_count;
}

static struct session_block *next_block(void)
{
	struct session_block *block;
	uint32_t limit = share();

	/* A ring that is still too large is one block and its annex, which are not to be lost yet.
	 */
	block = shrink_to(limit) != limit ? claim_block() : NULL;
	if (block)
		return block;
	block = take_oldest() ?: take_any();
	if (block) {
		session_block_renew(block);
		session_free_annex(&recorder.map, block);
	}
	return block;
}

static struct session_block *spare_block(void)
{
	uint32_t limit = share();

	return shrink_to(limit - 1) < limit || limit == recorder.map.config.ring_blocks
	               ? claim_block()
	               : NULL;
}

/* If the recorder has the chain, it is making room. */
static struct session_block *with_chain(struct session_block *(*take)(void))
{
	struct session_thread *thread = ring.thread;
	struct session_block *block;

	if (!trim_begin(thread))
		return claim_block();
	block = take();
	trim_end(thread);
	return block;
}

struct session_block *overwrite_next_block(void)
{
	const struct own_hooks *own = recorder.own;

	if (own)
		own->block_taken(ring.thread);
	return with_chain(next_block);
}

struct session_block *overwrite_spare_block(void)
{
	return with_chain(spare_block);
}
