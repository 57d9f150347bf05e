/*
 * Moving x86-64 instructions. They are copied as they are into the far part, where only branches
 * are changed, to lead to an exit. A call, or an operand that is relative to %rip, needs the near
 * part. Either is as long as a jump or has to be the last, so the near part is one instruction.
 */
#include <string.h>

#include "cli/symbols/arch/x86_64/decoder.h"

#define DWARF_RSP 7
#define MODRM_REG 0x38
#define MODRM_JUMP 0x20

static const uint8_t jump[] = { 0xe9, 0, 0, 0, 0 };

static bool add_jump(struct moved_code *moved, uint64_t target)
{
	return moved_append(moved, jump, sizeof(jump)) && moved_aim(moved, 4, target);
}

/* A displacement counts from the end of its instruction, and a fixup from the end of its field. */
static bool add_copy(struct moved_code *moved, const struct instruction *instruction,
                     const ZydisDecodedInstruction *decoded)
{
	size_t back = (size_t)(instruction->length - decoded->raw.disp.offset);

	return moved_append(moved, instruction->bytes, instruction->length) &&
	       (!instruction->operand || moved_aim(moved, back, instruction->operand - (back - 4)));
}

/*
 * The callee must find the return address that it would have found: a throw passes by it, and
 * dlopen() acts on it. A real call comes first, to keep the CPU's stack of returns in step.
 */
static bool add_call(struct moved_code *moved, const struct instruction *call,
                     const ZydisDecodedInstruction *decoded)
{
	/* call 1f; int3; 1: push %rax; lea back(%rip), %rax */
	static const uint8_t take[] = {
		0xe8, 1, 0, 0, 0, 0xcc, 0x50, 0x48, 0x8d, 0x05, 0, 0, 0, 0
	};
	/* mov %rax, 8(%rsp); pop %rax */
	static const uint8_t put[] = { 0x48, 0x89, 0x44, 0x24, 0x08, 0x58 };
	uint8_t *modrm;

	moved->flags |= ENTRY_SETS_RETURN;
	if (!moved_append(moved, take, sizeof(take)) ||
	    !moved_aim(moved, 4, instruction_end(call)) || !moved_append(moved, put, sizeof(put)))
		return false;
	if (call->target)
		return add_jump(moved, call->target);
	modrm = moved->near + moved->near_size + decoded->raw.modrm.offset;
	if (x86_is_based_on_rsp(decoded) || !add_copy(moved, call, decoded))
		return false;
	*modrm = (uint8_t)((*modrm & ~MODRM_REG) | MODRM_JUMP);
	return true;
}

/*
 * A call through a bad pointer must fault in the far part, where an unwinder finds its way. So a
 * cmp with the same operand comes first. It is as long, and no call keeps the flags.
 */
static void add_probe(struct moved_code *moved, const struct instruction *call,
                      const ZydisDecodedInstruction *decoded)
{
	const uint8_t compare = 0x39;

	moved->far[moved->far_size + decoded->raw.modrm.offset - 1] = compare;
	moved->far_size += call->length;
}

static bool move_near(struct moved_code *moved, const struct instruction *last)
{
	ZydisDecodedInstruction decoded;

	if (!x86_run_zydis(last->bytes, last->length, &decoded))
		return false;
	if (last->flow != FLOW_CALL)
		return add_copy(moved, last, &decoded) && add_jump(moved, instruction_end(last));
	if (x86_has_memory(&decoded) && !last->operand)
		add_probe(moved, last, &decoded);
	return add_call(moved, last, &decoded);
}

/* A relative branch ends with its displacement. */
static bool aim_at_exit(struct moved_code *moved, const struct instruction *branch, uint64_t site)
{
	size_t end = instruction_end(branch) - site;
	int32_t distance = (int32_t)(moved->far_size - end + moved->exit_count * ENTRY_EXIT_SIZE);
	ZydisDecodedInstruction decoded;

	if (moved->exit_count == MOVE_MAX_EXITS ||
	    !x86_run_zydis(branch->bytes, branch->length, &decoded) ||
	    decoded.attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE)
		return false;
	moved->exits[moved->exit_count++] = branch->target;
	memcpy(moved->far + end - decoded.raw.imm[0].size / 8, &distance,
	       decoded.raw.imm[0].size / 8);
	return true;
}

_Static_assert(MOVE_MAX + MOVE_MAX_EXITS * ENTRY_EXIT_SIZE <= INT8_MAX, "short branches reach");

static bool needs_near(const struct instruction *instruction)
{
	return instruction->flow == FLOW_CALL || instruction->operand;
}

static bool move(const struct instruction *pad, const struct instruction *instructions,
                 size_t count, struct moved_code *moved)
{
	const struct instruction *last = &instructions[count - 1];
	uint64_t site = instructions->address, end = instruction_end(last);

	(void)pad;
	memcpy(moved->far, instructions->bytes, end - site);
	moved->far_size = (needs_near(last) ? last->address : end) - site;
	if (needs_near(last) && !move_near(moved, last))
		return false;
	if (moved->far_size)
		moved->exits[moved->exit_count++] = needs_near(last) ? 0 : end;
	for (const struct instruction *each = instructions; each < last + !needs_near(last); each++)
		if (needs_near(each) || (each->target && each->target - site >= end - site &&
		                         !aim_at_exit(moved, each, site)))
			return false;
	return true;
}

const struct mover mover_x86_64 = {
	.jump_size = sizeof(jump),
	.hop_size = 2,
	.alignment = 1,
	.entry_base = DWARF_RSP,
	.entry_offset = 8,
	.all_flags = ARITHMETIC_FLAGS,
	.has_word_tables = true,
	.memory_size = sizeof(struct form) << KNOWN_BITS,
	.decode = x86_read,
	.move = move,
};
