/*
 * Moving aarch64 instructions. A jump from afar would need a register, so the code lies near the
 * module. Each instruction that depends on its address becomes a few that do not.
 */
#include "cli/symbols/entries/mover.h"

#include <string.h>

#define DWARF_SP 31
#define SP 31U
#define LINK 30U
#define SIZE 4U

#define NOP 0xd503201fU
#define PACIASP 0xd503233fU
#define PACIBSP 0xd503237fU
#define B 0x14000000U
#define ADRP 0x90000000U
#define ADD 0x91000000U
#define LOAD_LITERAL_VECTOR (1U << 26)

static bool is(uint32_t word, uint32_t mask, uint32_t bits)
{
	return (word & mask) == bits;
}

static uint32_t word_of(const struct instruction *instruction)
{
	uint32_t word;

	memcpy(&word, instruction->bytes, sizeof(word));
	return word;
}

/* The signed field of @width bits that starts at bit @shift. */
static uint64_t field(uint32_t word, unsigned shift, unsigned width)
{
	return (uint64_t)((int64_t)((uint64_t)word << (64 - shift - width)) >> (64 - width));
}

static bool is_adr(uint32_t word)
{
	return is(word, 0x9f000000, 0x10000000);
}

static bool is_adrp(uint32_t word)
{
	return is(word, 0x9f000000, ADRP);
}

static bool is_literal_load(uint32_t word)
{
	return is(word, 0x3b000000, 0x18000000);
}

static uint64_t adr_distance(uint32_t word)
{
	return field(word, 5, 19) << 2 | (word >> 29 & 3);
}

static uint64_t adrp_page(uint32_t word, uint64_t address)
{
	return align_down(address, (uint64_t)4096) + (adr_distance(word) << 12);
}

/* How many bits a conditional branch has for its distance, from bit 5 on; 0 if it is none. */
static unsigned branch_width(uint32_t word)
{
	if (is(word, 0xff000000, 0x54000000) || is(word, 0x7e000000, 0x34000000))
		return 19;                                /* b.cond; cbz and cbnz */
	return is(word, 0x7e000000, 0x36000000) ? 14 : 0; /* tbz and tbnz */
}

static void read_flow(uint32_t word, struct instruction *instruction)
{
	static const enum flow by_register[] = { FLOW_JUMP, FLOW_CALL, FLOW_END, FLOW_END };

	if (is(word, 0x7c000000, B)) {
		instruction->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		instruction->target = instruction->address + field(word, 0, 26) * SIZE;
	} else if (branch_width(word)) {
		instruction->flow = FLOW_BRANCH;
		instruction->target =
			instruction->address + field(word, 5, branch_width(word)) * SIZE;
	} else if (is(word, 0xfe000000, 0xd6000000)) {
		instruction->flow = by_register[word >> 21 & 3];
		instruction->is_pinned = instruction->flow == FLOW_CALL;
	}
}

static void read_operand(uint32_t word, struct code_decoder *decoder,
                         struct instruction *instruction)
{
	uint64_t *page = &decoder->pages[word >> 5 & 31];

	if (is_adr(word)) {
		instruction->operand = instruction->address + adr_distance(word);
	} else if (is_adrp(word)) {
		decoder->pages[word & 31] = adrp_page(word, instruction->address);
	} else if (is_literal_load(word)) {
		instruction->operand = instruction->address + field(word, 5, 19) * SIZE;
		instruction->accesses = true;
	} else if (is(word, 0xffc00000, ADD) && *page) {
		instruction->operand = *page + (word >> 10 & 0xfff);
		if ((word & 31) == (word >> 5 & 31))
			*page = 0;
	}
}

static bool reads_flags(uint32_t word)
{
	return is(word, 0xff000000, 0x54000000) || /* b.cond */
	       is(word, 0x1f200000, 0x1a000000) || /* with carry; conditional compare and select */
	       is(word, 0x5f200400, 0x1e200400) || /* the same for floats */
	       is(word, 0xffffffe0, 0xd53b4200);   /* mrs nzcv */
}

static bool writes_flags(uint32_t word)
{
	return is(word, 0x3f000000, 0x31000000) ||
	       is(word, 0x3f000000, 0x2b000000) || /* adds, subs */
	       is(word, 0x7f800000, 0x72000000) || is(word, 0x7f000000, 0x6a000000) || /* ands */
	       is(word, 0x5f203c00, 0x1e202000) ||                                     /* fcmp */
	       is(word, 0xffffffe0, 0xd51b4200) || /* msr nzcv */
	       is(word, 0xfe000000, 0x24000000);   /* SVE's comparisons and predicates */
}

static bool grows_stack(uint32_t word)
{
	return is(word, 0xff8003ff, 0xd10003ff) || /* sub sp, sp, #n */
	       is(word, 0x3be003e0, 0x29a003e0) || /* stp ..., [sp, #-n]! */
	       is(word, 0x3bf00fe0, 0x38100fe0);   /* str ..., [sp, #-n]! */
}

/* Traps and system calls; and an exclusive load or store, which a branch may disturb. */
static bool is_pinned(uint32_t word)
{
	return is(word, 0xff000000, 0xd4000000) || word >> 16 == 0 ||
	       is(word, 0x3f800000, 0x08000000);
}

