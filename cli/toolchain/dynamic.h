/* Taking things out of a linked file's dynamic tables. Nothing in the file moves. */
#ifndef CLI_TOOLCHAIN_DYNAMIC_H
#define CLI_TOOLCHAIN_DYNAMIC_H

#include "cli/symbols/image.h"

/* Removes the relocations that apply to @section. Returns false, changing nothing, if it cannot. */
bool dynamic_drop_relocations(struct image *image, const Elf64_Shdr *section);

/* Whether the file needs a library whose name starts with @prefix. */
bool dynamic_needs(const struct image *image, const char *prefix);

/* Removes @folder if it ends the run path. */
void dynamic_drop_run_path(struct image *image, const char *folder);

#endif
