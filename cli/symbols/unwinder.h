/* The unwinder that a file has linked in. */
#ifndef CLI_SYMBOLS_UNWINDER_H
#define CLI_SYMBOLS_UNWINDER_H

#include "cli/symbols/image.h"

/*
 * Whether it is LLVM's, and the runtime could not find its functions. A throw through a timed call
 * would then abort the program: see src/edge/personality.c.
 */
bool hides_unwinder(const struct image *image);

#endif
