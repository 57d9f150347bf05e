/* Diverting the loader's empty function on aarch64. x86_64/arch_loader.h describes the names. */
#ifndef ARCH_LOADER_H
#define ARCH_LOADER_H

#include "arch_text.h"
#include "base/string.h"

#define ARCH_FAR_JUMP_SIZE 16

static inline uint8_t *arch_room_in_empty_function(uint8_t *function)
{
	uint8_t *end = function + (a64_read(function) == A64_BTI_C ? 4 : 0);

	return a64_read(end) == 0xd65f03c0U ? end : NULL; /* ret */
}

static inline void arch_make_far_jump(uint8_t *code, void (*target)(void))
{
	static const uint32_t words[] = { 0x58000050U, 0xd61f0200U }; /* ldr x16, .+8; br x16 */

	bytes_copy(code, words, sizeof(words));
	bytes_copy(code + sizeof(words), (const void *)&target, sizeof(target));
}

#endif
