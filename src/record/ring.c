#include "record/ring.h"

#include <signal.h>

#include "arch_record.h"
#include "base/memory.h"
#include "base/sys.h"
#include "common/signals.h"
#include "record/claim.h"
#include "record/clock.h"
#include "record/fold.h"
#include "record/level.h"
#include "record/lifetime.h"
#include "record/overwrite.h"
#include "record/recorder.h"
#include "record/rseq.h"

_Static_assert(offsetof(struct ring, fast) == RING_FAST, "for assembly");
_Static_assert(offsetof(struct ring, block) == RING_BLOCK, "for assembly");
_Static_assert(offsetof(struct ring, room) == RING_ROOM, "for assembly");
_Static_assert(offsetof(struct ring, protected_sp) == RING_PROTECTED, "for assembly");

/* Of this block only the head is ever read. */
static _Alignas(struct session_block) _Atomic uint64_t sealed_head = BLOCK_SEALED;
#define NO_ROOM ((struct session_block *)(void *)&sealed_head)

__thread struct ring ring = { .fast = GENERATION_NEW_THREAD, .generation = GENERATION_NEW_THREAD };

/* Its partner is a signal handler that records on this same thread. */
#define in_program_order() atomic_signal_fence(memory_order_seq_cst)

static void allow_fast_path(void)
{
	if (clock_is_inline() && rseq_works() && !ring.owner)
		ring.fast = ring.generation;
}

/*
 * Whether the caller is a fault's handler that has interrupted the lock's holder. An earlier
 * handler may instead have jumped out of it for good, and then the signal mask has been put back.
 */
static bool ring_is_locked(void)
{
	uint64_t mask = 0;

	if (!ring.locked)
		return false;
	sys(rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(mask));
	if (mask & SETID_SIGNAL)
		return true;
	ring.locked = false;
	allow_fast_path();
	return false;
}

/* Keeps signal handlers out. Each step under the lock must still leave the ring usable. */
static uint64_t ring_lock(void)
{
	uint64_t blocked = ~FAULT_SIGNALS, mask = UINT64_MAX;

	sys(rt_sigprocmask, SIG_BLOCK, &blocked, &mask, sizeof(mask));
	ring.locked = true;
	in_program_order();
	ring.fast = GENERATION_NEW_THREAD;
	in_program_order();
	return mask;
}

static void ring_unlock(uint64_t mask)
{
	in_program_order();
	allow_fast_path();
	in_program_order();
	ring.locked = false;
	if (mask != UINT64_MAX)
		signals_restore(mask);
}

static void count_lost(uint32_t epoch)
{
	uint64_t generation = recorder_generation();

	if (generation == GENERATION_OFF || generation_epoch(generation) != epoch)
		return;
	if (ring.generation == generation)
		atomic_fetch_add_explicit(&ring.thread->lost, 1, memory_order_relaxed);
	else
		recorder_status()->without_thread++;
}

static void join_locked(void)
{
	uint64_t generation = recorder_generation();
	struct session_thread *thread;

	if (generation == GENERATION_OFF || generation == ring.generation)
		return;
	thread = claim_thread(generation);
	if (!thread)
		return;
	ring.generation = GENERATION_NEW_THREAD;
	in_program_order();
	ring.thread = thread;
	ring.block = NO_ROOM;
	ring.last = ring.kept = NULL;
	ring.owner = 0;
	ring.room[0] = clock_tick ? 0 : BLOCK_CAPACITY;
	ring.room[1] = BLOCK_CAPACITY - ring.room[0];
	in_program_order();
	ring.generation = generation;
}

/* Ended threads keep their slots until the recorder notices, so one may be worth waiting for. */
static bool wait_for_slot(struct patience *patience)
{
	return recorder.map.config.wait && !recorder.map.header->crowded && recorder_wait(patience);
}

struct session_thread *ring_join(void)
{
	struct patience patience = { 0 };

	for (;;) {
		uint64_t generation = recorder_generation(), mask;
		const struct own_hooks *own = recorder.own;

		if (ring.generation == generation)
			return ring.thread;
		if (generation == GENERATION_OFF || ring_is_locked())
			return NULL;
		if (own)
			own->make_room();
		if (threads_left()) {
			mask = ring_lock();
			join_locked();
			ring_unlock(mask);
		} else if (!wait_for_slot(&patience)) {
			return NULL;
		}
	}
}

bool ring_is_joined(void)
{
	return ring.generation == recorder_process.generation;
}

bool ring_is_off_stack(uintptr_t sp)
{
	const struct session_block *block = ring_is_joined() ? ring.block : NO_ROOM;

	return block && block != NO_ROOM && block->stack_high &&
	       (sp < block->stack_low || sp >= block->stack_high);
}

bool ring_is_fast(void)
{
	return ring.fast == recorder_process.generation;
}

static bool is_joined_in(uint32_t epoch)
{
	uint64_t generation = ring.generation;

	return generation == recorder_process.generation && generation_epoch(generation) == epoch;
}

void ring_reserve(void)
{
	uint64_t mask;

	if (!ring_join() || ring.owner)
		return;
	mask = ring_lock();
	ring.owner = (int32_t)sys(gettid);
	ring_unlock(mask);
}

