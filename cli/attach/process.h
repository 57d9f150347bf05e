/* The inventory and the diagnosis of a running process. */
#ifndef CLI_ATTACH_PROCESS_H
#define CLI_ATTACH_PROCESS_H

#include "abi/syscalls.h"
#include "cli/attach/remote.h"
#include "cli/toolchain/diagnosis.h"
#include "cli/toolchain/inventory.h"

typedef ARRAY(struct binary *) binary_array;

/* Appends the items of every module, as they are now, and puts their files in @binaries. */
void process_inventory(inventory *items, binary_array *binaries, const struct remote *remote);
void binaries_close(binary_array *binaries);

void diagnose_process(struct diagnosis *diagnosis, const struct remote *remote);

/*
 * The quick part of that: why it cannot be recorded and, on a second line, any fix. Allocated; NULL
 * if it can be. @syscalls are the uses to try on its seccomp filter, or 0 to take any risk.
 */
char *process_refusal(const struct remote *remote, bool is_bare, unsigned syscalls);

/* Whether any of its modules has a site or a tracepoint. If none has, it is bare. */
bool process_has_sites(const struct remote *remote);

#endif
