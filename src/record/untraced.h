/* The recorder's list of programs that run untraced. */
#ifndef RECORD_UNTRACED_H
#define RECORD_UNTRACED_H

#include "abi/session.h"

/* Returns the counter that it has increased. Safe in a signal handler and after vfork. */
_Atomic uint32_t *untraced_add(int pid, enum untraced_reason reason, const char *program);

#endif
