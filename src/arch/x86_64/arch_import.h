/*
 * Diverting a call or jump through the GOT on x86-64. Only its displacement changes: it then goes
 * through the last word of its stub.
 *
 *	 0	a site's stub
 *	16	jmp	*slot(%rip)	the site's body
 *	24	.quad	0b
 */
#ifndef ARCH_IMPORT_H
#define ARCH_IMPORT_H

#include "arch_site.h"
#include "arch_text.h"

#define ARCH_IMPORT_BRANCH_SIZE 6
#define ARCH_IMPORT_STUB_SIZE 32
#define ARCH_IMPORT_BODY 16

#define X86_INDIRECT 0xff
#define X86_CALL_BY_RIP 0x15
#define X86_JUMP_BY_RIP 0x25
#define X86_IMPORT_POINTER 24

static inline void x86_aim_branch(uint8_t *code, uintptr_t address, uintptr_t slot)
{
	*(x86_displacement *)(code + 2) = (int32_t)(slot - address - ARCH_IMPORT_BRANCH_SIZE);
}

/* Whether the instruction at @branch goes to what @slot holds. */
static inline bool arch_import_uses(const uint8_t *branch, uintptr_t slot)
{
	return branch[0] == X86_INDIRECT &&
	       (branch[1] == X86_CALL_BY_RIP || branch[1] == X86_JUMP_BY_RIP) &&
	       *(const x86_displacement *)(branch + 2) ==
	               (intptr_t)(slot - (uintptr_t)branch - ARCH_IMPORT_BRANCH_SIZE);
}

/* Changes @code, a copy of the instruction at @branch, to go to @stub. False if out of reach. */
static inline bool arch_import_divert(uint8_t *code, const uint8_t *branch, const uint8_t *stub)
{
	x86_aim_branch(code, (uintptr_t)branch, (uintptr_t)stub + X86_IMPORT_POINTER);
	return arch_in_reach(branch + 1, stub + X86_IMPORT_POINTER);
}

/* Encodes, into @code, the stub at @address for the instruction in @branch. @site and @slot are
 * within reach. */
static inline void arch_import_stub(uint8_t *code, uintptr_t address, struct site *site,
                                    uintptr_t slot, const uint8_t *branch)
{
	uint8_t *body = code + ARCH_IMPORT_BODY;

	(void)branch;
	arch_site_stub(code, address, site);
	body[0] = X86_INDIRECT;
	body[1] = X86_JUMP_BY_RIP;
	x86_aim_branch(body, address + ARCH_IMPORT_BODY, slot);
	body[ARCH_IMPORT_BRANCH_SIZE] = X86_INT3;
	*(uintptr_t *)(void *)(code + X86_IMPORT_POINTER) = address;
}

#endif
