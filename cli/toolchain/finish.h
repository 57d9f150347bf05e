/* What `latent cc` does to a file once it is linked. */
#ifndef CLI_TOOLCHAIN_FINISH_H
#define CLI_TOOLCHAIN_FINISH_H

#include "cli/toolchain/reserve.h"
#include "cli/toolchain/target.h"

/*
 * Gathers every site of the file at @path into the table that its note names, and writes out
 * @branches. @run_path, which may be NULL, is taken out of the file's run path unless the file
 * needs liblatent.
 *
 * Returns false, having raised @reserve, if the file must be linked again with more space.
 */
bool finish_module(const char *path, const struct target *target, const char *run_path,
                   const struct branch_table *branches, struct reserve *reserve);

#endif
