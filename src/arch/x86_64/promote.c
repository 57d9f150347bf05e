/*
 * A node for a call:             A node for a jump:
 *
 *                                entry:  mov   %rax, -8(%rsp)
 *                                        lahf; seto %al
 * entry:  cmp   target, %reg     inner:  cmp   target, %reg
 *         jne   next                     jb    lower
 *                                        ja    higher
 *         (count)                        (count)
 *                                        add   $127, %al; sahf
 *                                        mov   -8(%rsp), %rax
 *         jmp   TARGET                   jmp   TARGET
 *
 * The word under the stack pointer is free at every site, red zone or not, since the retpoline that
 * the compiler asked for writes it. Stubs use no other. Each instruction that is patched later lies
 * within one aligned word, so that one store changes it.
 */
#include "abi/branches.h"
#include "arch_promote.h"
#include "arch_text.h"
#include "base/string.h"
#include "common/macros.h"

enum {
	RAX,
	RCX
};

#define REX_W 0x48
#define TWO_BYTE_OPCODE 0x0f
#define CONDITIONAL_JUMP 0x80 /* its second byte, plus the condition */

#define SAVE_RAX "\x48\x89\x44\x24\xf8" /* mov %rax, -8(%rsp) */
#define LOAD_RAX "\x48\x8b\x44\x24\xf8"
#define SAVE_RCX "\x48\x89\x4c\x24\xf8"
#define LOAD_RCX "\x48\x8b\x4c\x24\xf8"
#define RAX_TO_RCX "\x48\x89\xc1"
#define RCX_TO_RAX "\x48\x89\xc8"
#define FLAGS_TO_AX "\x9f\x0f\x90\xc0" /* lahf; seto %al */
#define AX_TO_FLAGS "\x04\x7f\x9e"     /* add $127, %al; sahf */
#define JB "\x0f\x82"
#define JA "\x0f\x87"
#define JNE "\x0f\x85"
#define JMP "\xe9"
#define CALL "\xe8"
#define LEA_RAX "\x48\x8d\x05"
#define LOCK_INCQ "\xf0\x48\xff\x05"

/* With the target in %rax, which lahf needs, it moves to %rcx meanwhile. */
#define SAVE SAVE_RAX FLAGS_TO_AX
#define RESTORE AX_TO_FLAGS LOAD_RAX
#define SAVE_MOVING SAVE_RCX RAX_TO_RCX FLAGS_TO_AX
#define RESTORE_MOVING AX_TO_FLAGS RCX_TO_RAX LOAD_RCX

#define LENGTH(code) (sizeof(code) - 1)

/* Offsets in the stubs. */
enum {
	CALL_COMPARE = 3,
	CALL_LINK = 10,
	CALL_COUNTER = 16
};
enum {
	JUMP_COMPARE = 19,
	JUMP_LOWER = 26,
	JUMP_HIGHER = 32,
	JUMP_COUNTER = 40
};
enum {
	JUMP_GATE_ENTRY = LENGTH(RESTORE_MOVING),
	CALL_GATE_ENTRY = 31
};
enum {
	GATE_RETPOLINE = 42,
	GATE_SAMPLE = 64,
	GATE_DATA = 96
};

struct code_cursor {
	uint8_t *out;        /* the stub's draft */
	const uint8_t *code; /* its address */
	size_t at;
};

static void put(struct code_cursor *cursor, const void *bytes, size_t length)
{
	bytes_copy(cursor->out + cursor->at, bytes, length);
	cursor->at += length;
}

#define PUT(cursor, code) put(cursor, code, LENGTH(code))

static void put_int32(struct code_cursor *cursor, uintptr_t value)
{
	put(cursor, &(int32_t){ (int32_t)value }, sizeof(int32_t));
}

static void put_relative(struct code_cursor *cursor, const void *to)
{
	put_int32(cursor, (uintptr_t)to - (uintptr_t)(cursor->code + cursor->at + sizeof(int32_t)));
}

#define PUT_RELATIVE(cursor, opcode, to) (PUT(cursor, opcode), put_relative(cursor, to))

/* The displacement of a short jump to the offset @to. */
static void put_short(struct code_cursor *cursor, size_t to)
{
	put(cursor, &(uint8_t){ (uint8_t)(to - cursor->at - 1) }, 1);
}

