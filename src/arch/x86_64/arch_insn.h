/* As much decoding as patching needs: where an instruction ends, and what in it is relative. */
#ifndef ARCH_INSN_H
#define ARCH_INSN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The length of the instruction at @code, or 0 if it is unknown or longer than @size. */
size_t arch_insn_length(const uint8_t *code, size_t size);

/* Whether a thread can only be at the start of these bytes: one instruction, and dead padding. */
bool arch_is_one_insn(const uint8_t *code, size_t size);

/* Whether any instruction in these bytes is a breakpoint. */
bool arch_has_breakpoint(const uint8_t *code, size_t size);

/*
 * @code is a copy of instructions that were assembled at @from. Adjusts what refers outside them,
 * for running at @to. False if something is unknown or would be out of reach.
 */
bool arch_relocate(uint8_t *code, size_t size, const void *from, const void *to);

#endif
