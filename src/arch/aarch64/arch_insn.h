/* What in an instruction is relative. x86_64/arch_insn.h describes the names that both have. */
#ifndef ARCH_INSN_H
#define ARCH_INSN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline bool arch_is_one_insn(const uint8_t *code, size_t size)
{
	(void)code;
	return size == sizeof(uint32_t);
}

bool arch_has_breakpoint(const uint8_t *code, size_t size);
bool arch_relocate(uint8_t *code, size_t size, const void *from, const void *to);

enum a64_reference {
	A64_NOT_RELATIVE,
	A64_JUMPS, /* b, b.cond, cbz, cbnz, tbz, tbnz */
	A64_CALLS,
	A64_LOADS,
	A64_ADDRESS,
	A64_PAGE, /* adrp */
};

/* How @insn at @address refers to another place; if it does, sets *@target. */
enum a64_reference a64_decode(uint32_t insn, uintptr_t address, uintptr_t *target);

#endif
