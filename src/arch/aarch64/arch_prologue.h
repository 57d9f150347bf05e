/*
 * A site at the start of a function that has none. x86_64/arch_prologue.h describes the names.
 *
 * It is the first instruction after the landing pad. If that pad signs the return address, the stub
 * takes the signature off first:
 *
 *	autiasp or nop
 *	a site's stub, as for an import
 *	paciasp or nop	the site's body
 *	the instruction
 *	b		to what follows it
 */
#ifndef ARCH_PROLOGUE_H
#define ARCH_PROLOGUE_H

#include "arch_import.h"
#include "site/site.h"

#define ARCH_PROLOGUE_STUB_SIZE 36

#define A64_PACIASP 0xd503233fU
#define A64_AUTIASP 0xd50323bfU

static inline bool prologue_is_adrp(uint32_t insn)
{
	return (insn & 0x9f000000U) == 0x90000000U;
}

static inline uintptr_t arch_prologue_site(uintptr_t entry)
{
	uint32_t first = a64_read((const void *)entry);
	uintptr_t site = entry + (first == A64_BTI_C || first == A64_PACIASP ? 4 : 0);
	uint32_t insn = a64_read((const void *)site);

	/* adrp; stp with pre-index on sp; sub sp, sp, #n */
	return prologue_is_adrp(insn) || (insn & 0xffc003e0U) == 0xa98003e0U ||
	                       (insn & 0xff8003ffU) == 0xd10003ffU
	               ? site
	               : 0;
}

static inline uint32_t prologue_move(uint32_t insn, uintptr_t from, uintptr_t to)
{
	int32_t pages = (int32_t)((insn >> 5 << 2 | (insn >> 29 & 3)) << 11) >> 11;

	return prologue_is_adrp(insn)
	               ? a64_adrp(insn & 31, to, from + (uintptr_t)((intptr_t)pages * 4096))
	               : insn;
}

static inline void arch_prologue_stub(uint8_t *code, uintptr_t address, struct site *site)
{
	bool signs = a64_read((const uint8_t *)site->body) == A64_PACIASP;
	uintptr_t moved = site_address(site);
	a64_insn *words = (a64_insn *)code;

	words[0] = signs ? A64_AUTIASP : A64_NOP;
	import_enter_site(words + 1, address + 4, site);
	words[6] = signs ? A64_PACIASP : A64_NOP;
	words[7] = prologue_move(a64_read(site->original), moved, address + 28);
	arch_make_jump(code + 32, (const void *)(address + 32), (const void *)(moved + 4));
	site_move_body(site, address + 24);
}

#endif