uint32_t ring_blocks_held(void)
{
	const struct session_thread *thread = ring.thread;

	return atomic_load_explicit(&thread->taken_blocks, memory_order_relaxed) -
	       atomic_load_explicit(&thread->freed_blocks, memory_order_relaxed) +
	       atomic_load_explicit(&thread->annex_blocks, memory_order_relaxed);
}

uint32_t ring_blocks_used(void)
{
	return atomic_load_explicit(&ring.thread->taken_blocks, memory_order_relaxed) +
	       ring.annexed;
}

static bool has_room(uint64_t head, size_t count)
{
	return (uint32_t)head + count * EVENT_SIZE <= BLOCK_CAPACITY;
}

/* An interrupted writer that still has this block in hand will now fail to commit. */
static void seal_locked(void)
{
	struct session_block *block = ring.block;

	if (block == NO_ROOM)
		return;
	/* Release: pairs with the loads of the head in drain.c and flight.c. */
	atomic_fetch_or_explicit(&block->head, BLOCK_SEALED, memory_order_release);
	atomic_store_explicit(&block->folding, BLOCK_SHARED, memory_order_release);
	ring.block = NO_ROOM;
	in_program_order();
}

/* Without the annexes, one of which cannot be freed before another block follows. */
static uint32_t chain_length(void)
{
	return ring_blocks_held() - ring.thread->annex_blocks;
}

static bool may_extend(void)
{
	if (recorder.map.config.overwrite)
		return ring.last || blocks_left();
	return chain_length() < recorder.map.config.ring_blocks && blocks_left();
}

static struct session_block *next_block(void)
{
	if (recorder.map.config.overwrite)
		return overwrite_next_block();
	return may_extend() ? claim_block() : NULL;
}

static void extend_locked(void)
{
	struct session_thread *thread = ring.thread;
	struct session_block *block = next_block();
	_Atomic uint32_t *link = ring.last ? &ring.last->next : &thread->first_block;

	if (!block)
		return;
	block->lost = atomic_load_explicit(&thread->lost, memory_order_relaxed);
	/* A thread's first events are left as they are, to measure what each costs. */
	block->folding = recorder.map.header->fold.on && ring.last ? BLOCK_OWN : BLOCK_SHARED;
	block->owner = (uint32_t)(thread - recorder.map.threads);
	block->stack_low = thread->stack_top - thread->stack_size;
	block->stack_high = thread->stack_top;
	block->previous = atomic_load_explicit(&thread->newest_block, memory_order_relaxed);
	block->sequence = atomic_fetch_add_explicit(&thread->taken_blocks, 1, memory_order_release);
	atomic_store_explicit(&thread->newest_block, block_number(block), memory_order_release);
	/* Release: the recorder that follows the link sees the old head final and the new one 0. */
	atomic_store_explicit(link, block_number(block), memory_order_release);
	ring.last = block;
	in_program_order();
	ring.block = block;
	if (!recorder.map.config.overwrite &&
	    ring_blocks_held() > recorder.map.config.ring_blocks / 8)
		recorder_call();
}

static void make_room_locked(uint32_t epoch)
{
	struct session_block *block = ring.block;

	fold_begin_protection();
	if (block != NO_ROOM && block->folding == BLOCK_OWN && fold_block(block))
		return;
	if (!is_joined_in(epoch))
		return;
	seal_locked();
	extend_locked();
}

static uint64_t time_for(const struct session_block *block)
{
	uintptr_t sp = (uintptr_t)__builtin_frame_address(0);

	return sp >= block->stack_low && sp < block->stack_high ? clock_read()
	                                                        : clock_read_exactly();
}

/*
 * The commit that needs no help from the kernel. A handler that cuts in leaves its own event in the
 * slot and moves the head, so neither swap can succeed afterwards. A fork or a new recording also
 * changes the head; one that came before it was read shows in the generation.
 */
static bool swap_in(struct event *events, size_t count, uint32_t kind, uint32_t epoch)
{
	struct session_block *block = ring.block;
	uint64_t head = atomic_load_explicit(&block->head, memory_order_relaxed);
	struct event *slots;

	in_program_order();
	if (!has_room(head, count) || !is_joined_in(epoch))
		return false;
	slots = &block->events[(uint32_t)head / EVENT_SIZE];
	events[0].stamp = (uint64_t)kind << EVENT_TIME_BITS | (time_for(block) & EVENT_TIME_MASK);
	for (size_t i = 0; i < count; i++) {
		struct event old = slots[i];

		in_program_order();
		if (ring.block != block ||
		    atomic_load_explicit(&block->head, memory_order_relaxed) != head ||
		    !arch_local_swap_event(&slots[i], old, events[i]))
			return false;
	}
	return arch_local_swap_head(&block->head, head, head + count * EVENT_SIZE);
}

/* Whoever withdraws an offer writes its event. */
static bool withdraw(struct event offer)
{
	if (!arch_local_swap_event(&ring.offer, offer, (struct event){ GENERATION_NEW_THREAD, 0 }))
		return false;
	allow_fast_path();
	return true;
}