/* An instruction with a 64-bit register in its ModRM byte. */
static void put_with_register(struct code_cursor *cursor, uint8_t opcode, unsigned reg,
                              uint8_t modrm)
{
	uint8_t code[] = { (uint8_t)(REX_W | (reg & 8) >> 1), opcode,
		           (uint8_t)(modrm | (reg & 7) << 3) };

	put(cursor, code, sizeof(code));
}

static void put_compare(struct code_cursor *cursor, unsigned reg, const uintptr_t *target)
{
	put_with_register(cursor, 0x3b, reg, 0x05); /* cmp target(%rip), %reg */
	put_relative(cursor, target);
}

static void put_nop(struct code_cursor *cursor, size_t length)
{
	arch_make_nop(cursor->out + cursor->at, length);
	cursor->at += length;
}

static void put_restore(struct code_cursor *cursor, unsigned reg)
{
	if (reg == RAX)
		PUT(cursor, RESTORE_MOVING);
	else
		PUT(cursor, RESTORE);
}

size_t arch_link_length(const uint8_t *code)
{
	if (arch_is_call(code) || arch_is_jump(code))
		return ARCH_BRANCH_SIZE;
	if (code[0] == TWO_BYTE_OPCODE && (code[1] & 0xf0) == CONDITIONAL_JUMP)
		return ARCH_BRANCH_SIZE + 1;
	return 0;
}

void *arch_link_target(const uint8_t *code)
{
	const uint8_t *opcode = code + (code[0] == TWO_BYTE_OPCODE);

	return arch_branch_target(opcode, opcode);
}

bool arch_link_retarget(uint8_t *out, const uint8_t *code, const void *to)
{
	size_t escape = code[0] == TWO_BYTE_OPCODE;

	out[0] = code[0];
	return x86_make_branch(out + escape, code[escape], code + escape, to);
}

uint8_t *arch_node_inner_entry(const struct arch_stub *node)
{
	return node->code + (node->keeps_flags ? JUMP_COMPARE : CALL_COMPARE);
}

uint8_t *arch_node_entry(const struct arch_stub *node)
{
	if (!node->keeps_flags)
		return arch_node_inner_entry(node);
	return arch_node_inner_entry(node) -
	       (node->reg == RAX ? LENGTH(SAVE_MOVING) : LENGTH(SAVE));
}

uint8_t *arch_node_link(const struct arch_stub *node, unsigned side)
{
	if (node->keeps_flags)
		return node->code + (side ? JUMP_HIGHER : JUMP_LOWER);
	return side ? NULL : node->code + CALL_LINK;
}

uint8_t *arch_node_counter(const struct arch_stub *node)
{
	return node->code + (node->keeps_flags ? JUMP_COUNTER : CALL_COUNTER);
}

void arch_make_counter(uint8_t *out, const uint8_t *at, const void *hits)
{
	struct code_cursor cursor = { out, at, 0 };

	if (hits)
		PUT_RELATIVE(&cursor, LOCK_INCQ, hits);
	else
		arch_make_nop(out, ARCH_COUNTER_SIZE);
}

static void put_jump_node(struct code_cursor *cursor, unsigned reg, const uintptr_t *target,
                          const void *miss)
{
	if (reg == RAX)
		PUT(cursor, SAVE_MOVING);
	else
		PUT(cursor, SAVE);
	put_compare(cursor, reg == RAX ? RCX : reg, target);
	PUT_RELATIVE(cursor, JB, miss);
	PUT_RELATIVE(cursor, JA, miss);
	put_nop(cursor, JUMP_COUNTER - cursor->at);
	put_nop(cursor, ARCH_COUNTER_SIZE);
	put_restore(cursor, reg);
}

void arch_make_node(uint8_t *out, const struct arch_stub *node, const uintptr_t *target,
                    const void *miss)
{
	struct code_cursor cursor = { out, node->code,
		                      (size_t)(arch_node_entry(node) - node->code) };

	bytes_fill(out, ARCH_CELL_FILL, CELL_SIZE);
	if (node->keeps_flags) {
		put_jump_node(&cursor, node->reg, target, miss);
	} else {
		put_compare(&cursor, node->reg, target);
		PUT_RELATIVE(&cursor, JNE, miss);
		put_nop(&cursor, ARCH_COUNTER_SIZE);
	}
	PUT_RELATIVE(&cursor, JMP, (const void *)*target);
}

