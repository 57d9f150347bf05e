/*
 * Installing the moved entry of a function on x86-64: see abi/entry.h.
 *
 * Cells fill the first half of each 4 KB. In the second half each has a word, with its state in the
 * top byte and its origin below, which is where space.S sends an unwinder.
 *
 * A long jump goes through a pointer. So only data lies near the module, where nothing has unwind
 * information.
 */
#ifndef ARCH_MOVED_H
#define ARCH_MOVED_H

#include "abi/entry.h"

#define ARCH_MOVES_FAR 1
#define ARCH_LONG_JUMP_SIZE 6
#define ARCH_FAR_STUB_SIZE 24

#ifndef __ASSEMBLER__
#include "arch_import.h"
#include "site/site.h"

#define ARCH_MOVED_STUB_SIZE ARCH_STUB_SIZE

/* As arch_site_stub(), for an entry with these ENTRY_* flags. */
static inline void arch_moved_stub(uint8_t *code, uintptr_t address, struct site *site,
                                   unsigned flags)
{
	(void)flags;
	arch_site_stub(code, address, site);
}

/* The same for a stub that may lie anywhere. */
static inline void arch_far_stub(uint8_t *code, struct site *site)
{
	struct __attribute__((packed, may_alias)) far_stub {
		uint8_t save_and_load[7]; /* mov %r11, SAVED_R11(%rsp); movabs $site, %r11 */
		struct site *site;
		uint8_t jump[3]; /* jmp *SITE_OPS(%r11) */
	};

	*(struct far_stub *)code =
		(struct far_stub){ { 0x4c, 0x89, 0x5c, 0x24, (uint8_t)SAVED_R11, 0x49, 0xbb },
		                   site,
		                   { 0x41, 0xff, 0x23 } };
}

/* Encodes a jump at @address to where @pointer leads. False if that is out of reach. */
static inline bool arch_long_jump(uint8_t *code, uintptr_t address, const void *pointer)
{
	code[0] = X86_INDIRECT;
	code[1] = X86_JUMP_BY_RIP;
	x86_aim_branch(code, address, (uintptr_t)pointer);
	return arch_in_reach((const void *)(address + 1), pointer);
}

/* Carries out a fixup in @code, which will lie at @address. False if @target is out of reach. */
static inline bool arch_moved_aim(uint8_t *code, uintptr_t address, uintptr_t target)
{
	typedef uintptr_t __attribute__((aligned(1), may_alias)) immediate;

	(void)address;
	*(immediate *)code = target;
	return true;
}

/* A short jump that goes back by @distance. */
static inline void arch_moved_hop(uint8_t *code, size_t distance)
{
	code[0] = X86_SHORT_JUMP;
	code[1] = (uint8_t)(-distance - SITE_HOP_SIZE);
}
#endif

#endif
