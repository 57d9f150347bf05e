/* The System V calling convention for x86-64. */
#include "cli/symbols/convention.h"

#include "common/macros.h"

#define WORD 8U
#define VECTORS 8U
#define DWARF_RAX 0
#define DWARF_XMM0 17U

static const int32_t generals[] = { 5, 4, 1, 2, 8, 9 }; /* rdi, rsi, rdx, rcx, r8, r9 */

/* The registers that a value takes, if it travels in any. */
struct needs {
	uint32_t general, vector;
	bool memory;
	bool x87;      /* in memory as an argument, but not as a result */
	bool doubtful; /* it depends on the compiler or its flags */
};

static struct needs classify(const struct shape *shape)
{
	struct needs needs = { 0 };
	uint32_t integer = 0, vector = 0, x87 = 0; /* a bit for each word */

	for (const struct piece *piece = shape->pieces; piece < shape->pieces + shape->count;
	     piece++) {
		uint32_t first = 1U << piece->offset / WORD;
		uint32_t last = 1U << (piece->offset + piece->size - 1) / WORD;

		if (piece->kind == PIECE_INTEGER)
			integer |= first | last;
		else if (piece->kind == PIECE_LONG_DOUBLE)
			x87 |= first | last;
		else
			vector |= first;
		needs.doubtful |= piece->size > 2 * WORD && piece->size == shape->size;
	}
	needs.x87 = x87 && !integer && !vector && (shape->size <= 2 * WORD || !shape->aggregate);
	needs.memory = x87 || shape->size > 2 * WORD || shape->misaligned;
	needs.general = (uint32_t)__builtin_popcount(integer);
	needs.vector = (uint32_t)__builtin_popcount(vector & ~integer);
	return needs;
}

static struct value_source place_result(struct placement *placement, const struct shape *shape)
{
	struct needs needs = classify(shape);

	if (shape->by_reference || (needs.memory && !needs.x87))
		placement->general++;
	placement->lost |= !shape->by_reference && (shape->unknown || needs.doubtful);
	if (needs.vector)
		return (struct value_source){ .kind = SOURCE_VECTOR };
	return (struct value_source){ .kind = SOURCE_GENERAL, .where = DWARF_RAX };
}

static struct value_source place_argument(struct placement *placement, const struct shape *shape)
{
	struct needs needs = shape->by_reference ? (struct needs){ .general = 1 } : classify(shape);
	struct value_source source = { .kind = SOURCE_VECTOR, .where = (int32_t)placement->vector };

	placement->lost |= !shape->by_reference && (shape->unknown || needs.doubtful);
	if (needs.memory || placement->general + needs.general > ARRAY_SIZE(generals) ||
	    placement->vector + needs.vector > VECTORS) {
		int32_t offset = shape->by_reference
		                         ? placement_push(placement, WORD, WORD)
		                         : placement_push(placement, shape->size, shape->align);

		/* Compilers disagree on how a 128-bit integer lies on the stack. */
		placement->lost |= !shape->aggregate && needs.general == 2;
		/* The return address comes first. */
		return (struct value_source){ .kind = SOURCE_STACK, .where = offset + (int)WORD };
	}
	if (needs.general)
		source = (struct value_source){ .kind = SOURCE_GENERAL,
			                        .where = generals[placement->general] };
	placement->general += needs.general;
	placement->vector += needs.vector;
	return source;
}

static struct value_source by_number(uint64_t number)
{
	if (number - DWARF_XMM0 < VECTORS)
		return (struct value_source){ .kind = SOURCE_VECTOR,
			                      .where = (int32_t)(number - DWARF_XMM0) };
	for (size_t i = 0; i < ARRAY_SIZE(generals); i++)
		if (number == (uint64_t)generals[i])
			return (struct value_source){ .kind = SOURCE_GENERAL,
				                      .where = generals[i] };
	return (struct value_source){ .kind = SOURCE_NONE };
}

const struct convention convention_x86_64 = { place_result, place_argument, by_number };
