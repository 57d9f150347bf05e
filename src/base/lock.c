#include "base/lock.h"

#include <stdatomic.h>

#include "base/sys.h"

enum {
	OPEN,
	HELD,
	CONTENDED
};

bool lock_try(struct lock *lock)
{
	uint32_t open = OPEN;

	return atomic_compare_exchange_strong_explicit(&lock->state, &open, HELD,
	                                               memory_order_acquire, memory_order_relaxed);
}

void lock_acquire(struct lock *lock)
{
	if (lock_try(lock))
		return;
	/* A thread that has waited cannot know that it was the last, so it leaves CONTENDED. */
	while (atomic_exchange_explicit(&lock->state, CONTENDED, memory_order_acquire) != OPEN)
		futex_wait((const void *)&lock->state, CONTENDED, 0);
}

void lock_release(struct lock *lock)
{
	if (atomic_exchange_explicit(&lock->state, OPEN, memory_order_release) == CONTENDED)
		futex_wake((const void *)&lock->state, 1);
}

bool lock_is_held(const struct lock *lock)
{
	return atomic_load_explicit(&lock->state, memory_order_relaxed) != OPEN;
}

void lock_reset(struct lock *lock)
{
	atomic_store_explicit(&lock->state, OPEN, memory_order_relaxed);
}
