/*
 * The trial link that finds a module's branches.
 *
 * Only the linker knows them all, after LTO and garbage collection, and it tells through
 * --emit-relocs. That option would change the user's file, so it goes into a link of its own, whose
 * result the real one overwrites. The code is laid out alike in both.
 */
#ifndef CLI_TOOLCHAIN_PROBE_H
#define CLI_TOOLCHAIN_PROBE_H

#include "cli/toolchain/branches.h"
#include "cli/toolchain/compiler.h"

/* Whether every input can be read twice. Makes that so for standard input. */
bool probe_prepare(const struct compiler *compiler);

/* Makes standard input ready for the next run. */
void probe_rewind(const struct compiler *compiler);

/*
 * Runs @command, the real link, in its trial form and fills @table. It prints nothing and leaves
 * no output. Returns false if it failed.
 */
bool probe_link(const struct compiler *compiler, const string_array *command,
                struct branch_table *table);

#endif
