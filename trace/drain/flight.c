#include "trace/drain/flight.h"

#define MIN_RING_BLOCKS 2U
#define MIN_POOL_BLOCKS 4096U
#define RINGS_IN_POOL 64U
#define COPY_TRIES 16

void flight_plan(struct session_config *config, uint64_t ring_bytes, uint64_t pool_bytes)
{
	uint64_t ring = max(ring_bytes / BLOCK_SIZE, (uint64_t)MIN_RING_BLOCKS);
	uint64_t pool = pool_bytes / BLOCK_SIZE;

	if (!pool)
		pool = max(ring * RINGS_IN_POOL, (uint64_t)MIN_POOL_BLOCKS);
	config->blocks = (uint32_t)min(pool, (uint64_t)SESSION_MAX_BLOCKS);
	config->ring_blocks = (uint32_t)ring;
	config->threads = min(config->blocks / 4 * 3, SESSION_MAX_THREADS);
	config->overwrite = true;
	config->wait = false;
}

bool flight_ask(struct session *header, const struct session_moment *moment)
{
	struct session_flight *flight = &header->flight;
	uint32_t ticket = flight->asked;

	do {
		if ((int32_t)(ticket - flight->served) >= SESSION_MOMENTS)
			return false;
	} while (!atomic_compare_exchange_weak(&flight->asked, &ticket, ticket + 1));
	flight->queue[ticket % SESSION_MOMENTS].moment = *moment;
	/* Release: pairs with the recorder's load, after which it reads the moment. */
	atomic_store_explicit(&flight->queue[ticket % SESSION_MOMENTS].ticket, ticket + 1,
	                      memory_order_release);
	return true;
}

/* The second half of the queue is kept for calls that are slower than all that wait. */
static bool is_outdone(const struct session_flight *flight, uint64_t ticks)
{
	uint32_t served = flight->served, waiting = flight->asked - served;

	if (ticks < flight->floor)
		return true;
	for (uint32_t i = 0; waiting >= SESSION_MOMENTS / 2 && i < waiting && i < SESSION_MOMENTS;
	     i++) {
		const struct session_ticket *rival = &flight->queue[(served + i) % SESSION_MOMENTS];

		if (rival->ticket == served + i + 1 && moment_ticks(&rival->moment) >= ticks)
			return true;
	}
	return false;
}

bool flight_offer(struct session *header, const struct session_moment *moment)
{
	struct session_flight *flight = &header->flight;

	if (!(flight->floor && is_outdone(flight, moment_ticks(moment))) &&
	    flight_ask(header, moment))
		return true;
	flight->refused++;
	return false;
}

void flight_free_block(const struct session_map *map, uint32_t number)
{
	session_block_renew(&map->blocks[number - 1]);
	session_free_annex(map, &map->blocks[number - 1]);
	session_release(map->header->used_blocks, number - 1);
}

static void forget_calls(struct open_calls *open)
{
	open->sequence = open->count = 0;
	open->top_sp = 0;
}

void flight_free_thread(const struct session_map *map, struct session_thread *slot)
{
	uint32_t at = (uint32_t)(slot - map->threads), number = slot->first_block;
	const struct session_block *block;

	/* Freeing a block takes away its link, so even a chain that was scribbled on ends. */
	while ((block = session_block_at(map, number)) && block->owner == at) {
		uint32_t next = block->next;

		flight_free_block(map, number);
		number = next;
	}
	if (session_block_at(map, slot->request))
		flight_free_block(map, slot->request);
	*slot = (struct session_thread){ 0 };
	forget_calls(&map->pasts[at].latest);
	forget_calls(&map->pasts[at].kept);
	session_release(map->header->used_threads, at);
	map->header->status.evicted++;
}

static void copy_words(void *to, const void *from, size_t size)
{
	typedef uint64_t __attribute__((may_alias)) word;

	for (size_t i = 0; i < size / sizeof(word); i++)
		((word *)to)[i] = ((const word *)from)[i];
}

static void copy_annex(const struct session_map *copy, const struct session_map *map,
                       uint32_t number)
{
	for (uint32_t left = ANNEX_MAX_BLOCKS; left && number - 1 < map->config.blocks; left--) {
		const struct session_block *from = &map->blocks[number - 1];

		/* Not the header: should it be a ring's block by now, that is copied in its turn.
		 */
		if (!block_events(copy->blocks[number - 1].head))
			copy_words(copy->blocks[number - 1].events, from->events, BLOCK_CAPACITY);
		number = atomic_load_explicit(&from->annex, memory_order_acquire);
	}
}

