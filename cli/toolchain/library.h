/*
 * Whether a link needs liblatent, and the flags that add it.
 *
 * --as-needed is not enough to keep it out of the other links: mold takes a weak reference for a
 * need, and lld checks even an unused library against the C library, which may be an older one.
 */
#ifndef CLI_TOOLCHAIN_LIBRARY_H
#define CLI_TOOLCHAIN_LIBRARY_H

#include "cli/toolchain/compiler.h"

/* A quick look at the files on the command line. It misses archives, bitcode and indirect uses. */
bool library_seems_used(const struct compiler *compiler);
/* Whether the file that has been linked without it refers to it. */
bool library_is_used(const struct compiler *compiler);

/* Returns the folder that was added to the run path, or NULL. */
const char *library_add(const struct compiler *compiler, bool forced, string_array *flags);

#endif
