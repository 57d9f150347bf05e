/* For a CPU whose instructions latent does not know. x86_64/arch_text.h describes each name. */
#ifndef ARCH_TEXT_H
#define ARCH_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define ARCH_CAN_PATCH 0
#define ARCH_INSN_MAX 8
#define ARCH_INSN_ALIGN 1
#define ARCH_BRANCH_SIZE 4
#define ARCH_BRANCH_REACH (1L << 20)
#define ARCH_DATA_IS_NEAR 0

/* Never written: no batch is made. */
#define ARCH_GUARD_SKIP "\0"
#define ARCH_GUARD_HOLD "\0"
#define ARCH_GUARD_TRAP "\0"

static inline bool arch_make_jump(uint8_t *out, const void *from, const void *to)
{
	return false;
}

static inline bool arch_make_call(uint8_t *out, const void *from, const void *to)
{
	return false;
}

static inline bool arch_can_store(const uint8_t *old, const uint8_t *new)
{
	return false;
}

static inline bool arch_can_skip(const uint8_t *old, const uint8_t *new, size_t length)
{
	return false;
}

static inline void arch_flush_code(const void *start, size_t length)
{
	__builtin___clear_cache((char *)start, (char *)start + length);
}

static inline void arch_make_nop(uint8_t *out, size_t length)
{
	__builtin_trap();
}

static inline void arch_fill_nops(uint8_t *out, size_t length)
{
	__builtin_trap();
}

static inline bool arch_unmap_interrupts(void)
{
	return false;
}

static inline int arch_code_protection(const void *address)
{
	return 0;
}

#pragma GCC diagnostic pop

#endif
