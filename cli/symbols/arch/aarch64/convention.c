/* AAPCS64, as Linux has it. */
#include "cli/symbols/convention.h"

#include "common/macros.h"

#define WORD UINT64_C(8)
#define REGISTERS 8U
#define DWARF_V0 64U

/* How many vector registers a float, a short vector or a homogeneous aggregate of them takes. */
static uint32_t vectors_for(const struct shape *shape)
{
	const struct scalar *first = shape->pieces;
	uint64_t covered = 0;

	if (!shape->count || first->kind == PIECE_INTEGER || first->size > 2 * WORD ||
	    shape->size > (uint64_t)PLACE_MAX_PARTS * first->size)
		return 0;
	for (const struct scalar *piece = first; piece < first + shape->count; piece++) {
		if (piece->kind != first->kind || piece->size != first->size)
			return 0;
		covered |= UINT64_C(1) << piece->offset;
	}
	if ((uint64_t)__builtin_popcountll(covered) * first->size != shape->size)
		return 0;
	return (uint32_t)(shape->size / first->size);
}

static struct value_place place_copy(struct placement *placement, const struct shape *shape)
{
	uint32_t vectors = vectors_for(shape);
	uint32_t size = vectors ? shape->pieces->size : WORD;
	uint32_t *next = vectors ? &placement->vector : &placement->general;
	struct value_place place = { .count = vectors ?: align_up(shape->size, WORD) / WORD };

	if (!vectors && *next % 2 && shape->max_align > WORD) {
		placement->lost |= shape->align <= WORD;
		++*next;
	}
	if (*next + place.count > REGISTERS) {
		*next = REGISTERS;
		return placement_push(placement, shape, 0);
	}
	for (uint32_t i = 0; i < place.count; i++)
		place.parts[i] = (struct value_part){ vectors ? STEP_VECTOR : STEP_GENERAL,
			                              (*next)++, i * size, size };
	return place;
}

static struct value_place place_argument(struct placement *placement, const struct shape *shape)
{
	bool floats = vectors_for(shape);
	bool indirect = shape->passing == PASS_BY_REFERENCE || (!floats && shape->size > 2 * WORD);
	struct value_place place = place_copy(placement, indirect ? &shape_of_address : shape);

	if (shape->passing != PASS_BY_REFERENCE)
		placement->lost |= (shape->doubtful && shape->size <= SHAPE_MAX_SIZE) ||
		                   (floats && shape->overlaid) ||
		                   (!indirect && shape->passing == PASS_EITHER_WAY);
	place.loads += indirect;
	return place;
}

/* A large result's address comes in x8, which is no argument's register, and is not kept. */
static struct value_place place_result(struct placement *placement, const struct shape *shape)
{
	struct placement own = { 0 };
	struct value_place place = place_argument(&own, shape);

	(void)placement;
	return own.lost || place.loads ? (struct value_place){ 0 } : place;
}

static unsigned turn(uint64_t number)
{
	if (number - DWARF_V0 < REGISTERS)
		return (unsigned)number - DWARF_V0 + 1;
	return number < REGISTERS ? (unsigned)number + 1 : 0;
}

const struct convention convention_aarch64 = {
	.result = place_result,
	.argument = place_argument,
	.turn = turn,
	.first_vector = DWARF_V0,
};
