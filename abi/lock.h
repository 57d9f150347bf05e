/* What a traced thread says of the program's mutexes and rwlocks: see docs/locks.md. */
#ifndef ABI_LOCK_H
#define ABI_LOCK_H

#include "abi/session.h"

/* What a function does with a lock. A site that is not timed has it in place of a watch. */
enum lock_operation {
	LOCK_NONE,
	LOCK_MUTEX,
	LOCK_READER,
	LOCK_WRITER,
	LOCK_TRY, /* of any of those; it never waits */
	LOCK_RELEASE_MUTEX,
	LOCK_RELEASE_RWLOCK,
	LOCK_CONDITION, /* releases its second argument, and takes it back */
};

static inline enum lock_operation plan_lock_operation(uint32_t plan)
{
	return (plan & PLAN_MASK) == PLAN_SKIP ? plan >> PLAN_WATCH_SHIFT : LOCK_NONE;
}

/* The id of an EVENT_LOCK. */
enum lock_event_kind {
	LOCK_WAITS,  /* the thread has found it taken */
	LOCK_WAITED, /* it has got it, or given up */
	LOCK_HELD,   /* it is about to release it */
	LOCK_EVENT_KINDS
};

#define LOCK_UNKNOWN_TIME UINT64_MAX
#define LOCK_FRAMES 5

/* Its payload. */
struct lock_event {
	uint64_t address;
	uint64_t position; /* of the lock, if it lies in a module */
	uint64_t caller;   /* the position of the call that took it, or else of the release */
	uint64_t time;     /* that it was waited for or held, in ticks */
	uint64_t outer[LOCK_FRAMES]; /* where frame pointers lead from there; they may be wrong */
	uint32_t holder;             /* for LOCK_WAITS: the thread that has it, or 0 */
	uint32_t shared;             /* 1 if it is for several processes */
};

#endif
