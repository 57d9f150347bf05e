#include "cli/symbols/convention.h"

#include <elf.h>

#include "common/macros.h"

#define SLOT UINT64_C(8)
#define MAX_STACK (UINT64_C(1) << 30)

const struct convention *convention_by_machine(unsigned machine)
{
	switch (machine) {
	case EM_X86_64:
		return &convention_x86_64;
	case EM_AARCH64:
		return &convention_aarch64;
	default:
		return NULL;
	}
}

int32_t placement_push(struct placement *placement, uint64_t size, uint64_t align)
{
	uint64_t offset = align_up(placement->stack, max(align, SLOT));

	if (size > MAX_STACK || offset > MAX_STACK) {
		placement->lost = true;
		return 0;
	}
	placement->stack = offset + align_up(size, SLOT);
	return (int32_t)offset;
}
