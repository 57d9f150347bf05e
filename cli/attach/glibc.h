/* The parts of a process's glibc that the loader needs. */
#ifndef CLI_ATTACH_GLIBC_H
#define CLI_ATTACH_GLIBC_H

#include "abi/loader.h"
#include "cli/attach/dynamic.h"

/* Whether ld.so is there, and has yet to initialise libc. */
bool glibc_is_starting(const struct remote *remote);

/* False if something that the loader cannot do without is missing. */
bool glibc_find(const struct remote *remote, struct loader_glibc *glibc);
bool glibc_find_slots(const struct remote *remote, struct loader_slots *slots);

/* libc's own function, which a sanitizer may wrap. */
struct remote_symbol glibc_function(const struct remote *remote, const char *name);

#endif
