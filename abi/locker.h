/*
 * A thread's notes on the locks that it uses. Only it writes them. They lie in the arena, so that
 * the recorder can tell what a thread that will say no more was holding, or waiting for.
 */
#ifndef ABI_LOCKER_H
#define ABI_LOCKER_H

#include <stdint.h>

#define LOCKER_HOLDS 24U
#define LOCKER_TALLIES 512U
#define LOCKER_INDEX_BITS 10

enum lock_flag {
	LOCK_SHARED = 1,     /* by several processes */
	LOCK_READS = 2,      /* others may hold it at the same time */
	LOCK_UNFINISHED = 4, /* when the thread was last seen */
	LOCK_PARTIAL = 8,    /* it had begun before the recording */
};

/* A lock, and the call that takes it. */
struct lock_use {
	uint64_t address, return_address;
	uint64_t position, caller; /* of those two */
};

struct lock_hold {
	struct lock_use use;
	uint64_t since;
	uint32_t flags;
	uint32_t again; /* how many more times a reader has taken it */
};

/* A call that has yet to return. */
struct lock_attempt {
	struct lock_hold hold;
	uint64_t sp;        /* 0 if there is none */
	uint32_t operation; /* enum lock_operation */
	uint32_t waits;     /* the lock was seen to be taken */
};

/* Short holds that kept nobody waiting. Address 0 stands for the locks that found no room. */
struct lock_tally {
	struct lock_use use;
	uint64_t count, ticks;
	uint32_t flags;
};

struct locker {
	_Alignas(64) uint32_t process; /* these two are its slot's, or else it is stale */
	int32_t tid;
	uint32_t epoch;
	uint32_t hold_count, tally_count;
	uint64_t began;         /* the ticks of the thread's first use of a lock */
	uint64_t first, last;   /* those that the tallies cover */
	uint64_t calls, events; /* so far: the first to take a lock, the second written */
	struct lock_attempt attempt;
	struct lock_attempt interrupted; /* a wait during which a signal handler has taken a lock */
	struct lock_hold holds[LOCKER_HOLDS];   /* oldest first */
	uint16_t index[1 << LOCKER_INDEX_BITS]; /* by hash: a tally's number, from 1 */
	struct lock_tally tallies[LOCKER_TALLIES];
};

#endif
