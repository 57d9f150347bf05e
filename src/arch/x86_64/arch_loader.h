/* Diverting the empty function that the loader calls for debuggers. */
#ifndef ARCH_LOADER_H
#define ARCH_LOADER_H

#include "arch_text.h"
#include "base/string.h"

#define ARCH_FAR_JUMP_SIZE 14

/* Where a branch can take the place of the return, and of the padding after it; or NULL. */
static inline uint8_t *arch_room_in_empty_function(uint8_t *function)
{
	static const char *const padded_returns[] = { "\xc3\x66\x66\x2e\x0f",
		                                      "\xc3\x66\x2e\x0f\x1f",
		                                      "\xc3\x90\x90\x90\x90",
		                                      "\xc3\xcc\xcc\xcc\xcc" };
	uint8_t *end =
		function + (bytes_equal(function, "\xf3\x0f\x1e\xfa", 4) ? 4 : 0); /* endbr64 */

	for (size_t i = 0; i < sizeof(padded_returns) / sizeof(*padded_returns); i++)
		if (bytes_equal(end, padded_returns[i], ARCH_BRANCH_SIZE))
			return end;
	return NULL;
}

/* Writes code that jumps to @target from anywhere, as a PLT entry does. */
static inline void arch_make_far_jump(uint8_t *code, void (*target)(void))
{
	bytes_copy(code, "\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
	bytes_copy(code + 6, (const void *)&target, sizeof(target));
}

#endif
