/* Reading the files that a compiler's command line names. */
#ifndef CLI_TOOLCHAIN_FILE_H
#define CLI_TOOLCHAIN_FILE_H

#include "cli/symbols/image.h"

/* Everything left in @fd, allocated and followed by a NUL. Returns NULL with errno set. */
char *read_all(int fd, size_t *size);

/* These leave alone a pipe, which can be read only once, and a device. */
char *read_regular_file(const char *path);
bool open_regular_image(struct image *image, const char *path);

#endif
