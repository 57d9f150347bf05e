/*
 * Calls go by their stack pointer, since a coroutine may end one on another thread. One that never
 * returns stays until another needs its place.
 */
#include "record/entered.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/string.h"

#define BUCKET_BITS 10
#define BUCKET_SLOTS 4

#define FREE 0
#define BUSY 1

struct entered_slot {
	_Atomic uintptr_t sp; /* whoever swaps it for BUSY has the rest to itself */
	_Atomic uint64_t start;
	struct entered call;
};

#define TABLE_SIZE (sizeof(struct entered_slot) * BUCKET_SLOTS << BUCKET_BITS)

static struct entered_slot *_Atomic table;

static struct entered_slot *bucket_of(uintptr_t sp)
{
	struct entered_slot *slots = table;

	return slots ? slots + BUCKET_SLOTS *
	                               (sp * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS))
	             : NULL;
}

static struct entered_slot *make_bucket(uintptr_t sp)
{
	struct entered_slot *slots = memory_alloc(TABLE_SIZE);

	if (!atomic_compare_exchange_strong(&table, &(struct entered_slot *){ NULL }, slots))
		memory_free(slots, TABLE_SIZE);
	return bucket_of(sp);
}

static bool seize(struct entered_slot *slot, uintptr_t owner)
{
	return owner != BUSY && atomic_load_explicit(&slot->sp, memory_order_relaxed) == owner &&
	       atomic_compare_exchange_strong(&slot->sp, &owner, BUSY);
}

static struct entered_slot *seize_from(struct entered_slot *bucket, uintptr_t owner)
{
	for (int i = 0; bucket && i < BUCKET_SLOTS; i++)
		if (seize(&bucket[i], owner))
			return &bucket[i];
	return NULL;
}

static struct entered_slot *seize_oldest(struct entered_slot *bucket)
{
	struct entered_slot *oldest = bucket;

	for (int i = 1; i < BUCKET_SLOTS; i++)
		if (bucket[i].start < oldest->start)
			oldest = &bucket[i];
	return seize(oldest, oldest->sp) ? oldest : NULL;
}

void entered_keep(uintptr_t sp, const struct entered *call)
{
	struct entered_slot *bucket = bucket_of(sp) ?: make_bucket(sp), *slot;

	if (!bucket)
		return;
	slot = seize_from(bucket, sp) ?: seize_from(bucket, FREE) ?: seize_oldest(bucket);
	if (!slot)
		return;
	bytes_copy(&slot->call, call, sizeof(*call));
	atomic_store_explicit(&slot->start, call->start, memory_order_relaxed);
	/* Release: pairs with the swap in seize(), as the one below does. */
	atomic_store_explicit(&slot->sp, sp, memory_order_release);
}

bool entered_take(uintptr_t sp, struct entered *call)
{
	struct entered_slot *slot = seize_from(bucket_of(sp), sp);

	if (!slot)
		return false;
	bytes_copy(call, &slot->call, sizeof(*call));
	atomic_store_explicit(&slot->sp, FREE, memory_order_release);
	return true;
}