enum attempt {
	COPY_NOTHING,
	COPY_WHOLE,
	COPY_FOLDING, /* it can be read, but may lack the call that its thread is folding */
	COPY_TORN,
};

/* As a sequence lock's reader; the writers are session_block_renew() and fold_block(). */
static enum attempt try_copy(const struct session_map *copy, const struct session_map *map,
                             uint32_t at)
{
	const struct session_block *from = &map->blocks[at];
	struct session_block *to = &copy->blocks[at];
	uint32_t folding = atomic_load_explicit(&from->folding, memory_order_acquire);
	uint64_t head = atomic_load_explicit(&from->head, memory_order_acquire);

	if (!block_events(head))
		return COPY_NOTHING;
	copy_words(to, from, BLOCK_EVENTS + (size_t)block_events(head) * EVENT_SIZE);
	copy_annex(copy, map, to->annex);
	atomic_thread_fence(memory_order_acquire);
	to->head = 0;
	to->next = 0;
	to->annex = 0;
	if (((from->folding | folding) & BLOCK_FOLDING && from->folding != folding) ||
	    from->head / BLOCK_LIFE != head / BLOCK_LIFE)
		return COPY_TORN;
	to->head = head;
	to->folding = folding;
	session_block_share(to);
	return folding & BLOCK_FOLDING ? COPY_FOLDING : COPY_WHOLE;
}

/* A thread leaves its block alone once it knows of the snapshot, so a few tries are enough. */
static bool copy_block(const struct session_map *copy, const struct session_map *map, uint32_t at)
{
	enum attempt attempt = try_copy(copy, map, at);

	for (int left = COPY_TRIES; left && attempt >= COPY_FOLDING; left--)
		attempt = try_copy(copy, map, at);
	return attempt == COPY_WHOLE || attempt == COPY_FOLDING;
}

/* As a sequence lock's reader; the writer is trim_note(). */
static void copy_calls(struct open_calls *to, const struct open_calls *from)
{
	uint32_t sequence = from->sequence;

	if (!sequence)
		return;
	copy_words(to, from, sizeof(*to));
	atomic_thread_fence(memory_order_acquire);
	to->sequence = from->sequence == sequence ? sequence : 0;
	to->count = min(to->count, OPEN_CALLS);
}

/* After the blocks, so that it is of none that was gone before it was copied. */
static void copy_pasts(const struct session_map *copy, const struct session_map *map)
{
	if (!map->config.overwrite || !map->header->fold.on)
		return;
	for (uint32_t at = 0; at < map->config.threads; at++) {
		if (!session_is_used(copy->header->used_threads, at))
			continue;
		copy_calls(&copy->pasts[at].latest, &map->pasts[at].latest);
		copy_calls(&copy->pasts[at].kept, &map->pasts[at].kept);
	}
}

/* Most of a locker is never touched, and reading it would take memory. */
static void copy_locker(const struct session_map *copy, const struct session_map *map, uint32_t at)
{
	const struct locker *from = session_locker(map, &map->threads[at]);
	struct locker *to;

	if (!from)
		return;
	to = &copy->lockers[at];
	copy_words(to, from, offsetof(struct locker, index));
	atomic_thread_fence(memory_order_acquire);
	copy_words(to->tallies, from->tallies,
	           min(to->tally_count, LOCKER_TALLIES) * sizeof(*to->tallies));
}

/* The threads keep changing the links, so none is followed: each block says where it belongs. */
void flight_copy(const struct session_map *map, void *memory, struct session_map *copy)
{
	struct session *header = memory;

	session_map_init(copy, memory, &map->config);
	copy->config.ring_blocks = map->config.blocks;
	copy_words(header, map->header, offsetof(struct session, edge_count));
	header->edge_count = map->header->edge_count;
	for (uint32_t at = 0; at < map->config.threads; at++) {
		if (!session_is_used(map->header->used_threads, at) ||
		    !atomic_load_explicit(&map->threads[at].ready, memory_order_acquire))
			continue;
		copy_words(&copy->threads[at], &map->threads[at], sizeof(*map->threads));
		copy->threads[at].first_block = copy->threads[at].request = 0;
		copy_locker(copy, map, at);
		header->used_threads[at / 64] |= UINT64_C(1) << at % 64;
	}
	/* Pairs with session_block_renew(): no block is older than its slot's counts. */
	atomic_thread_fence(memory_order_acquire);
	for (uint32_t at = 0; at < map->config.blocks; at++)
		if (session_is_used(map->header->used_blocks, at) && copy_block(copy, map, at))
			header->used_blocks[at / 64] |= UINT64_C(1) << at % 64;
	copy_pasts(copy, map);
	copy_words(copy->edges, map->edges,
	           (min((uint32_t)map->header->edge_count, session_edge_limit(&map->config) - 1) +
	            1) * sizeof(uint64_t));
}

