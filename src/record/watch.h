/*
 * Timing the calls that --snapshot-when names. The thread does it itself, so no slow call goes
 * unseen because the recorder was late or the ring too short. All is safe at any instruction.
 */
#ifndef RECORD_WATCH_H
#define RECORD_WATCH_H

#include <stdbool.h>
#include <stdint.h>

/* @word is the site's, with a watch in its plan. */
void watch_enter(uint32_t word, uintptr_t sp);
/* Whether a tail call should be watched in place of the call at @sp: it will be too slow first. */
bool watch_is_sooner(uint32_t word, uintptr_t sp);

/* Writes the call's last event, and asks for a snapshot if the call was slow. */
void watch_leave(uint32_t epoch, uint32_t kind, uint32_t id, uintptr_t sp);

/* Under the patching lock, before a function is watched. False if there is no memory. */
bool watch_prepare(void);

#endif
