/* Whether a process's seccomp filters let it make the system calls that attaching takes. */
#ifndef CLI_ATTACH_SANDBOX_H
#define CLI_ATTACH_SANDBOX_H

#include "abi/syscalls.h"
#include "cli/attach/remote.h"

/*
 * Why a call with one of these @uses might harm the process and, on a second line, what to do.
 * Allocated; NULL if none can. It may stop each thread for a moment.
 */
char *sandbox_obstacle(const struct remote *remote, unsigned uses);

#endif
