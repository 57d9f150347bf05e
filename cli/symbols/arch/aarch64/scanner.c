#include "cli/symbols/arch/aarch64/insn.h"

#define NOP 0xd503201fU
#define XPACLRI 0xd50320ffU
#define BTI_C 0xd503245fU
#define KEEP_LINK 0xaa1e03f1U /* mov x17, x30 */
#define BR_X17 0xd61f0220U
#define XPACI_LR 0xdac143feU
#define DWARF_SP 31

/* How many instructions after its `adrp` a jump through the GOT may end. */
#define GOT_JUMP_REACH 8

/* Arithmetic or logic, on registers or with a constant. */
static bool computes_from_link(uint32_t word)
{
	if ((word & 0x0e000000) == 0x0a000000)
		return RN(word) == LINK_REGISTER || RM(word) == LINK_REGISTER;
	return (word & 0x1c000000) == 0x10000000 && word & 0x03000000 &&
	       (word & 0x03800000) != 0x02800000 && RN(word) == LINK_REGISTER;
}

/* Compilers strip the address's signature, or copy the link register, to read it. */
static bool uses_return_address(const struct code *code, const struct frame_row *row, bool whole)
{
	/* Without a frame, the register can hold nothing else. */
	bool frameless = row && row->base == DWARF_SP && !row->offset;

	(void)whole;
	for (size_t at = 0; at < code->size; at += 4) {
		uint32_t word = word_at(code, at);

		if (word == KEEP_LINK && word_at(code, at + 4) == NOP)
			continue; /* a site */
		if (word == XPACLRI || word == XPACI_LR ||
		    (frameless && computes_from_link(word)) ||
		    (IS_MOV(word) && RM(word) == LINK_REGISTER))
			return true;
	}
	return false;
}

static bool bare_code_uses_return_address(const struct image *image, const struct code *code)
{
	(void)image;
	return uses_return_address(code, NULL, true);
}

/* adrp, then a load from that page, then br. */
static bool got_jump(const struct code *code, size_t at, uint64_t *slot)
{
	uint32_t adrp = word_at(code, at);

	*slot = 0;
	for (size_t i = 1; IS_ADRP(adrp) && i <= GOT_JUMP_REACH; i++) {
		uint32_t word = word_at(code, at + 4 * i);

		if (!*slot && IS_LDR(word) && RN(word) == RD(adrp))
			*slot = adrp_page(code, at) + ldr_offset(word);
		else if (IS_BR(word))
			return *slot;
	}
	return false;
}

static bool next_jump(const struct code *code, size_t *at, struct jump *jump)
{
	while (*at < code->size) {
		size_t here = *at;
		uint64_t offset = here + 4 * branch_distance(word_at(code, here));

		*at += 4;
		*jump = (struct jump){ .target = code->address + offset };
		if (offset >= code->size)
			return true;
		jump->indirect = true;
		if (got_jump(code, here, &jump->target))
			return true;
	}
	return false;
}

static size_t plt_entry_size(const struct code *code)
{
	size_t size = 4;

	while (size < code->size && word_at(code, size - 4) != BR_X17)
		size += 4;
	while (word_at(code, size) == NOP)
		size += 4;
	return size;
}

static enum site_shape site_shape(const struct code *code)
{
	return word_at(code, 0) == NOP || word_at(code, 4) == NOP ? SITE_READY : SITE_UNKNOWN;
}

/* A b or bl to an entry of the PLT. */
static bool next_slot_branch(const struct image *image, const struct code *code, size_t *at,
                             struct slot_branch *branch)
{
	while (*at < code->size) {
		uint32_t word = word_at(code, *at);
		struct code entry = { .address =
			                      code->address + *at + 4 * signed_field(word, 0, 26) };
		size_t start;

		*branch = (struct slot_branch){ .offset = *at, .size = 4 };
		*at += 4;
		if (!IS_B(word) && !IS_BL(word))
			continue;
		entry.bytes = image_rest(image, entry.address, &entry.size);
		if (!entry.bytes)
			continue;
		start = word_at(&entry, 0) == BTI_C ? 4 : 0;
		if (word_at(&entry, start + 12) == BR_X17 && got_jump(&entry, start, &branch->slot))
			return true;
	}
	return false;
}

static size_t instruction_size(const uint8_t *bytes, size_t size)
{
	(void)bytes, (void)size;
	return 4;
}

const struct scanner scanner_aarch64 = {
	.uses_return_address = uses_return_address,
	.bare_code_uses_return_address = bare_code_uses_return_address,
	.next_jump = next_jump,
	.plt_entry_size = plt_entry_size,
	.site_shape = site_shape,
	.next_slot_branch = next_slot_branch,
	.register_branches = a64_register_branches,
	.instruction_size = instruction_size,
	.site_size = 4,
	.jump_relocation = R_AARCH64_JUMP_SLOT,
	.address_relocation = R_AARCH64_GLOB_DAT,
};
