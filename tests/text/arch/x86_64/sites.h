/* Tiny functions with one instruction to patch, whose result tells which form of it ran. */
#ifndef TESTS_SITES_H
#define TESTS_SITES_H

#include <stdint.h>
#include <string.h>

#define SITE_MAX 10
#define SITE_ROOM 16 /* a function needs this much, from two bytes before its site */
#define SITE_ALIGN 1UL
#define BRANCH_SIZE 5
#define BREAKPOINT "\xcc"
#define RUN_BREAKPOINT() __asm__ volatile("int3")
#define RUN_LONG_BREAKPOINT() __asm__ volatile(".byte 0xcd, 3")
#define STEP_OVER_BREAKPOINT(context) ((void)(context)) /* the CPU has */
#define NEEDS_GUARDS 1 /* a NOP is replaced in three steps, which even single bytes can take */
#define AWKWARD_KIND JUMP_TO_CALL /* the eighth alignment needs a breakpoint */
#define SPLIT_NOP "\x90\x90\x90\x90\x90"

enum kind {
	NOP_TO_JUMP,
	NOP_TO_CALL,
	CALL_TO_CALL,
	JUMP_TO_CALL,
	MOVE_TO_MOVE,
	WIDE_TO_WIDE,
	KINDS
};

struct site {
	uint8_t *address;
	size_t length;
	uint8_t code[2][SITE_MAX];
	long result[2];
};

/* Writes a function that returns @value. */
static inline void write_function(uint8_t *at, int32_t value)
{
	at[0] = 0xb8;
	memcpy(at + 1, &value, sizeof(value));
	at[5] = 0xc3;
}

static inline void encode_branch(struct site *site, int form, uint8_t opcode, const uint8_t *to)
{
	int32_t distance = (int32_t)(to - site->address - BRANCH_SIZE);

	site->code[form][0] = opcode;
	memcpy(site->code[form] + 1, &distance, sizeof(distance));
	site->result[form] = form + 1;
}

static inline void encode_move(struct site *site, int form, int wide)
{
	uint8_t *out = site->code[form];

	if (wide)
		*out++ = 0x48;
	*out++ = 0xb8;
	memset(out, 0x11 * (form + 1), wide ? 8 : 4);
	site->length = wide ? 10 : 5;
	site->result[form] = (wide ? 0x1111111111111111 : 0x11111111) * (form + 1);
}

/* @one and @two return 1 and 2. With one on either side, every byte of a displacement differs. */
static inline void write_site(struct site *site, enum kind kind, uint8_t *at, const uint8_t *one,
                              const uint8_t *two)
{
	*site = (struct site){ at, BRANCH_SIZE, { { 0x0f, 0x1f, 0x44, 0, 0 } }, { 0 } };
	if (kind >= MOVE_TO_MOVE) {
		encode_move(site, 0, kind == WIDE_TO_WIDE);
		encode_move(site, 1, kind == WIDE_TO_WIDE);
	} else {
		if (kind >= CALL_TO_CALL)
			encode_branch(site, 0, kind == CALL_TO_CALL ? 0xe8 : 0xe9, one);
		encode_branch(site, 1, kind == NOP_TO_JUMP ? 0xe9 : 0xe8, two);
	}
	at[-2] = 0x31; /* xor %eax, %eax */
	at[-1] = 0xc0;
	memcpy(at, site->code[0], site->length);
	at[site->length] = 0xc3;
}

static inline long run_site(const struct site *site)
{
	return ((long (*)(void))(site->address - 2))();
}

/* Neither the changed bytes nor a two-byte head fit in one word. */
static inline int needs_breakpoint(enum kind kind, const uint8_t *at)
{
	return (kind == JUMP_TO_CALL || kind == WIDE_TO_WIDE) && (uintptr_t)at % 8 == 7;
}

#endif
