/* Finds the instructions that read the word of the stack which holds the return address. */
#ifndef CLI_SYMBOLS_ARCH_X86_64_RETURN_SLOT_H
#define CLI_SYMBOLS_ARCH_X86_64_RETURN_SLOT_H

#include "cli/symbols/scanner.h"

/* Throughout @code, that word lies @offset above rsp or else above rbp. */
bool return_slot_is_read(const struct code *code, bool on_rsp, int32_t offset);
/* For a function without unwind information, whose pushes and pops have to be counted. */
bool return_slot_is_read_in_bare_code(const struct image *image, const struct code *code);

#endif
