/*
 * Moving x86-64 instructions to code that may lie anywhere, in the cells of abi/entry.h:
 *
 *	exits		one for each branch that leaves the copy
 *	instructions	runs of them as they are, and rewritten ones between the runs
 *	exit		to the instruction after the last
 *
 * A call, a probe and an operand that is relative to %rip are rewritten. A run ends where a cell
 * does, and so does an instruction that changes what the next cell has to say of the stack.
 */
#include <string.h>

#include "cli/symbols/arch/x86_64/decoder.h"

#define DWARF_RSP 7
#define MODRM_REG 0x38
#define MODRM_JUMP 0x20
#define MODRM_BASED 0x80
#define DEPTH ENTRY_PROBE_DEPTH
#define ADDRESS 0, 0, 0, 0, 0, 0, 0, 0

#define ADD(moved, ...)                                       \
	moved_append(moved, (const uint8_t[]){ __VA_ARGS__ }, \
	             sizeof((const uint8_t[]){ __VA_ARGS__ }))

/* One NOP, so that a cell ends after @size more bytes. */
static bool pad_for(struct moved_code *moved, size_t size)
{
	static const uint8_t nops[ENTRY_CELL_SIZE][ENTRY_CELL_SIZE] = {
		[1] = { 0x90 },
		[2] = { 0x66, 0x90 },
		[3] = { 0x0f, 0x1f },
		[4] = { 0x0f, 0x1f, 0x40 },
		[5] = { 0x0f, 0x1f, 0x44 },
		[6] = { 0x66, 0x0f, 0x1f, 0x44 },
		[7] = { 0x0f, 0x1f, 0x80 },
	};
	size_t gap = -(moved->size + size) % ENTRY_CELL_SIZE;

	return moved_append(moved, nops[gap], gap);
}

/* Describes the cells that have been filled since the last call. A copy ends at @origin. */
static bool describe(struct moved_code *moved, uint64_t origin, unsigned state)
{
	for (size_t i = moved->cell_count; i < moved->size / ENTRY_CELL_SIZE; i++) {
		moved->cells[i].origin =
			state ? origin : origin - (moved->size - i * ENTRY_CELL_SIZE);
		moved->cells[i].state = (uint8_t)state;
		moved->cell_count++;
	}
	return true;
}

static bool stand_for(struct moved_code *moved, const struct instruction *origin, unsigned depth)
{
	return describe(moved, origin->address, depth + CELL_STANDS_STILL);
}

/* jmp *origin(%rip) */
static bool add_exit(struct moved_code *moved, uint64_t target)
{
	const unsigned distance = ENTRY_CELL_SHADOW - 6;

	return ADD(moved, 0xff, 0x25, (uint8_t)distance, (uint8_t)(distance >> 8), 0, 0, 0xcc,
	           0xcc) &&
	       describe(moved, target + ENTRY_CELL_SIZE, 0);
}

/* lea -DEPTH(%rsp), %rsp; mov %scratch, (%rsp); movabs $address, %scratch */
static bool borrow_register(struct moved_code *moved, const struct instruction *origin,
                            unsigned scratch, uint64_t address)
{
	const uint8_t high = scratch >= 8, low = scratch & 7;

	return ADD(moved, 0x48, 0x8d, 0xa4, 0x24, 256 - DEPTH, 0xff, 0xff, 0xff) &&
	       stand_for(moved, origin, 0) &&
	       ADD(moved, (uint8_t)(0x48 | high << 2), 0x89, (uint8_t)(0x04 | low << 3), 0x24,
	           (uint8_t)(0x48 | high), (uint8_t)(0xb8 | low), ADDRESS) &&
	       moved_aim(moved, sizeof(address), address);
}

/* mov (%rsp), %scratch; lea DEPTH(%rsp), %rsp. A run of @following bytes comes next. */
static bool return_register(struct moved_code *moved, const struct instruction *origin,
                            unsigned scratch, size_t following)
{
	const uint8_t high = scratch >= 8, low = scratch & 7;

	return ADD(moved, (uint8_t)(0x48 | high << 2), 0x8b, (uint8_t)(0x04 | low << 3), 0x24) &&
	       pad_for(moved, following) && ADD(moved, 0x48, 0x8d, 0xa4, 0x24, DEPTH, 0, 0, 0) &&
	       stand_for(moved, origin, DEPTH);
}

