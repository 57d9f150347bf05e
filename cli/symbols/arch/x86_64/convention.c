/* The System V calling convention for x86-64. */
#include "cli/symbols/convention.h"

#include "common/macros.h"

#define WORD 8U
#define VECTORS 8U
#define DWARF_RAX 0
#define DWARF_RDX 1
#define DWARF_RBP 6
#define DWARF_XMM0 17U

static const uint8_t generals[] = { 5, 4, 1, 2, 8, 9 }; /* rdi, rsi, rdx, rcx, r8, r9 */

/* The registers that a value takes, if it travels in any. */
struct needs {
	uint32_t general, vector; /* a bit for each word that takes one */
	bool memory;
	bool x87;      /* in memory as an argument, but not as a result */
	bool blurred;  /* it travels in registers, but which is not certain */
	bool doubtful; /* not even that is */
};

static uint32_t words_of(uint32_t bytes)
{
	return (bytes & 0xff ? 1U : 0) | (bytes & 0xff00 ? 2U : 0);
}

/* DWARF leaves out bit-fields without a name. To gcc they make a word an integer. */
static bool may_hide_integers(const struct shape *shape, uint32_t general, uint32_t covered)
{
	uint32_t all = (1U << shape->size) - 1;

	if (shape->size == 1 && !covered && !shape->overlaid)
		return false;
	return words_of(shape->overlaid ? all : all & ~covered) & ~general;
}

static struct needs classify_small(const struct shape *shape)
{
	struct needs needs = { .doubtful = shape->doubtful, .memory = shape->misaligned };
	uint32_t covered = 0;

	for (const struct scalar *piece = shape->pieces; piece < shape->pieces + shape->count;
	     piece++) {
		uint32_t bytes = ((1U << piece->size) - 1) << piece->offset;

		covered |= bytes;
		if (piece->kind == PIECE_INTEGER)
			needs.general |= words_of(bytes);
		else if (piece->kind == PIECE_LONG_DOUBLE)
			needs.memory = needs.x87 = true;
		else
			needs.vector |= 1U << piece->offset / WORD;
	}
	needs.vector &= ~needs.general;
	needs.doubtful |= needs.x87 && (shape->count > 1 || shape->overlaid);
	needs.blurred = !needs.memory && may_hide_integers(shape, needs.general, covered);
	return needs;
}

static struct needs classify(const struct shape *shape)
{
	struct needs needs = { .memory = true };

	if (shape->size <= UINT64_C(2) * WORD)
		return classify_small(shape);
	needs.x87 = !shape->aggregate && shape->pieces->kind == PIECE_LONG_DOUBLE;
	needs.doubtful = (shape->doubtful && shape->size <= SHAPE_MAX_SIZE) ||
	                 (needs.x87 && shape->maybe_quad);
	/* One wide vector has a register if the compiler was told that there are such. */
	for (size_t i = 0; i < shape->count; i++)
		needs.doubtful |= shape->pieces[i].size == shape->size;
	return needs;
}

static struct value_place take_registers(struct needs needs, const uint8_t *numbers,
                                         struct placement *placement)
{
	struct value_place place = { 0 };

	for (uint32_t word = 0; word < 2; word++) {
		if (needs.general >> word & 1)
			place.parts[place.count++] =
				(struct value_part){ STEP_GENERAL, numbers[placement->general++],
				                     word * WORD, WORD };
		if (needs.vector >> word & 1)
			place.parts[place.count++] =
				(struct value_part){ STEP_VECTOR, placement->vector++, word * WORD,
				                     WORD };
	}
	return place;
}

static struct value_place place_result(struct placement *placement, const struct shape *shape)
{
	struct needs needs = classify(shape);

	if (shape->passing == PASS_BY_REFERENCE ||
	    (needs.memory && !needs.x87 && !needs.doubtful)) {
		placement->general++;
		return place_in(STEP_GENERAL, DWARF_RAX, 1);
	}
	placement->lost |= needs.doubtful || shape->passing == PASS_EITHER_WAY;
	if (placement->lost || needs.blurred || needs.x87)
		return (struct value_place){ 0 };
	return take_registers(needs, (const uint8_t[]){ DWARF_RAX, DWARF_RDX },
	                      &(struct placement){ 0 });
}

static struct value_place place_copy(struct placement *placement, const struct shape *shape)
{
	struct needs needs = classify(shape);

	placement->lost |= needs.doubtful || needs.blurred || shape->passing == PASS_EITHER_WAY;
	/* A quad takes a vector register, and no room on the stack. */
	placement->lost |= placement->only_general && needs.general && needs.vector;
	placement->only_general |= needs.x87 && shape->maybe_quad;
	if (!needs.memory &&
	    placement->general + (unsigned)__builtin_popcount(needs.general) <= sizeof(generals) &&
	    placement->vector + (unsigned)__builtin_popcount(needs.vector) <= VECTORS)
		return take_registers(needs, generals, placement);
	/* Compilers disagree on how a 128-bit integer lies on the stack. */
	placement->lost |= !shape->aggregate && needs.general == 3;
	return placement_push(placement, shape, WORD);
}

static struct value_place place_argument(struct placement *placement, const struct shape *shape)
{
	bool indirect = shape->passing == PASS_BY_REFERENCE;
	struct value_place place = place_copy(placement, indirect ? &shape_of_address : shape);

	place.loads += indirect;
	return place;
}

static unsigned turn(uint64_t number)
{
	if (number - DWARF_XMM0 < VECTORS)
		return (unsigned)number - DWARF_XMM0 + 1;
	for (unsigned i = 0; i < sizeof(generals); i++)
		if (number == generals[i])
			return i + 1;
	return 0;
}

const struct convention convention_x86_64 = {
	.result = place_result,
	.argument = place_argument,
	.stored = stored_on_x86_64,
	.turn = turn,
	.splits_structs = true,
	.first_vector = DWARF_XMM0,
	.frame_pointer = DWARF_RBP,
	.first_slot = WORD,
};
