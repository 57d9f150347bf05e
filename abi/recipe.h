/*
 * Where a function's arguments and result are found. The recorder works that out and leaves it in
 * the arena, before it answers for the function's site.
 */
#ifndef ABI_RECIPE_H
#define ABI_RECIPE_H

#include <stdatomic.h>
#include <stdint.h>

#define RECIPE_SLOTS (1U << 17)
#define RECIPE_SOURCES (1U << 15)
#define RECIPE_MAX_ARGUMENTS 32U

enum source_kind {
	SOURCE_NONE,
	SOURCE_GENERAL,  /* the general register with this DWARF number */
	SOURCE_VECTOR,   /* the low word of this vector register, from 0 */
	SOURCE_STACK,    /* the word this many bytes above the stack pointer at entry */
	SOURCE_CONSTANT, /* this number */
	SOURCE_ADDRESS,  /* the address this many bytes from the site */
};

struct value_source {
	uint32_t kind; /* enum source_kind */
	uint32_t is_string;
	int64_t where;
};

struct recipes {
	/* function << 32 | the place of its recipe. Open addressing, from the function's own id. */
	_Atomic uint64_t slots[RECIPE_SLOTS];
	/* A recipe is the result's source, then those of the arguments, then SOURCE_NONE. */
	struct value_source sources[RECIPE_SOURCES];
};

/* Ids come in runs, which a plain remainder would pile on one another. */
static inline uint32_t recipe_slot(uint32_t function, uint32_t attempt)
{
	return (function + attempt * attempt * 0x9e37U) % RECIPE_SLOTS;
}

#define RECIPE_ATTEMPTS 32U

#endif