/* call *ENTRY_PROBE_ROUTINE(%r11) */
static bool add_probe(struct moved_code *moved, const struct instruction *probe, size_t following)
{
	const unsigned r11 = 11;

	return borrow_register(moved, probe, r11, 0) &&
	       ADD(moved, 0x41, 0xff, 0x53, ENTRY_PROBE_ROUTINE) &&
	       return_register(moved, probe, r11, following);
}

/* Makes @code take its operand's address from @scratch. False if it has another use for that. */
static bool rebase(uint8_t *code, const ZydisDecodedInstruction *decoded, unsigned scratch)
{
	uint8_t *modrm = code + decoded->raw.modrm.offset;

	*modrm = (uint8_t)(MODRM_BASED | (*modrm & MODRM_REG) | scratch);
	memset(code + decoded->raw.disp.offset, 0, sizeof(int32_t));
	return x86_is_only_base(code, decoded->length, scratch);
}

/* No unwinder restores these registers, so none misses the one that is borrowed. */
static bool add_access(struct moved_code *moved, const struct instruction *access,
                       const ZydisDecodedInstruction *decoded, size_t following)
{
	static const uint8_t rsi_rdi_rcx[] = { 6, 7, 1 };
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];

	memcpy(code, access->bytes, access->length);
	for (size_t i = 0; i < sizeof(rsi_rdi_rcx); i++)
		if (rebase(code, decoded, rsi_rdi_rcx[i]))
			return borrow_register(moved, access, rsi_rdi_rcx[i], access->operand) &&
			       moved_append(moved, code, access->length) &&
			       return_register(moved, access, rsi_rdi_rcx[i], following);
	return false;
}

/* mov %rax, -8(%rsp); movabs to %rax, by @opcode; mov %rax, @offset(%rsp); mov -8(%rsp), %rax */
static bool add_store(struct moved_code *moved, uint8_t opcode, uint64_t address, int8_t offset)
{
	return ADD(moved, 0x48, 0x89, 0x44, 0x24, 0xf8, 0x48, opcode, ADDRESS) &&
	       moved_aim(moved, sizeof(address), address) &&
	       ADD(moved, 0x48, 0x89, 0x44, 0x24, (uint8_t)offset, 0x48, 0x8b, 0x44, 0x24, 0xf8);
}

/* Goes where a jump or a call would, with @depth bytes pushed. The red zone is free. */
static bool add_jump(struct moved_code *moved, const struct instruction *branch,
                     const ZydisDecodedInstruction *decoded, unsigned depth)
{
	const uint8_t load = 0xa1, offset = (uint8_t)-16;
	uint8_t *modrm = moved->code + moved->size + decoded->raw.modrm.offset;
	bool fits = true;

	if (branch->operand) {
		fits = !(decoded->attributes &
		         (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS)) &&
		       add_store(moved, load, branch->operand, (int8_t)offset) &&
		       ADD(moved, 0xff, 0x64, 0x24, offset);
	} else if (!branch->target) {
		if (x86_is_based_on_rsp(decoded) ||
		    !moved_append(moved, branch->bytes, branch->length))
			return false;
		*modrm = (uint8_t)((*modrm & ~MODRM_REG) | MODRM_JUMP);
	}
	return fits && pad_for(moved, 0) && stand_for(moved, branch, depth) &&
	       (!branch->target || add_exit(moved, branch->target));
}

/*
 * The callee must find the return address that it would have found: a throw passes by it, and
 * dlopen() acts on it. A real call comes first, to keep the CPU's stack of returns in step.
 */
