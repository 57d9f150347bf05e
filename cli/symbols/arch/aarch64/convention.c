/* AAPCS64, as Linux has it. */
#include "cli/symbols/convention.h"

#include "common/macros.h"

#define WORD UINT64_C(8)
#define REGISTERS 8U
#define MAX_MEMBERS 4U
#define DWARF_V0 64U

/* How many vector registers a float, a short vector or a homogeneous aggregate of them takes. */
static uint32_t vectors_for(const struct shape *shape)
{
	const struct piece *first = shape->pieces;
	uint64_t covered = 0;

	if (!shape->count || shape->by_reference || first->kind == PIECE_INTEGER ||
	    first->size > 2 * WORD || shape->size > (uint64_t)MAX_MEMBERS * first->size)
		return 0;
	for (const struct piece *piece = first; piece < first + shape->count; piece++) {
		if (piece->kind != first->kind || piece->size != first->size)
			return 0;
		covered |= UINT64_C(1) << piece->offset;
	}
	if ((uint64_t)__builtin_popcountll(covered) * first->size != shape->size)
		return 0;
	return (uint32_t)(shape->size / first->size);
}

/* A large result's address comes in x8, which is no argument's register. */
static struct value_source place_result(struct placement *placement, const struct shape *shape)
{
	(void)placement;
	return (struct value_source){ .kind = vectors_for(shape) ? SOURCE_VECTOR : SOURCE_GENERAL };
}

static struct value_source place_argument(struct placement *placement, const struct shape *shape)
{
	uint32_t vectors = vectors_for(shape);
	bool indirect = shape->by_reference || (!vectors && shape->size > 2 * WORD);
	uint64_t size = indirect ? WORD : shape->size;
	uint64_t align = indirect ? WORD : min(shape->align, 2 * WORD);
	uint32_t count = vectors ?: (uint32_t)(align_up(size, WORD) / WORD);
	uint32_t *next = vectors ? &placement->vector : &placement->general;

	placement->lost |= shape->unknown && !shape->by_reference;
	if (!vectors && align == 2 * WORD)
		*next += *next % 2;
	if (*next + count > REGISTERS) {
		*next = REGISTERS;
		return (struct value_source){ .kind = SOURCE_STACK,
			                      .where = placement_push(placement, size, align) };
	}
	*next += count;
	return (struct value_source){ .kind = vectors ? SOURCE_VECTOR : SOURCE_GENERAL,
		                      .where = (int32_t)(*next - count) };
}

static struct value_source by_number(uint64_t number)
{
	if (number - DWARF_V0 < REGISTERS)
		return (struct value_source){ .kind = SOURCE_VECTOR,
			                      .where = (int32_t)(number - DWARF_V0) };
	if (number < REGISTERS)
		return (struct value_source){ .kind = SOURCE_GENERAL, .where = (int32_t)number };
	return (struct value_source){ .kind = SOURCE_NONE };
}

const struct convention convention_aarch64 = { place_result, place_argument, by_number };
