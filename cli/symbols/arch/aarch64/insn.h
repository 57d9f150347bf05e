/* Recognising aarch64 instructions in a file. */
#ifndef CLI_SYMBOLS_ARCH_AARCH64_INSN_H
#define CLI_SYMBOLS_ARCH_AARCH64_INSN_H

#include <string.h>

#include "cli/symbols/scanner.h"

#define INSN_SIZE 4

#define IS_ADRP(word) (((word)&0x9f000000U) == 0x90000000U)
#define IS_B(word) (((word)&0xfc000000U) == 0x14000000U)
#define IS_BL(word) (((word)&0xfc000000U) == 0x94000000U)
#define IS_BLR(word) (((word)&0xfffffc1fU) == 0xd63f0000U)
#define IS_BR(word) (((word)&0xfffffc1fU) == 0xd61f0000U)
#define IS_CCMP(word) (((word)&0x1fe00000U) == 0x1a400000U)
#define IS_CSEL(word) (((word)&0xffe00c00U) == 0x9a800000U)
#define IS_FMOV_FROM_VECTOR(word) (((word)&0xfffffc00U) == 0x9e660000U)
#define IS_FMOV_TO_VECTOR(word) (((word)&0xfffffc00U) == 0x9e670000U)
#define IS_LDP(word) (((word)&0xffc00000U) == 0xa9400000U)
#define IS_LDUR(word) (((word)&0xffe00c00U) == 0xf8400000U)
#define IS_LDR(word) (((word)&0xffc00000U) == 0xf9400000U)
#define IS_MOV(word) (((word)&0xffe0ffe0U) == 0xaa0003e0U)
#define IS_RET(word) (((word)&0xfffff000U) == 0xd65f0000U) /* with or without authentication */

#define LOADS 0x00400000U /* without it, a load is a store */

/* The register fields. */
#define RD(word) ((word)&31)
#define RN(word) ((word) >> 5 & 31)
#define RT2(word) ((word) >> 10 & 31)
#define RM(word) ((word) >> 16 & 31)
#define LINK_REGISTER 30
#define ZERO_REGISTER 31

/* 0, which is no instruction, past the end. */
static inline uint32_t word_at(const struct code *code, size_t at)
{
	uint32_t word = 0;

	if (at + sizeof word <= code->size)
		memcpy(&word, code->bytes + at, sizeof word);
	return word;
}

static inline uint64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
	uint64_t sign = 1ULL << (width - 1);

	return (((word >> low) & (2 * sign - 1)) ^ sign) - sign;
}

/* The distance of a b, b.cond, cbz or tbz in instructions, or 0. */
static inline uint64_t branch_distance(uint32_t word)
{
	if (IS_B(word))
		return signed_field(word, 0, 26);
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		return signed_field(word, 5, 19);
	return (word & 0x7e000000) == 0x36000000 ? signed_field(word, 5, 14) : 0;
}

/* What the adrp at @at gives. */
static inline uint64_t adrp_page(const struct code *code, size_t at)
{
	uint32_t word = word_at(code, at);
	uint64_t pages = signed_field(word, 5, 19) << 2 | (word >> 29 & 3);

	return ((code->address + at) & ~0xfffULL) + (pages << 12);
}

static inline uint64_t ldr_offset(uint32_t word)
{
	return (uint64_t)(word >> 10 & 0xfff) * 8;
}

/* The scanner's register_branches(). */
void a64_register_branches(const struct code *code, const import_array *slots, import_array *found);

#endif
