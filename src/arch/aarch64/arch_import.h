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
 *
 * Code that was built with -fno-plt has a br or blr instead, and the command only guesses at what
 * its register holds. It becomes a b or bl to a check, which leaves other targets undisturbed.
 *
 *	36	str	spare, [sp, #-16]!
 *	40	adrp	spare, slot
 *	44	ldr	spare, [spare, :lo12:slot]
 *	48	eor	spare, spare, register
 *	52	cbz	spare, 64
 *	56	ldr	spare, [sp], #16
 *	60	br	register
 *	64	ldr	spare, [sp], #16
 *	68	b	0
 */
#ifndef ARCH_IMPORT_H
#define ARCH_IMPORT_H

#include "arch_site.h"
#include "arch_text.h"

#define ARCH_IMPORT_BRANCH_SIZE 4
#define ARCH_IMPORT_STUB_SIZE 72
#define ARCH_IMPORT_BODY 20

#define IMPORT_CHECK 36

#define A64_BR 0xd61f0000U
#define A64_BR_LINKS 0x00200000U /* which makes it a blr */
#define A64_BR_REGISTER 0x000003e0U
#define A64_PUSH 0xf81f0fe0U
#define A64_POP 0xf84107e0U
#define A64_EOR 0xca000000U
#define A64_CBZ 0xb4000000U

static inline uint32_t import_add_x16(uintptr_t target)
{
	return 0x91000210U | (uint32_t)(target & 0xfff) << 10;
}

static inline uint32_t import_ldr(uint32_t to, uint32_t page, uintptr_t slot)
{
	return 0xf9400000U | (uint32_t)(slot & 0xfff) / 8 << 10 | page << 5 | to;
}

static inline uint32_t import_br(uint32_t through)
{
	return A64_BR | through << 5;
}

/* x30 will not do, since a bl overwrites it. */
static inline bool import_is_by_register(uint32_t insn)
{
	return (insn & ~(A64_BR_LINKS | A64_BR_REGISTER)) == A64_BR &&
	       (insn & A64_BR_REGISTER) >> 5 < 30;
}

static inline void import_plt_entry(a64_insn *words, uintptr_t address, uintptr_t slot)
{
	*words++ = a64_adrp(16, address, slot);
	*words++ = import_ldr(17, 16, slot);
	*words++ = import_add_x16(slot);
	*words = import_br(17);
}

static inline void import_check(a64_insn *words, uintptr_t address, uintptr_t slot,
                                uint32_t through)
{
	uint32_t spare = through == 16 ? 17 : 16;

	*words++ = A64_PUSH | spare;
	*words++ = a64_adrp(spare, address + 4, slot);
	*words++ = import_ldr(spare, spare, slot);
	*words++ = A64_EOR | through << 16 | spare << 5 | spare;
	*words++ = A64_CBZ | 3 << 5 | spare;
	*words++ = A64_POP | spare;
	*words++ = import_br(through);
	*words++ = A64_POP | spare;
	*words = A64_B | (-(ARCH_IMPORT_STUB_SIZE / 4U - 1) & A64_BRANCH_OFFSET);
}

static inline bool arch_import_uses(const uint8_t *branch, uintptr_t slot)
{
	const a64_insn *entry;
	a64_insn wanted[4];

	if (!arch_is_call(branch) && !arch_is_jump(branch))
		return import_is_by_register(a64_read(branch));
	entry = arch_branch_target(branch, branch);
	entry += *entry == A64_BTI_C;
	import_plt_entry(wanted, (uintptr_t)entry, slot);
	return entry[0] == wanted[0] && entry[1] == wanted[1] && entry[2] == wanted[2] &&
	       entry[3] == wanted[3];
}

static inline bool arch_import_divert(uint8_t *code, const uint8_t *branch, const uint8_t *stub)
{
	uint32_t insn = a64_read(code);

	if (!import_is_by_register(insn))
		return a64_make_branch(code, insn & ~A64_BRANCH_OFFSET, branch, stub);
	return a64_make_branch(code, insn & A64_BR_LINKS ? A64_BL : A64_B, branch,
	                       stub + IMPORT_CHECK);
}

static inline void import_enter_site(a64_insn *words, uintptr_t address, const struct site *site)
{
	*words++ = A64_KEEP_LINK;
	*words++ = a64_adrp(16, address + 4, (uintptr_t)site);
	*words++ = import_add_x16((uintptr_t)site);
	*words++ = A64_LOAD_OPS;
	*words = import_br(30) | A64_BR_LINKS;
}

static inline void arch_import_stub(uint8_t *code, uintptr_t address, const struct site *site,
                                    uintptr_t slot, const uint8_t *branch)
{
	import_enter_site((a64_insn *)code, address, site);
	import_plt_entry((a64_insn *)(code + ARCH_IMPORT_BODY), address + ARCH_IMPORT_BODY, slot);
	if (import_is_by_register(a64_read(branch)))
		import_check((a64_insn *)(code + IMPORT_CHECK), address + IMPORT_CHECK, slot,
		             (a64_read(branch) & A64_BR_REGISTER) >> 5);
}

#endif
