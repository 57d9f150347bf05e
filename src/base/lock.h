/* A lock on a futex. Zeroed memory is an open lock. It is not recursive. */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include <stdbool.h>
#include <stdint.h>

struct lock {
	_Atomic uint32_t state;
};

void lock_acquire(struct lock *lock);
bool lock_try(struct lock *lock);
void lock_release(struct lock *lock);
bool lock_is_held(const struct lock *lock);

/* Opens the lock in the child of a fork, where its holder no longer exists. */
void lock_reset(struct lock *lock);

#endif
