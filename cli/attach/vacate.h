/* Seeing every thread outside the runtime, so that it can free the sites. For use in an errand. */
#ifndef CLI_ATTACH_VACATE_H
#define CLI_ATTACH_VACATE_H

#include "cli/attach/remote.h"

/*
 * For when all sites are off. Whether each thread has then been seen with no stub, moved
 * instruction or routine of the runtime to go on in. The threads are not stopped together, and a
 * sleeping one only if it cannot be unwound otherwise. False where there is any doubt.
 */
bool threads_have_vacated(const struct remote *remote);

#endif
