/* An instruction-length decoder for 64-bit mode. It does not check that an instruction exists. */
#ifndef COMMON_ARCH_X86_64_DECODE_H
#define COMMON_ARCH_X86_64_DECODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct insn {
	const uint8_t *code;
	size_t size;
	size_t length;   /* so far; it may run past size */
	size_t operands; /* where the opcode ends */
	size_t relative; /* where a 32-bit distance from the instruction's end is, or 0 */
	bool has_modrm;  /* at `operands` */
	bool high_base, high_index; /* these registers count from r8 */
	bool short_operand, wide_operand, short_address;
};

/* False if the instruction at @code is unknown or longer than @size. */
bool x86_decode(struct insn *insn, const uint8_t *code, size_t size);

#endif
