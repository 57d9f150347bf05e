/* A file in memory, which others may overwrite or cut short meanwhile, as `cp` does. */
#ifndef CLI_SYMBOLS_CONTENTS_H
#define CLI_SYMBOLS_CONTENTS_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Returns @size writable bytes of @fd, or NULL with errno set. Changes reach the file only if
 * @shared. Otherwise a small file is copied; what is cut from a larger one reads as zeros, with a
 * warning.
 */
void *contents_map(int fd, size_t size, bool shared);
void contents_unmap(void *data, size_t size);

#endif
