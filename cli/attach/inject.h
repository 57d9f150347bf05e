/* Loading the runtime into a process that lacks it, through the loader of abi/loader.h. */
#ifndef CLI_ATTACH_INJECT_H
#define CLI_ATTACH_INJECT_H

#include "cli/attach/remote.h"

/* Why that cannot be done and, on a second line, what to do; or NULL. */
const char *inject_obstacle(const struct remote *remote, bool force);

/*
 * For use in an errand. Returns 0 or a negative errno, as borrow_any() does; -ENOEXEC if glibc
 * refused @library, and -ELIBBAD if it is not as expected.
 */
int inject_runtime(struct remote *remote, const char *library);

#endif