static bool decode(struct code_decoder *decoder, struct instruction *instruction)
{
	uint32_t word;

	*instruction = (struct instruction){ .address = decoder->code.address + decoder->at,
		                             .bytes = decoder->code.bytes + decoder->at };
	if (decoder->code.size - decoder->at < SIZE || instruction->address % SIZE)
		return false;
	word = word_of(instruction);
	instruction->length = SIZE;
	instruction->is_padding = word == NOP;
	instruction->is_landing =
		is(word, 0xffffff3f, 0xd503241f) || word == PACIASP || word == PACIBSP;
	instruction->is_pinned = is_pinned(word);
	instruction->faults_blindly = is(word, 0x0a000000, 0x08000000) && !is_literal_load(word) &&
	                              (word >> 5 & 31) != SP;
	instruction->grows_stack = grows_stack(word);
	instruction->flags_read = reads_flags(word);
	instruction->flags_written = writes_flags(word);
	read_flow(word, instruction);
	read_operand(word, decoder, instruction);
	return true;
}

static bool add(struct moved_code *moved, uint32_t word)
{
	return moved_append(moved, &word, sizeof(word));
}

/* The runtime fills in the distance of a b or an adrp. */
static bool add_aimed(struct moved_code *moved, uint32_t word, uint64_t target)
{
	return add(moved, word) && moved_aim(moved, SIZE, target);
}

/* Modules are loaded at the start of a page, so the low bits are known. */
static bool add_address(struct moved_code *moved, uint32_t to, uint64_t address)
{
	return add_aimed(moved, ADRP | to, address) &&
	       add(moved, ADD | (uint32_t)(address & 0xfff) << 10 | to << 5 | to);
}

/* ldr w, ldr x or ldrsw, through the register that it fills. */
static bool add_literal_load(struct moved_code *moved, uint32_t word, uint64_t address)
{
	static const uint32_t loads[] = { 0xb9400000, 0xf9400000, 0xb9800000 };
	uint32_t to = word & 31;

	return !(word & LOAD_LITERAL_VECTOR) && word >> 30 < ARRAY_SIZE(loads) && to != SP &&
	       add_address(moved, to, address) && add(moved, loads[word >> 30] | to << 5 | to);
}

static uint32_t with_distance(uint32_t branch, uint64_t bytes)
{
	uint32_t mask = branch_width(branch) ? ((1U << branch_width(branch)) - 1) << 5 : 0x3ffffff;

	return (branch & ~mask) |
	       ((uint32_t)(bytes / SIZE) << (branch_width(branch) ? 5 : 0) & mask);
}

static bool add_instruction(struct moved_code *moved, const struct instruction *instruction)
{
	uint32_t word = word_of(instruction);

	if (instruction->flow == FLOW_CALL) {
		moved->flags |= ENTRY_SETS_RETURN;
		return add_address(moved, LINK, instruction_end(instruction)) &&
		       add_aimed(moved, B, instruction->target);
	}
	if (instruction->flow == FLOW_BRANCH)
		return add(moved, with_distance(word, 2 * SIZE)) &&
		       add(moved, with_distance(B, 2 * SIZE)) &&
		       add_aimed(moved, B, instruction->target);
	if (instruction->target)
		return add_aimed(moved, B, instruction->target);
	if (is_adrp(word))
		return add_aimed(moved, ADRP | (word & 31), adrp_page(word, instruction->address));
	if (is_adr(word))
		return (word & 31) != SP && add_address(moved, word & 31, instruction->operand);
	return is_literal_load(word) ? add_literal_load(moved, word, instruction->operand)
	                             : add(moved, word);
}

static bool move(const struct instruction *pad, const struct instruction *instructions,
                 size_t count, struct moved_code *moved)
{
	uint64_t site = instructions->address;
	size_t places[MOVE_MAX / SIZE];
	uint32_t signing = pad ? word_of(pad) : 0;

	/* The stub takes the signature off, since the recorder wants the bare address. */
	if (signing == PACIASP || signing == PACIBSP) {
		moved->flags |= signing == PACIASP ? ENTRY_SIGNED_A : ENTRY_SIGNED_B;
		add(moved, signing);
	}
	for (size_t i = 0; i < count; i++) {
		bool stays = instructions[i].flow != FLOW_CALL &&
		             instructions[i].target - site < count * SIZE;

		places[i] = moved->size;
		if (!(stays ? add(moved, 0) : add_instruction(moved, &instructions[i])))
			return false;
	}
	for (size_t i = 0; i < count; i++) {
		uint64_t to = (instructions[i].target - site) / SIZE;
		uint32_t word;

		if (instructions[i].flow == FLOW_CALL || to >= count)
			continue;
		word = with_distance(word_of(&instructions[i]), places[to] - places[i]);
		memcpy(moved->code + places[i], &word, SIZE);
	}
	return add_aimed(moved, B, site + count * SIZE);
}

const struct mover mover_aarch64 = {
	.jump_size = SIZE,
	.alignment = SIZE,
	.entry_base = DWARF_SP,
	.entry_offset = 0,
	.all_flags = 1,
	.decode = decode,
	.move = move,
};
