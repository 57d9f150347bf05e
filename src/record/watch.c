#include "record/watch.h"

#include "base/memory.h"
#include "record/clock.h"
#include "record/fold.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "trace/drain/flight.h"

#define BUCKET_CALLS 8

/*
 * The calls in progress, by stack pointer: a coroutine may end one on another thread. One that a
 * longjmp has left stays until the next at the same place. One of an earlier recording is as good
 * as free, and is never found.
 *
 * Assembly looks only at the first of a bucket. A hot call takes that, and it then belongs to that
 * stack pointer until the recording ends, so later calls need no atomic instruction.
 */
struct open_call {
	_Atomic uint64_t key; /* 0 if the entry is free */
	uint64_t start;       /* 0 between calls */
	uint64_t short_ticks; /* well under the limit, which drifts with the clock's calibration */
	uint32_t word;
} (*open_calls)[BUCKET_CALLS];

_Static_assert(offsetof(struct open_call, start) == WATCH_START &&
                       offsetof(struct open_call, short_ticks) == WATCH_SHORT &&
                       offsetof(struct open_call, word) == WATCH_WORD &&
                       sizeof(*open_calls) == 1 << WATCH_BUCKET_SHIFT,
               "for assembly");

bool watch_prepare(void)
{
	open_calls = open_calls ?: memory_alloc(sizeof(*open_calls) << WATCH_BUCKET_BITS);
	return open_calls;
}

static struct open_call *bucket_of(uintptr_t sp)
{
	return open_calls[sp * WATCH_HASH_FACTOR >> (64 - WATCH_BUCKET_BITS)];
}

static uint64_t key_of(uintptr_t sp)
{
	return (uint64_t)(recorder.epoch | 1) << WATCH_EPOCH_SHIFT |
	       sp % (UINT64_C(1) << WATCH_EPOCH_SHIFT);
}

static struct open_call *find_call(uintptr_t sp)
{
	struct open_call *bucket = bucket_of(sp);
	uint64_t key = key_of(sp);

	for (int i = 0; i < BUCKET_CALLS; i++)
		if (atomic_load_explicit(&bucket[i].key, memory_order_relaxed) == key)
			return &bucket[i];
	return NULL;
}

static struct open_call *add_call(uintptr_t sp, bool hot)
{
	struct open_call *bucket = bucket_of(sp);
	uint64_t key = key_of(sp);

	for (int i = !hot; i < BUCKET_CALLS; i++) {
		uint64_t old = bucket[i].key;

		if ((old ^ key) >> WATCH_EPOCH_SHIFT &&
		    atomic_compare_exchange_strong(&bucket[i].key, &old, key))
			return &bucket[i];
	}
	return NULL;
}

static uint64_t limit_of(uint32_t word)
{
	return recorder.map.header->flight.limits[word >> EVENT_ID_BITS >> PLAN_WATCH_SHIFT];
}

void watch_enter(uint32_t word, uintptr_t sp, bool hot)
{
	struct open_call *call = find_call(sp) ?: add_call(sp, hot);

	if (!call) {
		recorder.map.header->flight.unwatched++;
		return;
	}
	fold_protect(sp);
	call->word = word;
	call->short_ticks = limit_of(word) / 2;
	call->start = clock_read_exactly();
}

bool watch_is_sooner(uint32_t word, uintptr_t sp)
{
	const struct open_call *call = find_call(sp);

	return !call || !call->start || call->word == word ||
	       clock_read_exactly() + limit_of(word) < call->start + limit_of(call->word);
}

static void judge(const struct open_call *call, uint64_t end)
{
	struct session *header = recorder.map.header;
	struct session_moment moment = { call->start, end, call->word & EVENT_MAX_ID, 0 };

	if ((int64_t)(end - call->start) <= (int64_t)limit_of(call->word) ||
	    recorder_generation() == GENERATION_OFF)
		return;
	moment.tid = ring_is_joined() ? ring.thread->tid : 0;
	if (flight_offer(header, &moment))
		recorder_call();
}

void watch_leave(uintptr_t sp, uint64_t end)
{
	struct open_call *call = find_call(sp);

	if (call && call->start) {
		judge(call, end);
		call->start = 0;
		/* Release: pairs with the swap in add_call(). */
		if (call != bucket_of(sp))
			atomic_store_explicit(&call->key, 0, memory_order_release);
	}
	fold_unprotect(sp);
}