static bool is_after(struct event event, uint64_t ticks)
{
	return ticks_before(ticks, event_ticks(event));
}

/* Leaves in each slot's first_block the last of its blocks that begins by @ticks. */
static void find_tails(const struct session_map *copy, uint64_t ticks)
{
	for (uint32_t at = 0; at < copy->config.blocks; at++) {
		const struct session_block *block = &copy->blocks[at], *rival;

		if (!session_is_used(copy->header->used_blocks, at) ||
		    block->owner >= copy->config.threads || is_after(block->events[0], ticks))
			continue;
		rival = session_block_at(copy, copy->threads[block->owner].first_block);
		if (!rival || (int32_t)(block->sequence - rival->sequence) > 0)
			copy->threads[block->owner].first_block = at + 1;
	}
}

/* Returns whether there were events after @ticks. */
static bool shorten(struct session_block *block, uint64_t ticks)
{
	size_t count = block_events(block->head), at = 0;

	while (at < count && !is_after(block->events[at], ticks))
		at += event_slots(block->events[at]);
	if (at < count)
		block->head = at * EVENT_SIZE;
	return at < count;
}

static struct session_block *block_before(const struct session_map *copy,
                                          const struct session_block *block)
{
	struct session_block *before = session_block_at(copy, block->previous);

	return before && before->head & BLOCK_SEALED && before->owner == block->owner &&
	                       before->sequence + 1 == block->sequence
	               ? before
	               : NULL;
}

static bool has_successor(const struct session_map *copy, const struct session_block *block)
{
	for (uint32_t at = 0; at < copy->config.blocks; at++)
		if (session_is_used(copy->header->used_blocks, at) &&
		    block_before(copy, &copy->blocks[at]) == block)
			return true;
	return false;
}

const struct open_calls *flight_open_calls(const struct session_map *copy,
                                           const struct session_thread *slot)
{
	const struct session_block *first = session_block_at(copy, slot->first_block);
	const struct session_past *past = &copy->pasts[slot - copy->threads];

	if (!copy->config.overwrite || !first || !first->sequence)
		return NULL;
	if (past->latest.sequence == first->sequence)
		return &past->latest;
	return past->kept.sequence == first->sequence ? &past->kept : NULL;
}

static void cut_ring(const struct session_map *copy, struct session_thread *slot, uint64_t ticks)
{
	struct session_block *block = session_block_at(copy, slot->first_block), *before;
	uint64_t earlier_losses;
	bool has_later_blocks;

	if (!block) {
		slot->freed_blocks = slot->freed_blocks != 0;
		slot->taken_blocks = slot->freed_blocks;
		return;
	}
	/* The slot was copied first, so any block before its newest was copied whole. */
	has_later_blocks = (int32_t)(slot->taken_blocks - block->sequence) > 2;
	slot->taken_blocks =
		!shorten(block, ticks) && has_later_blocks && !has_successor(copy, block);
	for (; !flight_open_calls(copy, slot) && (before = block_before(copy, block));
	     block = before) {
		before->next = slot->first_block;
		slot->first_block = block->previous;
	}
	slot->freed_blocks = block->sequence != 0;
	earlier_losses = block->sequence ? block->lost : 0;
	slot->lost -= min(earlier_losses, (uint64_t)slot->lost);
	for (; block; block = session_block_at(copy, block->next))
		block->lost -= earlier_losses;
}

uint64_t flight_last_event(const struct session_map *copy, uint64_t since)
{
	uint64_t last = since;

	for (uint32_t number = 0; number < copy->config.blocks; number++) {
		const struct session_block *block = &copy->blocks[number];
		size_t count = session_is_used(copy->header->used_blocks, number)
		                       ? block_events(block->head)
		                       : 0;

		for (size_t at = 0; at < count; at += event_slots(block->events[at]))
			if (is_after(block->events[at], last))
				last = event_ticks(block->events[at]);
	}
	return last;
}

void flight_cut(struct session_map *copy, uint64_t ticks)
{
	find_tails(copy, ticks);
	for (uint32_t at = 0; at < copy->config.threads; at++) {
		if (!session_is_used(copy->header->used_threads, at))
			continue;
		cut_ring(copy, &copy->threads[at], ticks);
		/* The calls that it began in may have ended unseen. */
		if (flight_lacks_start(&copy->threads[at]))
			copy->threads[at].fork = 0;
	}
}
