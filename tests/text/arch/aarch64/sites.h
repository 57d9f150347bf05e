/* Tiny functions with one instruction to patch. x86_64/sites.h describes each name. */
#ifndef TESTS_SITES_H
#define TESTS_SITES_H

#include <stdint.h>
#include <string.h>

#define SITE_MAX 4
#define SITE_ROOM 16 /* a function needs this much, from eight bytes before its site */
#define SITE_ALIGN 4UL
#define BRANCH_SIZE 4
#define BREAKPOINT "\x00\x00\x20\xd4"
#define RUN_BREAKPOINT() __asm__ volatile("brk #0")
#define RUN_LONG_BREAKPOINT() __asm__ volatile("brk #0x1234")
#define STEP_OVER_BREAKPOINT(context) (((ucontext_t *)(context))->uc_mcontext.pc += 4)
#define NEEDS_GUARDS 0
#define AWKWARD_KIND MOVE_TO_MOVE

enum kind {
	NOP_TO_JUMP,
	NOP_TO_CALL,
	CALL_TO_CALL,
	JUMP_TO_CALL,
	MOVE_TO_MOVE,
	WIDE_TO_WIDE, /* nothing is wide here: from one jump to another */
	KINDS
};

struct site {
	uint8_t *address;
	size_t length;
	uint8_t code[2][SITE_MAX];
	long result[2];
};

#define MOVE_TO_X0(value) (0xd2800000U | (uint32_t)(value) << 5)

static inline void write_insn(uint8_t *at, uint32_t insn)
{
	memcpy(at, &insn, sizeof(insn));
}

static inline void write_function(uint8_t *at, int32_t value)
{
	write_insn(at, MOVE_TO_X0(value & 0xffff));
	write_insn(at + 4, 0xf2a00000U | (uint32_t)value >> 16 << 5); /* movk x0, #, lsl 16 */
	write_insn(at + 8, 0xd65f03c0);                               /* ret */
}

static inline uint32_t encode_branch(int call, const uint8_t *at, const uint8_t *to)
{
	return (call ? 0x94000000U : 0x14000000U) | ((uint32_t)((to - at) / 4) & 0x3ffffff);
}

static inline void write_site(struct site *site, enum kind kind, uint8_t *at, const uint8_t *one,
                              const uint8_t *two)
{
	*site = (struct site){ at, BRANCH_SIZE, { { 0 } }, { kind >= CALL_TO_CALL, 2 } };
	write_insn(site->code[0],
	           kind < CALL_TO_CALL ? 0xd503201f : encode_branch(kind == CALL_TO_CALL, at, one));
	write_insn(site->code[1],
	           encode_branch(kind != NOP_TO_JUMP && kind != WIDE_TO_WIDE, at, two));
	for (int form = 0; kind == MOVE_TO_MOVE && form < 2; form++)
		write_insn(site->code[form], MOVE_TO_X0(form + 1));
	write_insn(at - 8, 0xaa1e03f1); /* mov x17, x30 */
	write_insn(at - 4, MOVE_TO_X0(0));
	memcpy(at, site->code[0], site->length);
	write_insn(at + 4, 0xd65f0220); /* ret x17 */
}

static inline long run_site(const struct site *site)
{
	return ((long (*)(void))(site->address - 8))();
}

static inline int needs_breakpoint(enum kind kind, const uint8_t *at)
{
	(void)at;
	return kind == MOVE_TO_MOVE;
}

#endif