/*
 * A program that single-steps itself has a handler run after every instruction: it gets ahead of
 * every commit, and no lock keeps it out. So the event is offered for a moment, by a swap that also
 * closes the fast path, and a handler that comes by writes it before its own.
 */
static bool handler_takes(uint32_t kind, uint64_t what)
{
	struct event offer = { GENERATION_OFFER + kind, what };

	return arch_local_swap_event(&ring.offer, (struct event){ ring.fast, 0 }, offer) &&
	       !withdraw(offer);
}

static struct event overhead_since(uint64_t start)
{
	return (struct event){ .what = (clock_read_exactly() - start) << EVENT_ID_BITS };
}

/* A thread that has filled a block is busy. Its page faults are taken now, where they are timed. */
static void touch_pages(const struct session_block *block)
{
	for (size_t at = 0; block != NO_ROOM && block->sequence && at < BLOCK_SIZE;
	     at += SMALLEST_PAGE)
		(void)((const volatile char *)block)[at];
}

/*
 * Writes with handlers kept out, in a new block if need be. False if there is none to be had.
 * @held_since is when the thread began to be held up, or 0.
 */
static bool write_locked(struct event *events, size_t count, uint32_t kind, uint32_t epoch,
                         uint64_t held_since)
{
	struct event overhead;
	uint64_t mask, start;
	bool written;

	/* While events are being dropped, this is all that each of them costs. */
	if (!is_joined_in(epoch) || (ring.block == NO_ROOM && !may_extend()))
		return false;
	if (count == 1 && events->what && handler_takes(kind, events->what))
		return true;
	start = clock_read_exactly();
	mask = ring_lock();
	written = swap_in(events, count, kind, epoch);
	/* Taking the lock is where a thread is likeliest to sleep into the next recording. */
	if (!written && is_joined_in(epoch)) {
		make_room_locked(epoch);
		touch_pages(ring.block);
		if (ring.block != NO_ROOM && is_joined_in(epoch))
			atomic_store_explicit(&ring.block->room_ticks, clock_read_exactly() - start,
			                      memory_order_relaxed);
		overhead = overhead_since(held_since ?: start);
		swap_in(&overhead, 1, EVENT_OVERHEAD, epoch);
		written = swap_in(events, count, kind, epoch);
	}
	ring_unlock(mask);
	levels_poll();
	return written;
}

static bool join_in(uint32_t epoch)
{
	return is_joined_in(epoch) || (recorder.epoch == epoch && ring_join());
}

static void write_slowly(struct event *events, size_t count, uint32_t kind, uint32_t epoch)
{
	struct patience patience = { 0 };
	uint64_t held_since = 0;

	while (join_in(epoch) && !ring_is_locked() && recorder_is_alive()) {
		uint64_t tried_in = ring.generation;

		if (swap_in(events, count, kind, epoch) ||
		    write_locked(events, count, kind, epoch, held_since))
			return;
		in_program_order();
		/* After a handler's fork, or a new recording, it was not for lack of room. */
		if (ring.generation != tried_in || !is_joined_in(epoch))
			continue;
		if (!recorder.map.config.wait)
			break;
		held_since = held_since ?: clock_read_exactly();
		if (!recorder_wait(&patience))
			break;
	}
	count_lost(epoch);
	record_notice_end();
}

static __attribute__((noinline)) void write_refused(struct event *events, size_t count,
                                                    uint32_t kind, uint32_t epoch)
{
	struct event offer;

	if (unlikely(ring.owner) && ring_is_joined() && ring.owner != sys(gettid)) {
		recorder_status()->without_tls++;
		return;
	}
	offer = ring.offer;
	if (unlikely(offer.what) && withdraw(offer))
		write_slowly(&offer, 1, (uint32_t)(offer.stamp - GENERATION_OFFER),
		             generation_epoch(ring.generation));
	write_slowly(events, count, kind, epoch);
}

static inline void write_events(struct event *events, size_t count, uint32_t kind, uint32_t epoch)
{
	events[0].stamp = epoch;
	if (unlikely(!arch_ring_append(events, count, kind)))
		write_refused(events, count, kind, epoch);
}

void ring_write(uint32_t epoch, uint32_t kind, uint32_t id, uintptr_t sp)
{
	struct event event = { .what = (uint64_t)sp >> EVENT_SP_SHIFT << EVENT_ID_BITS | id };

	write_events(&event, 1, kind, epoch);
}

void ring_write_overhead(uint32_t epoch, uint64_t start)
{
	struct event event = overhead_since(start);

	event.stamp = epoch;
	if (!arch_ring_append(&event, 1, EVENT_OVERHEAD) && is_joined_in(epoch) && !ring.locked &&
	    !ring.owner)
		swap_in(&event, 1, EVENT_OVERHEAD, epoch);
}

void ring_write_payload(uint32_t epoch, uint32_t kind, uint32_t id, struct event *events,
                        size_t size)
{
	events[0].what = (uint64_t)size << EVENT_ID_BITS | id;
	write_events(events, 1 + event_payload_slots(size), kind, epoch);
}
