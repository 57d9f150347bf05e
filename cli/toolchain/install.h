/*
 * Finds latent's own files from the path of the running command, in the build tree or in an
 * installed tree that may have been moved. Each returns an allocated path or, unless it exits,
 * NULL.
 */
#ifndef CLI_TOOLCHAIN_INSTALL_H
#define CLI_TOOLCHAIN_INSTALL_H

#include "cli/toolchain/target.h"

/* The folder that holds latent/latent.h. */
char *install_include_dir(void);
/* The folder that holds the stand-in for `as`. */
char *install_tool_dir(void);
/* The library @file, such as "liblatent.so", built for @target. */
char *install_library(const struct target *target, const char *file);
/* The shared library for this machine. Exits with a message if it is missing. */
char *install_runtime(void);
/* The same with the stand-ins for libc that follow a launched program. */
char *install_preload(void);

/* The runtime as one file with its large space, for `record -p` to load. */
char *install_attached(void);

#endif
