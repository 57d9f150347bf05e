#include "trace/drain/drain.h"

/* How long a thread may fold in one block. Taking one is some work, so many threads get longer. */
#define TAKE_NS (100 * UINT64_C(1000000))
#define TAKE_NS_PER_RING (TAKE_NS / 10)
/* Rounds that wait for a thread to finish folding. It may have been stopped there. */
#define MAX_POSTPONED 1000

static struct session_block *block_at(const struct drain *drain, uint32_t number)
{
	return session_block_at(drain->map, number);
}

/* Acquire: pairs with the commit of each event. */
static uint32_t events_in(const struct session_block *block)
{
	return block_events(atomic_load_explicit(&block->head, memory_order_acquire));
}

/* Whether the ring's current @block can be read now. Acquire: pairs with fold_block(). */
static bool take(struct drain_ring *ring, struct session_block *block)
{
	uint32_t state = atomic_load_explicit(&block->folding, memory_order_acquire);

	if (state == BLOCK_SHARED)
		return true;
	if (ring->ended || block->next) {
		session_block_share(block);
		return true;
	}
	if (!ring->taking)
		return false;
	state = BLOCK_OWN;
	ring->busy =
		!atomic_compare_exchange_strong(&block->folding, &state, BLOCK_SHARED) && state;
	return !ring->busy;
}

/*
 * The number of the block after the current one, or 0. Acquire: pairs with the store of the link in
 * the ring's extend_locked(), so the current head is then final.
 */
static uint32_t next_block(const struct drain *drain, const struct drain_ring *ring)
{
	const struct session_block *block = block_at(drain, ring->block);
	uint32_t next = atomic_load_explicit(block ? &block->next : &ring->slot->first_block,
	                                     memory_order_acquire);

	return block_at(drain, next) ? next : 0;
}

static bool begin(const struct drain *drain, struct drain_ring *ring)
{
	if (!ring->nest)
		ring->nest = drain->begin(drain->context, ring);
	return ring->nest;
}

static void report_lost(const struct drain *drain, struct drain_ring *ring, uint64_t lost)
{
	if (lost > ring->lost && begin(drain, ring)) {
		nest_lose(ring->nest, lost - ring->lost);
		ring->lost = lost;
	}
}

static void free_block(const struct drain *drain, uint32_t number)
{
	struct session_block *block = block_at(drain, number);

	if (!block)
		return;
	/* Without its link, a chain that was scribbled into a loop still ends. */
	atomic_store_explicit(&block->next, 0, memory_order_relaxed);
	session_free_annex(drain->map, block);
	session_release(drain->map->header->used_blocks, number - 1);
}

/* Returns whether to go on. */
static bool move_on(const struct drain *drain, struct drain_ring *ring, uint32_t next)
{
	bool goes_on = true;

	if (ring->block) {
		free_block(drain, ring->block);
		atomic_fetch_add_explicit(&ring->slot->freed_blocks, 1, memory_order_relaxed);
		goes_on = !drain->freed || drain->freed(drain->context, 1);
	}
	ring->block = next;
	ring->at = 0;
	report_lost(drain, ring, block_at(drain, next)->lost);
	return goes_on;
}

/*
 * A coarse clock gives many events one time. Of those, an exit comes after the entries, one of
 * which may be its own, and a child's first event after all its parent's.
 */
static uint32_t rank_of(const struct drain_ring *ring, struct event event)
{
	if (!ring->events && ring->slot->fork)
		return 2;
	return event_kind(event) != EVENT_ENTRY && event_kind(event) != EVENT_FOLDED;
}

/* Feeds the nest. True if it stopped at an event that must wait for its turn or a later round. */
static bool advance(const struct drain *drain, struct drain_ring *ring, bool in_order)
{
	while (!drain->stopped) {
		uint32_t next = next_block(drain, ring);
		struct session_block *block = block_at(drain, ring->block);
		uint32_t count = block && take(ring, block) ? events_in(block) : 0;

		if (block && ring->block == ring->last_block) {
			count = min(count, ring->last_count);
			next = 0;
		}
		if (ring->at < count) {
			size_t used = count - ring->at;

			if (begin(drain, ring) && drain->feeding)
				drain->feeding(drain->context, ring, block->events[ring->at]);
			if (ring->nest && !ring->at)
				nest_begin_block(ring->nest, (const void *)drain->map->blocks,
				                 session_fold_nodes(&drain->map->config),
				                 ANNEX_MAX_BLOCKS * BLOCK_NODES);
			if (ring->nest)
				used = nest_feed(ring->nest, &block->events[ring->at], used,
				                 &drain->clock, in_order);
			in_order = false;
			ring->at += (uint32_t)used;
			ring->events += used;
			if (ring->at < count) {
				ring->held_at = event_ticks(block->events[ring->at]);
				ring->held_rank = rank_of(ring, block->events[ring->at]);
				return true;
			}
		}
		if (count && block->annex)
			session_free_annex(drain->map, block);
		if (!next || !ring->budget)
			return false;
		ring->budget--;
		if (!move_on(drain, ring, next))
			break;
	}
	return false;
}

