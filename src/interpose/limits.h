/* Keeping the recorder's memory from counting against the program's own limits. */
#ifndef INTERPOSE_LIMITS_H
#define INTERPOSE_LIMITS_H

#include "record/invitation.h"

/* Whether a new program could load the runtime and map the arena, and have some room left. */
bool limits_leave_room(const struct invitation *invitation);

uint64_t limits_soft(int resource);

#endif
