#include "record/watch.h"

#include "base/memory.h"
#include "record/clock.h"
#include "record/fold.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "trace/drain/flight.h"

#define BUCKET_BITS 12
#define BUCKET_CALLS 8
#define EPOCH_SHIFT 48

/*
 * The calls in progress, by stack pointer: a coroutine may end one on another thread. One that a
 * longjmp has left stays until the next at the same place. One of an earlier recording is as good
 * as free, and is never found.
 */
static struct open_call {
	_Atomic uint64_t key; /* 0 if the entry is free */
	uint64_t start;
	uint32_t word;
} (*open_calls)[BUCKET_CALLS];

bool watch_prepare(void)
{
	open_calls = open_calls ?: memory_alloc(sizeof(*open_calls) << BUCKET_BITS);
	return open_calls;
}

static struct open_call *bucket_of(uintptr_t sp)
{
	return open_calls[sp * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static uint64_t key_of(uintptr_t sp)
{
	return (uint64_t)(recorder.epoch | 1) << EPOCH_SHIFT | sp % (UINT64_C(1) << EPOCH_SHIFT);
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

static struct open_call *add_call(uintptr_t sp)
{
	struct open_call *bucket = bucket_of(sp);
	uint64_t key = key_of(sp);

	for (int i = 0; i < BUCKET_CALLS; i++) {
		uint64_t old = bucket[i].key;

		if ((old ^ key) >> EPOCH_SHIFT &&
		    atomic_compare_exchange_strong(&bucket[i].key, &old, key))
			return &bucket[i];
	}
	return NULL;
}

void watch_enter(uint32_t word, uintptr_t sp)
{
	struct open_call *call = find_call(sp) ?: add_call(sp);

	if (!call) {
		recorder.map.header->flight.unwatched++;
		return;
	}
	fold_protect(sp);
	call->word = word;
	call->start = clock_read_exactly();
}

static uint64_t limit_of(uint32_t word)
{
	return recorder.map.header->flight.limits[word >> EVENT_ID_BITS >> PLAN_WATCH_SHIFT];
}

bool watch_is_sooner(uint32_t word, uintptr_t sp)
{
	const struct open_call *call = find_call(sp);

	return !call || call->word == word ||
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

/* The call is timed between its two events, so it is at least as slow in the trace. */
void watch_leave(uint32_t epoch, uint32_t kind, uint32_t id, uintptr_t sp)
{
	uint64_t end = clock_read_exactly();
	struct open_call *call = find_call(sp);

	ring_write(epoch, kind, id, sp);
	if (call) {
		judge(call, end);
		/* Release: pairs with the swap in add_call(). */
		atomic_store_explicit(&call->key, 0, memory_order_release);
	}
	fold_unprotect(sp);
}
