#include "trace/drain/trim.h"

#include "trace/drain/flight.h"

/* The calls that are open */

static uint32_t function_of(const struct session_map *map, struct event event)
{
	if (event_kind(event) == EVENT_TAIL)
		return event_id(event);
	return map->edges[event_id(event) & (session_edge_limit(&map->config) - 1)] & EVENT_MAX_ID;
}

static bool has_stack_pointer(struct event event)
{
	return (event_kind(event) >= EVENT_ENTRY && event_kind(event) <= EVENT_UNTIMED) ||
	       event_kind(event) == EVENT_RELAY || event_kind(event) == EVENT_FOLDED;
}

static bool begins_call(struct event event)
{
	return event_kind(event) == EVENT_ENTRY || event_kind(event) == EVENT_TAIL ||
	       event_kind(event) == EVENT_RELAY;
}

/* Anything that happens at a call's stack pointer or above it shows that the call is over. */
static void follow_block(const struct session_map *map, struct open_calls *open,
                         const struct session_block *block)
{
	uint32_t count = min(open->count, OPEN_CALLS), events = block_events(block->head);

	for (size_t at = 0; at < events; at += event_slots(block->events[at])) {
		struct event event = block->events[at];
		uint64_t sp = event_sp(event);

		if (event_kind(event) == EVENT_THREAD_EXIT) {
			count = 0;
			open->top_sp = UINT64_MAX;
		}
		if (!has_stack_pointer(event) || !sp ||
		    ((sp - block->stack_low) & EVENT_SP_MASK) >=
		            block->stack_high - block->stack_low)
			continue;
		open->top_sp = max(open->top_sp, sp);
		while (count && open_call_sp(open->calls[count - 1]) <= sp)
			count--;
		if (begins_call(event) && count < OPEN_CALLS)
			open->calls[count++] =
				event.what - event_id(event) + function_of(map, event);
	}
	open->count = count;
}

/* Whoever is copying @open meanwhile will see that it has changed. */
static uint32_t begin_change(struct open_calls *open)
{
	uint32_t sequence = atomic_exchange(&open->sequence, 0);

	atomic_thread_fence(memory_order_release);
	return sequence;
}

static void save(struct open_calls *saved, const struct open_calls *open)
{
	begin_change(saved);
	saved->count = open->count;
	saved->top_sp = open->top_sp;
	for (uint32_t i = 0; i < OPEN_CALLS; i++)
		((volatile uint64_t *)saved->calls)[i] = open->calls[i];
	saved->sequence = open->sequence;
}

/* While older blocks are kept for a snapshot, so are the calls that were open before them. */
void trim_note(const struct session_map *map, const struct session_thread *slot,
               const struct session_block *block)
{
	struct session_past *past = &map->pasts[slot - map->threads];
	const struct session_block *older = session_block_at(map, slot->first_block);
	uint32_t sequence = past->latest.sequence;

	if (!map->header->fold.on || (int32_t)(block->sequence - sequence) < 0)
		return;
	if (block->sequence != sequence)
		save(&past->kept, &past->latest);
	begin_change(&past->latest);
	for (uint32_t left = map->config.blocks; left && older && older != block; left--) {
		if (older->sequence == sequence) {
			follow_block(map, &past->latest, older);
			sequence++;
		}
		older = session_block_at(map, older->next);
	}
	if (block->sequence != sequence) {
		past->latest.count = 0;
		past->latest.top_sp = UINT64_MAX;
	}
	follow_block(map, &past->latest, block);
	past->latest.sequence = block->sequence + 1;
}

/* The pool */

/* The rest is for new threads, for counts, and for going on while a snapshot waits. */
bool trim_is_needed(const struct session_map *map)
{
	return session_count_used(map->header->used_blocks, map->config.blocks) >
	       map->config.blocks / 8 * 5;
}

/* A thread asks for its snapshot before it takes the protection off, so the order counts. */
static bool is_spared(const struct session_map *map, const struct session_thread *slot,
                      const struct session_block *block)
{
	uint32_t from = slot->protected_from;

	return (from && (int32_t)(block->sequence + 1 - from) >= 0) ||
	       map->header->flight.asked != map->header->flight.served;
}

static bool free_oldest(const struct session_map *map, struct session_thread *slot)
{
	uint32_t number = slot->first_block;
	const struct session_block *block = session_block_at(map, number);

	if (!block || !block->next || is_spared(map, slot, block))
		return false;
	trim_note(map, slot, block);
	slot->first_block = block->next;
	slot->freed_blocks++;
	flight_free_block(map, number);
	return true;
}

/* Returns the size of the largest ring that a lower limit would make smaller, or 0. */
static uint32_t trim_rings(const struct session_map *map, uint32_t most)
{
	uint32_t largest = 0;

	for (uint32_t at = 0; at < map->config.threads; at++) {
		struct session_thread *slot = &map->threads[at];

		if (!session_is_used(map->header->used_threads, at) ||
		    slot->taken_blocks - slot->freed_blocks < 2)
			continue;
		largest = max(largest, min(session_blocks_held(slot), most));
		if (session_blocks_held(slot) <= most || !trim_begin(slot))
			continue;
		for (uint32_t left = map->config.blocks;
		     left && session_blocks_held(slot) > most && free_oldest(map, slot); left--)
			;
		trim_end(slot);
	}
	return largest;
}

void trim_pool(const struct session_map *map)
{
	for (uint32_t most = map->config.ring_blocks; most > 1 && trim_is_needed(map);)
		most = trim_rings(map, most - most / 8 - 1);
}
