/*
 * Diverting a call through the PLT on aarch64. x86_64/arch_import.h describes the names.
 *
 * No instruction of a PLT entry may be changed under running threads, so each b or bl that leads to
 * one is changed instead.
 *
 *	 0	mov	x17, x30
 *	 4	adrp	x16, site
 *	 8	add	x16, x16, :lo12:site
 *	12	ldar	x30, [x16]
 *	16	blr	x30
 *	20	the site's body: the four instructions of a PLT entry
 */
#ifndef ARCH_IMPORT_H
#define ARCH_IMPORT_H

#include "arch_site.h"
#include "arch_text.h"

#define ARCH_IMPORT_BRANCH_SIZE 4
#define ARCH_IMPORT_STUB_SIZE 36
#define ARCH_IMPORT_BODY 20

#define IMPORT_DISTANCE 0x03ffffffU /* of a b or bl */
#define IMPORT_LDAR_X30 0xc8dffe1eU
#define IMPORT_BLR_X30 0xd63f03c0U
#define IMPORT_BR_X17 0xd61f0220U
#define IMPORT_BTI_C 0xd503245fU

typedef uint32_t import_word __attribute__((aligned(1), may_alias));

static inline uint32_t import_adrp_x16(uintptr_t address, uintptr_t to)
{
	uint32_t pages = (uint32_t)((to >> 12) - (address >> 12));

	return 0x90000010U | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5;
}

static inline uint32_t import_add_x16(uintptr_t to)
{
	return 0x91000210U | (uint32_t)(to & 0xfff) << 10;
}

static inline uint32_t import_ldr_x17(uintptr_t from)
{
	return 0xf9400211U | (uint32_t)(from & 0xfff) / 8 << 10;
}

static inline bool arch_import_uses(const uint8_t *branch, uintptr_t slot)
{
	const import_word *entry;

	if (!arch_is_call(branch) && !arch_is_jump(branch))
		return false;
	entry = arch_branch_target(branch, branch);
	entry += *entry == IMPORT_BTI_C;
	return entry[0] == import_adrp_x16((uintptr_t)entry, slot) &&
	       entry[1] == import_ldr_x17(slot) && entry[2] == import_add_x16(slot) &&
	       entry[3] == IMPORT_BR_X17;
}

static inline bool arch_import_divert(uint8_t *code, const uint8_t *branch, const uint8_t *stub)
{
	uint32_t distance = (uint32_t)(((uintptr_t)stub - (uintptr_t)branch) / 4);

	*(import_word *)code =
		(*(import_word *)code & ~IMPORT_DISTANCE) | (distance & IMPORT_DISTANCE);
	return arch_in_reach(branch, stub);
}

static inline void arch_import_stub(uint8_t *code, uintptr_t address, const struct site *site,
                                    uintptr_t slot)
{
	import_word *words = (import_word *)code;

	*words++ = A64_KEEP_LINK;
	*words++ = import_adrp_x16(address + 4, (uintptr_t)site);
	*words++ = import_add_x16((uintptr_t)site);
	*words++ = IMPORT_LDAR_X30;
	*words++ = IMPORT_BLR_X30;
	*words++ = import_adrp_x16(address + ARCH_IMPORT_BODY, slot);
	*words++ = import_ldr_x17(slot);
	*words++ = import_add_x16(slot);
	*words = IMPORT_BR_X17;
}

#endif
