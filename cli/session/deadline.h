/*
 * Ends a recording on time even if the recorder's round does not end, as when a write blocks. The
 * processes then stop by themselves, and the detach follows. There is one deadline at a time.
 */
#ifndef CLI_SESSION_DEADLINE_H
#define CLI_SESSION_DEADLINE_H

#include "cli/session/arena.h"

/* Abandons @arena a little more than @ns from now. */
void deadline_set(struct arena *arena, uint64_t ns);
void deadline_cancel(void);

/* When it abandoned the arena, or 0. */
uint64_t deadline_struck_ns(void);

#endif
