/* Where a flight recorder's thread gets its next block; see trace/drain/flight.h. */
#ifndef RECORD_OVERWRITE_H
#define RECORD_OVERWRITE_H

#include "abi/session.h"

/* Under the ring's lock, with its last block sealed. NULL if the thread can get none. */
struct session_block *overwrite_next_block(void);

/* A block for an annex, in place of older events if need be; or NULL. */
struct session_block *overwrite_spare_block(void);

/* Counts take two more blocks. If there are too many threads for that, only long calls get them. */
bool overwrite_may_fold(void);

#endif
