/*
 * Writing jumps over several instructions each. The command does that itself, while it holds every
 * thread: were the runtime to, and the command killed meanwhile, the threads would run on beside
 * it.
 */
#ifndef CLI_ATTACH_JUMPS_H
#define CLI_ATTACH_JUMPS_H

#include "abi/session.h"
#include "cli/attach/world.h"

/* Writes those of the list's patches that no thread is inside. False if that has left some out. */
bool jumps_write(const struct world *world, const struct session_request *list);

#endif
