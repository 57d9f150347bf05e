/* What a running process can spare of its limits on memory. */
#ifndef CLI_ATTACH_ROOM_H
#define CLI_ATTACH_ROOM_H

#include <stdbool.h>

#include "abi/session.h"
#include "cli/attach/remote.h"

/* The file of the runtime to load into @pid: the one with room for most calls that fits. */
char *room_choose_runtime(int pid);

/*
 * Shrinks the arena in @config to what the process can spare. Its blocks stay if the user has
 * @chosen them. False, after a message, if the process has no room for a recording.
 */
bool room_fit_arena(const struct remote *remote, struct session_config *config, bool chosen);

#endif
