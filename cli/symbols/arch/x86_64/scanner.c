#include "cli/symbols/scanner.h"

#include <string.h>

#include "common/arch/x86_64/decode.h"
#include "common/arch/x86_64/return_slot.h"
#include "common/macros.h"

#define DWARF_RBP 6
#define DWARF_RSP 7

#define MOV_LOAD 0x8b
#define MOV_STORE 0x89
#define MODRM_REG 0x38
#define MODRM_RIP 0x05
#define REG_RAX 0
#define REG_RBX 3
#define REG_RSP 4
#define REG_RBP 5
#define REG_R11 11
#define NO_REGISTER 16
#define SITE_SIZE 5
#define BRANCH_REACH 32 /* instructions from a load to its branch */

static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
static const uint8_t site_nop[] = { 0x0f, 0x1f, 0x44, 0x00 }; /* and any displacement */

static bool is_lookalike(const struct code *code, size_t *decoded, size_t operands)
{
	struct insn insn;

	while (x86_decode(&insn, code->bytes + *decoded, code->size - *decoded)) {
		if (*decoded + insn.length >= operands)
			return *decoded + insn.operands != operands;
		*decoded += insn.length;
	}
	return false;
}

static bool starts_with(const struct code *code, size_t at, const uint8_t bytes[4])
{
	return at + 4 <= code->size && !memcmp(code->bytes + at, bytes, 4);
}

static bool pops_at_entry(const struct code *code)
{
	size_t at = starts_with(code, 0, endbr64) ? sizeof endbr64 : 0;

	if (starts_with(code, at, site_nop))
		at += SITE_SIZE;
	while (at < code->size && code->bytes[at] == 0x90)
		at++;
	if (at < code->size && code->bytes[at] == 0x41)
		at++;
	return at < code->size && (code->bytes[at] & 0xf8) == 0x58;
}

/* `mov ..., %rsp`, from anything but rbp. */
static bool sets_rsp(const uint8_t bytes[3])
{
	if ((bytes[0] & 0xf8) != 0x48)
		return false;
	if (bytes[1] == MOV_LOAD)
		return !(bytes[0] & 4) && (bytes[2] & MODRM_REG) == REG_RSP << 3;
	return bytes[1] == MOV_STORE && !(bytes[0] & 1) && (bytes[2] & 0xc7) == (0xc0 | REG_RSP) &&
	       (bytes[0] & 4 || (bytes[2] & MODRM_REG) != REG_RBP << 3);
}

static bool switches_stack(const struct code *code)
{
	for (size_t at = 0, decoded = 0; at + 3 <= code->size; at++)
		if (sets_rsp(code->bytes + at) && !is_lookalike(code, &decoded, at + 2))
			return true;
	return false;
}

static bool is_frameless(const struct frame_row *row)
{
	return row->base == DWARF_RSP && row->offset == 8;
}

static bool uses_return_address(const struct code *code, const struct frame_row *row, bool whole)
{
	/* Code that is written by hand has no unwind rules beyond those of the entry. */
	if (whole && is_frameless(row) && (pops_at_entry(code) || switches_stack(code)))
		return true;
	/* A function that realigns its stack keeps a copy of the address above its saved rbp. */
	if (row->base == CFA_BY_EXPRESSION)
		return return_slot_is_read(code->bytes, code->size, false, 8);
	if ((row->base != DWARF_RSP && row->base != DWARF_RBP) || row->offset < 8 ||
	    row->offset > INT32_MAX)
		return false;
	return return_slot_is_read(code->bytes, code->size, row->base == DWARF_RSP,
	                           (int32_t)row->offset - 8);
}

static bool bare_code_uses_return_address(const struct image *image, const struct code *code)
{
	size_t start = (size_t)(code->bytes - image->data);

	/* Within a segment, distances in the file are those in memory. */
	return return_slot_is_read_by(image->data, image->size, start, start + code->size);
}

/* The length of the jump at @bytes, or 0. */
static size_t jump_length(const uint8_t *bytes)
{
	if (bytes[0] == 0xeb || (bytes[0] & 0xf0) == 0x70)
		return 2;
	if (bytes[0] == 0xe9)
		return 5;
	if ((bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80) ||
	    (bytes[0] == 0xff && bytes[1] == 0x25))
		return 6;
	return 0;
}

static bool next_jump(const struct code *code, size_t *at, struct jump *jump)
{
	for (size_t i = *at; i + 2 <= code->size; i++) {
		const uint8_t *bytes = code->bytes + i;
		size_t length = jump_length(bytes);
		int32_t displacement = (int32_t)(bytes[1] ^ 0x80) - 0x80;
		uint64_t offset;

		if (!length || length > code->size - i)
			continue;
		if (length > 2)
			memcpy(&displacement, bytes + length - 4, sizeof displacement);
		offset = i + length + (uint64_t)displacement;
		if (offset < code->size)
			continue;
		*jump = (struct jump){ code->address + offset, bytes[0] == 0xff,
			               i + (bytes[0] == 0x0f ? 2 : 1) };
		*at = i + 1;
		return true;
	}
	return false;
}

/* An entry that is never bound lazily is one jump and two bytes of padding. */
static size_t plt_entry_size(const struct code *code)
{
	const uint8_t *bytes = code->bytes;

	if (code->size >= 8 && bytes[0] == 0xff && bytes[1] == 0x25 && bytes[6] != 0x68)
		return 8;
	return 16;
}