uint8_t *arch_gate_entry(const struct arch_stub *gate)
{
	return gate->code + (gate->keeps_flags ? JUMP_GATE_ENTRY : CALL_GATE_ENTRY);
}

uint8_t *arch_gate_inner_entry(const struct arch_stub *gate)
{
	size_t restore = gate->reg == RAX ? LENGTH(RESTORE_MOVING) : LENGTH(RESTORE);

	return arch_gate_entry(gate) - (gate->keeps_flags ? restore : 0);
}

static uintptr_t thread_offset(const void *variable)
{
	uintptr_t thread;

	__asm__("mov %%fs:0, %0" : "=r"(thread));
	return (uintptr_t)variable - thread;
}

static void put_countdown(struct code_cursor *cursor, const uint32_t *countdown)
{
	PUT(cursor, "\x64\x83\x2c\x25"); /* subl $1, %fs:countdown */
	put_int32(cursor, thread_offset(countdown));
	PUT(cursor, "\x01\x72"); /* jb */
	put_short(cursor, GATE_SAMPLE);
}

/* It goes to the sample with %rcx still saved. */
static void put_countdown_keeping_flags(struct code_cursor *cursor, const uint32_t *countdown)
{
	PUT(cursor, SAVE_RCX "\x64\x8b\x0c\x25"); /* mov %fs:countdown, %ecx */
	put_int32(cursor, thread_offset(countdown));
	PUT(cursor, "\xe3"); /* jrcxz */
	put_short(cursor, GATE_SAMPLE);
	PUT(cursor, "\x8d\x49\xff");     /* lea -1(%rcx), %ecx */
	PUT(cursor, "\x64\x89\x0c\x25"); /* mov %ecx, %fs:countdown */
	put_int32(cursor, thread_offset(countdown));
	PUT(cursor, LOAD_RCX);
}

/* The return is predicted to come back after the call, where speculation spins. */
static void put_retpoline(struct code_cursor *cursor, unsigned reg)
{
	PUT_RELATIVE(cursor, CALL, cursor->code + ARCH_GATE_DEEPER);
	PUT(cursor, "\xf3\x90\x0f\xae\xe8\xeb\xf9"); /* 1: pause; lfence; jmp 1b */
	put_with_register(cursor, 0x89, reg, 0x04);  /* mov %reg, (%rsp) */
	PUT(cursor, "\x24\xc3");                     /* ret */
}

void arch_make_gate(uint8_t *out, const struct arch_stub *gate, const uint32_t *countdown,
                    const void *bridge, void *data)
{
	struct code_cursor cursor = { out, gate->code,
		                      (size_t)(arch_gate_inner_entry(gate) - gate->code) };

	bytes_fill(out, ARCH_CELL_FILL, (size_t)ARCH_GATE_CELLS * CELL_SIZE);
	if (gate->keeps_flags) {
		put_restore(&cursor, gate->reg);
		put_countdown_keeping_flags(&cursor, countdown);
	} else {
		put_countdown(&cursor, countdown);
	}
	put_retpoline(&cursor, gate->reg);

	cursor.at = GATE_SAMPLE;
	if (gate->keeps_flags)
		PUT(&cursor, LOAD_RCX);
	PUT_RELATIVE(&cursor, CALL, bridge);
	PUT(&cursor, "\xeb"); /* jmp */
	put_short(&cursor, GATE_RETPOLINE);

	/* Never run. It is an instruction so that a disassembler keeps its bearings. */
	cursor.at = GATE_DATA;
	PUT_RELATIVE(&cursor, LEA_RAX, data);
}

void *arch_gate_data(const uint8_t *in_gate)
{
	const uint8_t *gate =
		(const uint8_t *)align_down((uintptr_t)in_gate, CELL_SIZE) - GATE_SAMPLE;
	const uint8_t *last_opcode_byte = gate + GATE_DATA + LENGTH(LEA_RAX) - 1;

	return arch_branch_target(last_opcode_byte, last_opcode_byte);
}
