/* Encoding and recognising the x86-64 instructions that latent patches. */
#ifndef ARCH_TEXT_H
#define ARCH_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARCH_CAN_PATCH 1
#define ARCH_INSN_MAX 15 /* the longest change that is made under running threads */
#define ARCH_LARGEST_PAGE 4096
#define ARCH_INSN_ALIGN 1
#define ARCH_BRANCH_SIZE 5           /* a direct jump or call, and the NOP that stands for one */
#define ARCH_BRANCH_REACH (1L << 31) /* in either direction */
#define ARCH_DATA_IS_NEAR 1          /* stubs and thunks need their data within that reach */

/*
 * What stands at the head of an instruction while its tail is rewritten.
 *	skip  test $imm32, %eax: with any four bytes after it, it only sets the flags
 *	hold  a jump to itself
 *	trap  int3
 */
#define ARCH_GUARD_SKIP "\xa9"
#define ARCH_GUARD_HOLD "\xeb\xfe"
#define ARCH_GUARD_TRAP "\xcc"

#define X86_CALL 0xe8
#define X86_JUMP 0xe9
#define X86_SHORT_JUMP 0xeb
#define X86_NOP 0x90
#define X86_INT3 0xcc

typedef int32_t x86_displacement __attribute__((aligned(1), may_alias));

/* Whether a direct branch at @from can reach @to. */
static inline bool arch_in_reach(const void *from, const void *to)
{
	intptr_t distance = (intptr_t)((uintptr_t)to - (uintptr_t)from - ARCH_BRANCH_SIZE);

	return distance == (int32_t)distance;
}

static inline bool x86_make_branch(uint8_t *out, uint8_t opcode, const void *from, const void *to)
{
	out[0] = opcode;
	*(x86_displacement *)(out + 1) =
		(int32_t)((uintptr_t)to - (uintptr_t)from - ARCH_BRANCH_SIZE);
	return arch_in_reach(from, to);
}

/* Each writes to @out the ARCH_BRANCH_SIZE bytes of a branch at @from. False if out of reach. */
static inline bool arch_make_jump(uint8_t *out, const void *from, const void *to)
{
	return x86_make_branch(out, X86_JUMP, from, to);
}

static inline bool arch_make_call(uint8_t *out, const void *from, const void *to)
{
	return x86_make_branch(out, X86_CALL, from, to);
}

static inline bool arch_is_jump(const uint8_t *code)
{
	return code[0] == X86_JUMP;
}

static inline bool arch_is_call(const uint8_t *code)
{
	return code[0] == X86_CALL;
}

/* Where the direct jump or call in @code goes, if it stands at @from. */
static inline void *arch_branch_target(const uint8_t *code, const void *from)
{
	intptr_t distance = *(const x86_displacement *)(code + 1);

	return (void *)((uintptr_t)from + ARCH_BRANCH_SIZE + (uintptr_t)distance);
}

/* Whether ARCH_BRANCH_SIZE bytes are one NOP, in any compiler's spelling. */
static inline bool arch_is_nop(const uint8_t *code)
{
	/* nopl disp8(base, index): the last two bytes are free, and clang's differ from gas's. */
	if (code[0] == 0x0f)
		return code[1] == 0x1f && code[2] == 0x44;
	return code[0] == 0x66 && code[1] == 0x66 && code[2] == 0x66 && code[3] == 0x66 &&
	       code[4] == X86_NOP;
}

/* Whether @code starts with a breakpoint, as a debugger leaves it. */
static inline bool arch_is_breakpoint(const uint8_t *code)
{
	return code[0] == X86_INT3;
}

/* Whether a core runs either @old or @new, and nothing else, if one store makes the change. */
static inline bool arch_can_store(const uint8_t *old, const uint8_t *new)
{
	(void)old, (void)new;
	return true;
}

/* Whether ARCH_GUARD_SKIP acts like either @old or @new. */
static inline bool arch_can_skip(const uint8_t *old, const uint8_t *new, size_t length)
{
	return length == ARCH_BRANCH_SIZE && (arch_is_nop(old) || arch_is_nop(new));
}

/* Makes instructions that were written at @start visible to instruction fetch. */
static inline void arch_flush_code(const void *start, size_t length)
{
	(void)start;
	(void)length;
}

/*
 * If the direct call, jump or conditional jump at @code leads to @from, writes to @out one that
 * leads to @to and returns its length; else returns 0. A debugger's breakpoint on it is kept.
 */
size_t arch_redirect_branch(uint8_t *out, const uint8_t *code, const void *from, const void *to);

/* Writes one NOP of @length bytes, which is at most ARCH_INSN_MAX. */
void arch_make_nop(uint8_t *out, size_t length);

/* Fills any @length with the NOPs that this CPU runs fastest. */
void arch_fill_nops(uint8_t *out, size_t length);

/* Whether taking a page away interrupts, and so serialises, every core that runs the process. */
bool arch_unmap_interrupts(void);

/* What mprotect() must be given, beside the usual three, to leave the code at @address as it is. */
static inline int arch_code_protection(const void *address)
{
	(void)address;
	return 0;
}

#endif
