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

const struct shape shape_of_address = {
	.size = SLOT,
	.align = SLOT,
	.max_align = SLOT,
	.count = 1,
	.pieces = { { PIECE_INTEGER, 0, SLOT } },
};

struct value_place placement_push(struct placement *placement, const struct shape *shape,
                                  unsigned first_slot)
{
	uint64_t offset = align_up(placement->stack, max(shape->align, SLOT));

	placement->lost |= shape->size > MAX_STACK || offset > MAX_STACK ||
	                   offset != align_up(offset, max(shape->max_align, SLOT));
	placement->stack = offset + align_up(shape->size, SLOT);
	return place_in(STEP_STACK, (int64_t)(offset + first_slot), 1);
}
