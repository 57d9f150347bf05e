/*
 * Letting go of a flight recorder's oldest blocks.
 *
 * A thread does that as it goes round. The recorder does it for the largest rings when the pool
 * fills, since a thread that has gone idle would keep its blocks from all the others. Whoever takes
 * a block out of a chain has tried for the chain and got it. Nobody waits for one.
 */
#ifndef TRACE_DRAIN_TRIM_H
#define TRACE_DRAIN_TRIM_H

#include "abi/session.h"

static inline bool trim_begin(struct session_thread *slot)
{
	return !atomic_exchange_explicit(&slot->trimming, 1, memory_order_acquire);
}

static inline void trim_end(struct session_thread *slot)
{
	atomic_store_explicit(&slot->trimming, 0, memory_order_release);
}

/* Notes the calls that @block leaves open. It is still in the chain of @slot, and about to go. */
void trim_note(const struct session_map *map, const struct session_thread *slot,
               const struct session_block *block);

/* Whether the pool is so full that the recorder makes room. */
bool trim_is_needed(const struct session_map *map);

/* The recorder's part. It spares what a snapshot waits for, and the calls that may yet be slow. */
void trim_pool(const struct session_map *map);

#endif
