/*
 * Installing the moved entry of a function on x86-64: see abi/entry.h.
 *
 * Far parts fill the first half of each 4 KB. For each 8 bytes of it, the second half has the
 * address that they stand for, which is where space.S sends an unwinder. An exit stands for its
 * target, and jumps through that same word.
 */
#ifndef ARCH_MOVED_H
#define ARCH_MOVED_H

#define ARCH_FAR_HALF 2048

#ifndef __ASSEMBLER__
#include "arch_site.h"
#include "arch_text.h"
#include "site/site.h"

#define ARCH_MOVED_STUB_SIZE ARCH_STUB_SIZE

/* As arch_site_stub(), for an entry with these ENTRY_* flags. */
static inline void arch_moved_stub(uint8_t *code, uintptr_t address, struct site *site,
                                   unsigned flags)
{
	(void)flags;
	arch_site_stub(code, address, site);
}

/* Carries out a fixup in @code, which will lie at @address. False if @target is out of reach. */
static inline bool arch_moved_aim(uint8_t *code, uintptr_t address, uintptr_t target)
{
	intptr_t distance = (intptr_t)(target - address - sizeof(x86_displacement));

	*(x86_displacement *)code = (int32_t)distance;
	return distance == (int32_t)distance;
}

/* A short jump that goes back by @distance. */
static inline void arch_moved_hop(uint8_t *code, size_t distance)
{
	code[0] = X86_SHORT_JUMP;
	code[1] = (uint8_t)(-distance - SITE_HOP_SIZE);
}

/* jmp *word(%rip) */
static inline void arch_moved_exit(uint8_t *code)
{
	const int32_t size = 6;

	code[0] = 0xff;
	code[1] = 0x25;
	*(x86_displacement *)(code + 2) = ARCH_FAR_HALF - size;
	code[size] = code[size + 1] = X86_INT3;
}
#endif

#endif
