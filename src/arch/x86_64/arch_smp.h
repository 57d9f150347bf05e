/* What the switch between one thread and many writes. */
#ifndef ARCH_SMP_H
#define ARCH_SMP_H

#include <stdint.h>

#define ARCH_SMP_SWITCHES 1

/* The ds prefix does nothing, and unlike a NOP it leaves the instruction's start where it was. */
#define ARCH_SMP_LOCKED 0xf0
#define ARCH_SMP_UNLOCKED 0x3e

#define ARCH_FAR_JUMP_SIZE 14

/* Writes a jump that works at any address and keeps every register: jmp *0(%rip), then @to. */
static inline void arch_make_far_jump(uint8_t *out, uintptr_t to)
{
	static const uint8_t jump[] = { 0xff, 0x25, 0, 0, 0, 0 };

	__builtin_memcpy(out, jump, sizeof(jump));
	__builtin_memcpy(out + sizeof(jump), &to, sizeof(to));
}

#endif
