/*
 * Installing the moved entry of a function on aarch64. x86_64/arch_moved.h describes the names. No
 * entry has cells, a long jump or a hop here.
 */
#ifndef ARCH_MOVED_H
#define ARCH_MOVED_H

#include "abi/entry.h"
#include "arch_prologue.h"

#define ARCH_MOVES_FAR 0
#define ARCH_LONG_JUMP_SIZE ARCH_SITE_SIZE
#define ARCH_FAR_STUB_SIZE 0
#define ARCH_MOVED_STUB_SIZE 24

#define A64_AUTIBSP 0xd50323ffU
#define A64_ADRP_REACH (1L << 32)

static inline void arch_moved_stub(uint8_t *code, uintptr_t address, struct site *site,
                                   unsigned flags)
{
	a64_write(code, flags & ENTRY_SIGNED_A   ? A64_AUTIASP
	                : flags & ENTRY_SIGNED_B ? A64_AUTIBSP
	                                         : A64_NOP);
	import_enter_site((a64_insn *)code + 1, address + 4, site);
}

static inline bool arch_moved_aim(uint8_t *code, uintptr_t address, uintptr_t target)
{
	if (!prologue_is_adrp(a64_read(code)))
		return arch_make_jump(code, (const void *)address, (const void *)target);
	a64_write(code, a64_adrp(a64_read(code) & 31, address, target));
	return target - address + A64_ADRP_REACH / 2 < A64_ADRP_REACH;
}

static inline void arch_moved_hop(uint8_t *code, size_t distance)
{
	code[0] = code[1] = (uint8_t)distance;
}

#define arch_far_stub(code, site) ((void)(code), (void)(site))
#define arch_long_jump(code, address, pointer) \
	((void)(code), (void)(address), (void)(pointer), false)

#endif
