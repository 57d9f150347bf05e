/* Finds the instructions that read the word of the stack which holds the return address. */
#ifndef COMMON_ARCH_X86_64_RETURN_SLOT_H
#define COMMON_ARCH_X86_64_RETURN_SLOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Throughout @code, that word lies @offset above rsp or else above rbp. */
bool return_slot_is_read(const uint8_t *code, size_t size, bool on_rsp, int32_t offset);

/*
 * Without unwind information, by counting pushes and pops. The function runs from @start to @end
 * in @text. What it jumps to there, such as its cold part, is read too.
 */
bool return_slot_is_read_by(const uint8_t *text, size_t text_size, size_t start, size_t end);

#endif
