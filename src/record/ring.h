/*
 * A thread's ring, as the thread sees it. Assembly includes this file for the offsets.
 *
 * Only the thread writes to its ring, but a signal handler may cut in at any instruction, write
 * events of its own and never return. So an event is written beyond the head and then committed by
 * one instruction, which does not happen if anything came between.
 */
#ifndef RECORD_RING_H
#define RECORD_RING_H

#include "abi/session.h"

#define RING_FAST 0
#define RING_BLOCK 16
#define RING_ROOM 24
#define RING_PROTECTED 32

#ifndef __ASSEMBLER__

struct ring {
	union {
		/* @generation, if the thread can read the clock and commit by rseq. */
		uint64_t fast;
		/* An event for a signal handler to write, if its second word is not 0. */
		struct event offer;
	};
	struct session_block *block; /* a sealed one if there is no room */
	/* For edge code, by whether it reads the tick: a block's capacity, or 0 with another clock.
	 */
	uint32_t room[2];
	uintptr_t protected_sp; /* see fold_protect() */
	uint64_t generation; /* the fields around it count only while this equals the process's */
	struct session_thread *thread;
	struct session_block *last; /* of the chain */
	struct session_block *kept; /* the last of those that wait for a snapshot, or NULL */
	uint32_t kept_count;
	uint32_t kept_for; /* how many snapshots had been served then */
	uint32_t annexed;  /* blocks, so far */
	bool locked;
	int32_t owner; /* the only task that may write, if others share this thread-local data */
	uintptr_t chosen_sp; /* of the outermost call that has met its condition and may be open */
	uint64_t reads_paid; /* when the thread will have earned what reading values has cost it */
};

extern __thread struct ring ring;

/*
 * Records an event. Like all of this file, it is safe at any instruction of the program.
 *
 * An id means something in one recording alone, and a thread may be held up until the next. So read
 * recorder.epoch before the id: the event is left out unless that recording is still on.
 */
void ring_write(uint32_t epoch, uint32_t kind, uint32_t id, uintptr_t sp);

/* Says that recording has held the thread up since @start, by clock_read_exactly(). It may fail. */
void ring_write_overhead(uint32_t epoch, uint64_t start);

/* Records an event with up to EVENT_MAX_PAYLOAD bytes, which lie from @events[1] on. */
void ring_write_payload(uint32_t epoch, uint32_t kind, uint32_t id, struct event *events,
                        size_t size);

/* Gives the thread its slot if it has none yet. NULL if nothing is recorded or there is no slot. */
struct session_thread *ring_join(void);
bool ring_is_joined(void);
/* Whether @sp is known to lie outside the thread's own stack. */
bool ring_is_off_stack(uintptr_t sp);
/* Whether assembly can write to it. */
bool ring_is_fast(void);
/* Both count annexes too. The second counts all that the thread has ever taken. */
uint32_t ring_blocks_held(void);
uint32_t ring_blocks_used(void);

/* Keeps the ring for the calling task. Each of its events then costs a system call. */
void ring_reserve(void);
#endif

#endif
