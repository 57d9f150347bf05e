/*
 * Encoding and recognising the aarch64 instructions that latent patches. x86_64/arch_text.h
 * describes each name.
 *
 * Every change is one aligned store. The architecture lets a core run an instruction while another
 * replaces it if both are among B, BL, NOP, BRK, ISB and SVC.
 */
#ifndef ARCH_TEXT_H
#define ARCH_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARCH_CAN_PATCH 1
#define ARCH_INSN_MAX 4
#define ARCH_LARGEST_PAGE 65536
#define ARCH_INSN_ALIGN 4
#define ARCH_BRANCH_SIZE 4
#define ARCH_BRANCH_REACH (1L << 27)
#define ARCH_DATA_IS_NEAR 0

#define ARCH_GUARD_SKIP "\x1f\x20\x03\xd5" /* nop */
#define ARCH_GUARD_HOLD "\x00\x00\x00\x14" /* b . */
#define ARCH_GUARD_TRAP "\x00\x00\x20\xd4" /* brk #0 */

#define A64_LINK_REGISTER 30
#define A64_NOP 0xd503201fU
#define A64_BTI_C 0xd503245fU
#define A64_B 0x14000000U
#define A64_BL 0x94000000U
#define A64_BRANCH_OFFSET 0x03ffffffU
#define A64_ISB 0xd5033fdfU
#define A64_SVC 0xd4000001U
#define A64_BRK 0xd4200000U
#define A64_BRK_COMMENT 0x001fffe0U

typedef uint32_t a64_insn __attribute__((aligned(1), may_alias));

static inline uint32_t a64_read(const void *code)
{
	return *(const a64_insn *)code;
}

static inline void a64_write(void *out, uint32_t insn)
{
	*(a64_insn *)out = insn;
}

/* An adrp at @address that puts the page of @target into the register @to. */
static inline uint32_t a64_adrp(uint32_t to, uintptr_t address, uintptr_t target)
{
	uint32_t pages = (uint32_t)((target >> 12) - (address >> 12));

	return 0x90000000U | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5 | to;
}

static inline bool arch_in_reach(const void *from, const void *to)
{
	return (uintptr_t)to - (uintptr_t)from + ARCH_BRANCH_REACH < 2 * ARCH_BRANCH_REACH;
}

static inline bool a64_make_branch(uint8_t *out, uint32_t opcode, const void *from, const void *to)
{
	uintptr_t distance = (uintptr_t)to - (uintptr_t)from;

	a64_write(out, opcode | ((uint32_t)(distance >> 2) & A64_BRANCH_OFFSET));
	return arch_in_reach(from, to) && distance % 4 == 0;
}

static inline bool arch_make_jump(uint8_t *out, const void *from, const void *to)
{
	return a64_make_branch(out, A64_B, from, to);
}

static inline bool arch_make_call(uint8_t *out, const void *from, const void *to)
{
	return a64_make_branch(out, A64_BL, from, to);
}

static inline bool arch_is_jump(const uint8_t *code)
{
	return (a64_read(code) & ~A64_BRANCH_OFFSET) == A64_B;
}

static inline bool arch_is_call(const uint8_t *code)
{
	return (a64_read(code) & ~A64_BRANCH_OFFSET) == A64_BL;
}

static inline void *arch_branch_target(const uint8_t *code, const void *from)
{
	intptr_t distance = (int32_t)(a64_read(code) << 6) >> 4;

	return (void *)((uintptr_t)from + (uintptr_t)distance);
}

static inline bool arch_is_nop(const uint8_t *code)
{
	return a64_read(code) == A64_NOP;
}

static inline bool arch_is_breakpoint(const uint8_t *code)
{
	return (a64_read(code) & ~A64_BRK_COMMENT) == A64_BRK;
}

static inline bool a64_may_race(const uint8_t *code)
{
	return arch_is_nop(code) || arch_is_jump(code) || arch_is_call(code) ||
	       arch_is_breakpoint(code) || a64_read(code) == A64_ISB ||
	       (a64_read(code) & ~A64_BRK_COMMENT) == A64_SVC;
}

static inline bool arch_can_store(const uint8_t *old, const uint8_t *new)
{
	return a64_may_race(old) && a64_may_race(new);
}

static inline bool arch_can_skip(const uint8_t *old, const uint8_t *new, size_t length)
{
	(void)old, (void)new, (void)length;
	return false;
}

/* Cleans the data cache and invalidates every core's instruction cache, as far as CTR_EL0 asks. */
static inline void arch_flush_code(const void *start, size_t length)
{
	__builtin___clear_cache((char *)start, (char *)start + length);
}

static inline size_t arch_redirect_branch(uint8_t *out, const uint8_t *code, const void *from,
                                          const void *to)
{
	if (!(arch_is_jump(code) || arch_is_call(code)) || arch_branch_target(code, code) != from)
		return 0;
	return a64_make_branch(out, a64_read(code) & ~A64_BRANCH_OFFSET, code, to) ? 4 : 0;
}

static inline void arch_fill_nops(uint8_t *out, size_t length)
{
	for (size_t at = 0; at + 4 <= length; at += 4)
		a64_write(out + at, A64_NOP);
}

static inline void arch_make_nop(uint8_t *out, size_t length)
{
	arch_fill_nops(out, length);
}

/* TLB invalidation is broadcast by the hardware. */
static inline bool arch_unmap_interrupts(void)
{
	return false;
}

/* PROT_BTI, if the loader has guarded the code at @address. */
int arch_code_protection(const void *address);

#endif