/* The newest block is named before it is linked, and so before it has an event. */
bool drain_lend(const struct drain *drain, struct drain_ring *ring)
{
	uint32_t newest = ring->slot->newest_block, budget = ring->budget;
	const struct session_block *block = block_at(drain, ring->block);
	bool held;

	if (!block_at(drain, newest) || drain->map->header->fold.on)
		return false;
	ring->last_block = newest;
	ring->last_count = events_in(block_at(drain, newest));
	/* To feed a few events is to make the callbacks, and lets the nest measure their cost. */
	ring->budget = !block || ring->at >= events_in(block);
	held = advance(drain, ring, false);
	ring->budget = budget;
	return !held && !drain->stopped && ring->nest;
}

uint64_t drain_lent(const struct drain *drain, struct drain_ring *ring)
{
	uint64_t before = ring->events;

	ring->caught_up = !advance(drain, ring, false);
	return ring->events - before;
}

static bool goes_first(const struct drain_ring *a, const struct drain_ring *b)
{
	return a->held_at == b->held_at ? a->held_rank < b->held_rank
	                                : ticks_before(a->held_at, b->held_at);
}

/* The rings that wait form a heap, earliest first. */
static void sift_down(struct drain_ring **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		struct drain_ring *ring = heap[at];

		if (child + 1 < count && goes_first(heap[child + 1], heap[child]))
			child++;
		if (!goes_first(heap[child], ring))
			return;
		heap[at] = heap[child];
		heap[child] = ring;
	}
}

/* An event that is stamped many seconds ahead is damage, and waiting would not help it. */
static bool is_due(const struct drain_ring *ring, uint64_t now)
{
	return !ticks_before(now, ring->held_at) || ((ring->held_at - now) & EVENT_TIME_MASK) >> 34;
}

/* Moves the rings that have to wait for their turn to the front, and returns how many they are. */
static size_t advance_all(const struct drain *drain, struct drain_ring **rings, size_t count,
                          uint64_t now)
{
	size_t held = 0;

	for (size_t i = 0; i < count; i++) {
		struct drain_ring *ring = rings[i];

		ring->busy = false;
		ring->last_block = 0;
		if (!ring->caught_up && advance(drain, ring, false) && is_due(ring, now)) {
			rings[i] = rings[held];
			rings[held++] = ring;
		}
	}
	return held;
}

/*
 * An event can be put in order only against all that other threads have done before it. Returns as
 * advance_all() does, or 0 if some of that cannot be had yet.
 */
static size_t take_all(const struct drain *drain, struct drain_ring **rings, size_t count,
                       uint64_t now)
{
	size_t held;

	for (size_t i = 0; i < count; i++)
		rings[i]->taking = true;
	held = advance_all(drain, rings, count, now);
	for (size_t i = 0; i < count; i++)
		if (rings[i]->busy && rings[i]->postponed++ < MAX_POSTPONED)
			return 0;
	return held;
}

static void advance_in_order(const struct drain *drain, struct drain_ring **heap, size_t held,
                             uint64_t now)
{
	for (size_t i = held / 2; i--;)
		sift_down(heap, held, i);
	while (held) {
		struct drain_ring *ring = heap[0];

		if (!advance(drain, ring, true) || !is_due(ring, now)) {
			heap[0] = heap[--held];
			heap[held] = ring;
		}
		sift_down(heap, held, 0);
	}
}

uint64_t drain_round(const struct drain *drain, struct drain_ring **rings, size_t count,
                     uint64_t now)
{
	uint64_t now_ns = ticks_ns(&drain->clock, now), events = 0;
	uint64_t patience = max(TAKE_NS, count * TAKE_NS_PER_RING);
	size_t held;

	for (size_t i = 0; i < count; i++) {
		/* A ring holds no more than this, so it covers every event before @now. */
		rings[i]->budget = drain->map->config.ring_blocks;
		rings[i]->taking = now_ns - rings[i]->taken_ns >= patience;
		rings[i]->caught_up = false;
		events -= rings[i]->events;
	}
	if (drain->share)
		drain->share(drain->context, rings, count);
	held = advance_all(drain, rings, count, now);
	if (held && drain->map->header->fold.on)
		held = take_all(drain, rings, count, now);
	advance_in_order(drain, rings, held, now);
	for (size_t i = 0; i < count; i++) {
		struct drain_ring *ring = rings[i];

		events += ring->events;
		if (!ring->taking || ring->busy || !ring->nest)
			continue;
		ring->taken_ns = now_ns;
		ring->postponed = 0;
		if (!ring->ended && drain_is_empty(drain, ring))
			nest_thread_flush(ring->nest, now_ns);
	}
	return events;
}

bool drain_is_empty(const struct drain *drain, const struct drain_ring *ring)
{
	const struct session_block *block = block_at(drain, ring->block);

	return !next_block(drain, ring) && (!block || ring->at >= events_in(block));
}

void drain_retire(const struct drain *drain, struct drain_ring *ring)
{
	struct session_thread *slot = ring->slot;

	report_lost(drain, ring, slot->lost);
	if (ring->nest)
		nest_thread_end(ring->nest);
	free_block(drain, ring->block);
	free_block(drain, slot->request);
	*slot = (struct session_thread){ 0 };
	session_release(drain->map->header->used_threads, (uint32_t)(slot - drain->map->threads));
}
