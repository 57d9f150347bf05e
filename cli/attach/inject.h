/* Loading the runtime into a process that has only sites. For use in an errand. */
#ifndef CLI_ATTACH_INJECT_H
#define CLI_ATTACH_INJECT_H

#include "cli/attach/remote.h"

/* Why that cannot be done, or NULL. It is worth asking first, outside the errand. */
const char *inject_obstacle(const struct remote *remote);

/* Returns 0 or a negative errno, as borrow_any() does; -ENOEXEC if the loader refused @library. */
int inject_runtime(struct remote *remote, const char *library);

#endif
