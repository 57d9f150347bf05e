/*
 * The object that `latent cc` adds to every link: a constructor, notes, and room for tables.
 *
 * Build systems remember what a link read, so it stays in the user's cache, under a name that its
 * contents decide.
 */
#ifndef CLI_TOOLCHAIN_SUPPORT_H
#define CLI_TOOLCHAIN_SUPPORT_H

#include "cli/toolchain/compiler.h"
#include "cli/toolchain/reserve.h"

/* Its path, allocated. It is assembled if need be, and latent ends if that fails. */
char *support_object(const struct compiler *compiler, const struct reserve *reserve,
                     const struct branch_table *table);

#endif
