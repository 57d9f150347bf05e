/*
 * Folding holds of locks: a count and a sum for each lock and caller, written out now and then.
 *
 * The program can write to @locker, and a signal handler may cut in. At worst that miscounts.
 */
#ifndef RECORD_LOCK_TALLY_H
#define RECORD_LOCK_TALLY_H

#include "abi/lock.h"

/* Its address is 0, and in the end its caller too, if there is no room for more. */
struct lock_tally *tally_get(struct locker *locker, uintptr_t address, uintptr_t return_address);

/* Whether they have covered enough time, which is more the more of them there are. */
bool tallies_are_due(const struct locker *locker, uint64_t now);

/* Writes them to the ring, and begins anew. */
void tallies_write(struct locker *locker);

/* Begins anew. */
void tallies_clear(struct locker *locker);

#endif
