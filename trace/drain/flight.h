/*
 * The flight recorder's rings, as their reader sees them.
 *
 * Nobody drains them: a thread whose ring is full takes back its own oldest block. While a snapshot
 * has been asked for and not served, it leaves alone the blocks that it had then, and goes round in
 * others. So a late reader finds that moment intact, and the newest events as well.
 */
#ifndef TRACE_DRAIN_FLIGHT_H
#define TRACE_DRAIN_FLIGHT_H

#include "abi/session.h"

#define FLIGHT_USUAL_RING (8 << 20)

/* Gives rings of @ring_bytes a pool of @pool_bytes, or with 0 of a size that suits them. */
void flight_plan(struct session_config *config, uint64_t ring_bytes, uint64_t pool_bytes);

/* Asks for a snapshot. Safe at any instruction. False if too many are waiting. */
bool flight_ask(struct session *header, const struct session_moment *moment);

/* The same for a slow call, which is counted as refused if it gets no place. */
bool flight_offer(struct session *header, const struct session_moment *moment);

/* Frees a block of a ring, and takes its events from the sight of later copies. */
void flight_free_block(const struct session_map *map, uint32_t number);

/* Frees the blocks and the slot of a thread that will write no more. */
void flight_free_thread(const struct session_map *map, struct session_thread *slot);

/* Copies @map, while its threads run on, into session_size() bytes of zeroed @memory. */
void flight_copy(const struct session_map *map, void *memory, struct session_map *copy);

/* The ticks of a copy's last event, or @since if it has none after that. */
uint64_t flight_last_event(const struct session_map *copy, uint64_t since);

/* Makes each ring of a copy one that drain_round() can read, without the events after @ticks. */
void flight_cut(struct session_map *copy, uint64_t ticks);

/* The rest is for a slot of a copy that has been cut. */

/* The calls whose entries have been overwritten, or NULL if they are not known. */
const struct open_calls *flight_open_calls(const struct session_map *copy,
                                           const struct session_thread *slot);

/* Its first events have been overwritten: */
static inline bool flight_lacks_start(const struct session_thread *slot)
{
	return slot->freed_blocks;
}

/* So have its last before the cut, so nothing is known of the thread after those that are left. */
static inline bool flight_lacks_end(const struct session_thread *slot)
{
	return slot->taken_blocks;
}

#endif
