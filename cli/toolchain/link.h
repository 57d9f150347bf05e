/* The link step of `latent cc`. */
#ifndef CLI_TOOLCHAIN_LINK_H
#define CLI_TOOLCHAIN_LINK_H

#include "cli/toolchain/compiler.h"

struct link_options {
	bool link_runtime;
	bool promote;
};

/* Links an executable or a shared library. Returns the compiler's exit status. */
int link_module(const struct compiler *compiler, const struct link_options *options);

#endif