static enum site_shape site_shape(const struct code *code)
{
	if (code->size < SITE_SIZE)
		return SITE_UNKNOWN;
	if (starts_with(code, 0, site_nop))
		return SITE_READY;
	return memcmp(code->bytes, "\x90\x90\x90\x90\x90", SITE_SIZE) ? SITE_UNKNOWN
	                                                              : SITE_SPLIT_NOPS;
}

/* call *slot(%rip) and jmp *slot(%rip) */
static bool next_slot_branch(const struct image *image, const struct code *code, size_t *at,
                             struct slot_branch *branch)
{
	const size_t size = 6;
	int32_t distance;

	(void)image;
	for (; *at + size <= code->size; ++*at) {
		const uint8_t *bytes = code->bytes + *at;

		if (bytes[0] != 0xff || (bytes[1] != 0x15 && bytes[1] != 0x25))
			continue;
		memcpy(&distance, bytes + 2, sizeof distance);
		*branch = (struct slot_branch){ *at, size,
			                        code->address + *at + size + (uint64_t)distance };
		++*at;
		return true;
	}
	return false;
}

static size_t instruction_size(const uint8_t *bytes, size_t size)
{
	struct insn insn;

	return x86_decode(&insn, bytes, size) ? insn.length : 0;
}

/* The register that @bytes, of @size, loads or stores, if it is a 64-bit `mov` with @opcode. */
static unsigned moved_register(const uint8_t *bytes, size_t size, uint8_t opcode)
{
	if (size < 3 || (bytes[0] & 0xf8) != 0x48 || bytes[1] != opcode)
		return NO_REGISTER;
	return (bytes[0] & 4U) << 1 | (bytes[2] & MODRM_REG) >> 3;
}

/* The register that the call or jump at @bytes, of @size, goes through. */
static unsigned branched_through(const uint8_t *bytes, size_t size)
{
	bool high = size == 3 && bytes[0] == 0x41;
	unsigned form = bytes[size - 1] & 0xf8U;

	if (size != 2U + high || bytes[high] != 0xff || (form != 0xd0 && form != 0xe0))
		return NO_REGISTER;
	return high * 8U + (bytes[size - 1] & 7U);
}

/*
 * Whether the address that has just been loaded into @holder, which calls do not keep, is branched
 * to. A retpoline takes it in a register that carries no argument.
 */
static bool branches_soon(const struct code *code, size_t at, unsigned holder)
{
	bool for_retpoline = holder == REG_RAX || holder == REG_R11;

	for (size_t i = 0, size; i < BRANCH_REACH; i++, at += size) {
		const uint8_t *bytes = code->bytes + at;

		size = instruction_size(bytes, code->size - at);
		if (!size || bytes[0] == 0xc3 || moved_register(bytes, size, MOV_LOAD) == holder)
			return false;
		if (branched_through(bytes, size) == holder)
			return true;
		if (bytes[0] == 0xe8)
			return for_retpoline;
		for_retpoline &= moved_register(bytes, size, MOV_STORE) != holder;
	}
	return false;
}

/* A bit for each register that @code branches through anywhere. */
static uint32_t branch_registers(const struct code *code)
{
	uint32_t registers = 1U << NO_REGISTER;

	for (size_t at = 0, size; (size = instruction_size(code->bytes + at, code->size - at));
	     at += size)
		registers |= 1U << branched_through(code->bytes + at, size);
	return registers;
}

/*
 * `mov slot(%rip), %rbx`, and then `call *%rbx`. The call is too short to be diverted, and if the
 * load were, the program might store or compare a stub's address. A find only costs a warning.
 */
static void register_branches(const struct code *code, const import_array *slots,
                              import_array *found)
{
	const size_t size = 7;
	uint32_t registers = 0;

	for (size_t at = 0; at + size <= code->size; at++) {
		const uint8_t *bytes = code->bytes + at;
		unsigned holder = moved_register(bytes, size, MOV_LOAD);
		const struct import *slot;
		int32_t distance;
		bool kept;

		if (holder == NO_REGISTER || (bytes[2] & ~MODRM_REG) != MODRM_RIP)
			continue;
		memcpy(&distance, bytes + 3, sizeof distance);
		slot = import_by_slot(slots, code->address + at + size + (uint64_t)distance);
		if (!slot)
			continue;
		registers = registers ?: branch_registers(code);
		kept = holder == REG_RBX || holder == REG_RBP || holder > REG_R11;
		if (kept ? registers & 1U << holder : branches_soon(code, at + size, holder))
			import_add(found, slot, code->address + at, IMPORT_MISSED);
	}
}

const struct scanner scanner_x86_64 = {
	.uses_return_address = uses_return_address,
	.bare_code_uses_return_address = bare_code_uses_return_address,
	.next_jump = next_jump,
	.is_lookalike = is_lookalike,
	.plt_entry_size = plt_entry_size,
	.site_shape = site_shape,
	.next_slot_branch = next_slot_branch,
	.register_branches = register_branches,
	.instruction_size = instruction_size,
	.site_size = SITE_SIZE,
	.jump_relocation = R_X86_64_JUMP_SLOT,
	.address_relocation = R_X86_64_GLOB_DAT,
};
