/* x86_64/arch_values.h describes these names. */
#ifndef ARCH_VALUES_H
#define ARCH_VALUES_H

#include <stdint.h>

#define A64_ARGUMENT_REGISTERS 8

#define ARCH_FIRST_ARGUMENT 0
#define ARCH_SECOND_ARGUMENT 1
#define ARCH_RESULT 0

/* As record_call.S saves them. */
struct arch_registers {
	uint64_t x[A64_ARGUMENT_REGISTERS];
};

static inline uint64_t arch_general_register(const struct arch_registers *saved, uint32_t number)
{
	return number < A64_ARGUMENT_REGISTERS ? saved->x[number] : 0;
}

/* It is not among them. */
static inline uintptr_t arch_frame_pointer(const struct arch_registers *saved)
{
	(void)saved;
	return 0;
}

/* The assembler knows no vector register here, so the instruction is spelled out. */
static inline uint64_t arch_vector_register(uint32_t number)
{
	register uint64_t word __asm__("x9") = 0;

	__asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
	                 "cmp %w1, #\\n\n"
	                 "b.ne 1f\n"
	                 ".inst 0x9e660009 | \\n << 5\n" /* fmov x9, d\n */
	                 "1:\n"
	                 ".endr"
	                 : "+&r"(word)
	                 : "r"(number)
	                 : "cc");
	return word;
}

#endif
