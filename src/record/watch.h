/*
 * Timing the calls that --snapshot-when names. The thread does it itself, so no slow call goes
 * unseen because the recorder was late or the ring too short. All is safe at any instruction.
 *
 * Assembly includes this file. It times the short calls of hot edges, and leaves the rest to these
 * functions.
 */
#ifndef RECORD_WATCH_H
#define RECORD_WATCH_H

#define WATCH_HASH_FACTOR 0x9e3779b97f4a7c15
#define WATCH_BUCKET_BITS 12
#define WATCH_BUCKET_SHIFT 8 /* its size */
#define WATCH_EPOCH_SHIFT 48

#define WATCH_KEY 0
#define WATCH_START 8
#define WATCH_SHORT 16
#define WATCH_WORD 24

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

#include "abi/session.h"

static inline bool plan_is_only_watched(uint32_t plan)
{
	return plan % (1U << PLAN_WATCH_SHIFT) == PLAN_TIMED && plan >> PLAN_WATCH_SHIFT;
}

/* @word is the site's, with a watch in its plan. A call is @hot if it came through edge code. */
void watch_enter(uint32_t word, uintptr_t sp, bool hot);
/* Whether a tail call should be watched in place of the call at @sp: it will be too slow first. */
bool watch_is_sooner(uint32_t word, uintptr_t sp);

/* After the call's last event. Asks for a snapshot if the call was slow. */
void watch_leave(uintptr_t sp, uint64_t end);

/* Under the patching lock, before a function is watched. False if there is no memory. */
bool watch_prepare(void);
#endif

#endif
