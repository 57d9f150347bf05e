/* The object that `latent cc` adds to every link: a constructor, notes, and room for tables. */
#ifndef CLI_TOOLCHAIN_SUPPORT_H
#define CLI_TOOLCHAIN_SUPPORT_H

#include "cli/toolchain/compiler.h"
#include "cli/toolchain/finish.h"

/* Makes a place for it that is removed at exit, and returns the path that it will have. */
const char *support_prepare(void);

/* Writes and assembles it, anew each time. Returns the compiler's exit status. */
int support_build(const struct compiler *compiler, const struct reserve *reserve,
                  const struct branch_table *table);

#endif
