/* The registers that carry arguments and results, as the recorder's C code finds them. */
#ifndef ARCH_VALUES_H
#define ARCH_VALUES_H

#include <stdint.h>

/* By their DWARF numbers. */
#define ARCH_FIRST_ARGUMENT 5
#define ARCH_SECOND_ARGUMENT 4
#define ARCH_RESULT 0

/* As ENTER_C in record_call.S pushes them. */
struct arch_registers {
	uint64_t rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax;
};

/* By DWARF's @number; 0 for a register that carries no value. */
static inline uint64_t arch_general_register(const struct arch_registers *saved, uint32_t number)
{
	const uint64_t *const by_number[] = {
		&saved->rax, &saved->rdx,      &saved->rcx, [4] = &saved->rsi,
		&saved->rdi, [8] = &saved->r8, &saved->r9,
	};

	return number < sizeof(by_number) / sizeof(by_number[0]) && by_number[number]
	               ? *by_number[number]
	               : 0;
}

static inline uintptr_t arch_frame_pointer(const struct arch_registers *saved)
{
	return saved->rbp;
}

/* The low word of one of the first eight. The library never touches them, so they are not saved. */
static inline uint64_t arch_vector_register(uint32_t number)
{
	uint64_t word = 0;

	__asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
	                 "cmp $\\n, %1\n"
	                 "jne 1f\n"
	                 "movq %%xmm\\n, %0\n"
	                 "1:\n"
	                 ".endr"
	                 : "+&r"(word)
	                 : "r"(number)
	                 : "cc");
	return word;
}

#endif