static bool add_call(struct moved_code *moved, const struct instruction *call,
                     const ZydisDecodedInstruction *decoded)
{
	const uint8_t constant = 0xb8;

	moved->flags |= ENTRY_SETS_RETURN;
	return ADD(moved, 0xe8, 3, 0, 0, 0, 0xcc, 0xcc, 0xcc) && stand_for(moved, call, 0) &&
	       add_store(moved, constant, instruction_end(call), 0) &&
	       add_jump(moved, call, decoded, sizeof(uint64_t));
}

static bool rewrite(struct moved_code *moved, const struct instruction *each, size_t following)
{
	ZydisDecodedInstruction decoded;

	if (each->is_probe)
		return add_probe(moved, each, following);
	if (!x86_run_zydis(each->bytes, each->length, &decoded))
		return false;
	if (each->flow == FLOW_CALL)
		return add_call(moved, each, &decoded);
	return each->flow == FLOW_JUMP ? add_jump(moved, each, &decoded, 0)
	                               : add_access(moved, each, &decoded, following);
}

static bool stays_as_it_is(const struct instruction *each)
{
	return each->flow != FLOW_CALL && !each->operand && !each->is_probe;
}

/* Instructions that are copied as they are. There may be none. */
struct run {
	const struct instruction *first, *end;
	size_t size;
};

static struct run run_from(const struct instruction *first, const struct instruction *end)
{
	struct run run = { first, first, 0 };

	while (run.end < end && stays_as_it_is(run.end))
		run.size += run.end++->length;
	return run;
}

static bool leaves(const struct instruction *each, const struct instruction *first,
                   const struct instruction *end)
{
	return stays_as_it_is(each) && each->target &&
	       (each->target < first->address || each->target >= instruction_end(end - 1));
}

/* A relative branch ends with its displacement. */
static bool aim_at_exit(struct moved_code *moved, const struct instruction *branch, size_t exit)
{
	int32_t distance = (int32_t)(exit * ENTRY_CELL_SIZE - moved->size);
	ZydisDecodedInstruction decoded;
	size_t size;

	if (!x86_run_zydis(branch->bytes, branch->length, &decoded) ||
	    decoded.attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE)
		return false;
	size = decoded.raw.imm[0].size / 8;
	memcpy(moved->code + moved->size - size, &distance, size);
	return size > 1 || distance >= INT8_MIN;
}

/* A branch within the copy works as it is, if nothing that is rewritten lies on its way. */
static bool add_run(struct moved_code *moved, struct run run, const struct instruction *first,
                    const struct instruction *end, size_t *exits)
{
	for (const struct instruction *each = run.first; each < run.end; each++) {
		if (!moved_append(moved, each->bytes, each->length))
			return false;
		if (leaves(each, first, end)
		            ? !aim_at_exit(moved, each, (*exits)++)
		            : each->target && each->target - run.first->address > run.size)
			return false;
	}
	return !run.size || describe(moved, run.first->address + run.size, 0);
}

static bool move(const struct instruction *pad, const struct instruction *first, size_t count,
                 struct moved_code *moved)
{
	const struct instruction *end = first + count;
	struct run run = run_from(first, end);
	size_t exits = 0;

	(void)pad;
	for (const struct instruction *each = first; each < end; each++)
		if (leaves(each, first, end) && !add_exit(moved, each->target))
			return false;
	if (!pad_for(moved, run.size))
		return false;
	moved->start = moved->size;
	while (add_run(moved, run, first, end, &exits)) {
		const struct instruction *other = run.end;

		if (other == end)
			return add_exit(moved, instruction_end(end - 1));
		run = run_from(other + 1, end);
		if (!rewrite(moved, other, run.size))
			return false;
		if (other->flow != FLOW_ON)
			return other + 1 == end || other[1].is_padding;
	}
	return false;
}

const struct mover mover_x86_64 = {
	.jump_size = 5,
	.long_size = 6,
	.hop_size = 2,
	.alignment = 1,
	.entry_base = DWARF_RSP,
	.entry_offset = 8,
	.all_flags = ARITHMETIC_FLAGS,
	.has_word_tables = true,
	.memory_size = sizeof(struct known_forms),
	.decode = x86_read,
	.move = move,
};
