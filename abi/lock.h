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
	LOCK_FOLDED, /* a tally of holds */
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
	union {
		uint64_t outer[LOCK_FRAMES]; /* where frame pointers lead from there; they may be
		                                wrong */
		struct {
			uint64_t count, first, last; /* for LOCK_FOLDED, as in struct locker */
		};
	};
	uint32_t holder; /* for LOCK_WAITS: the thread that has it, or 0 */
	uint32_t flags;  /* enum lock_flag */
};

struct lock_record {
	struct event head;
	struct lock_event body;
};

static inline struct lock_event lock_event_of(struct lock_use use, uint64_t time, uint32_t flags)
{
	return (struct lock_event){ use.address, use.position, use.caller, time, .flags = flags };
}

static inline struct lock_event lock_tally_event(const struct locker *locker, uint32_t at)
{
	const struct lock_tally *tally = &locker->tallies[at];
	struct lock_event event = lock_event_of(tally->use, tally->ticks, tally->flags);

	event.count = tally->count;
	event.first = locker->first;
	event.last = locker->last;
	return event;
}

#endif
