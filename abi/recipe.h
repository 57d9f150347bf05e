/*
 * How to get a function's values. The recorder works that out and leaves it in the arena, before it
 * answers for the function's site.
 *
 * A recipe has three programs for a stack machine without jumps. A word on its stack may be
 * missing, because memory could not be read or because it is not to be had at this moment. Whatever
 * is computed from such a word is missing too.
 */
#ifndef ABI_RECIPE_H
#define ABI_RECIPE_H

#include <stdatomic.h>
#include <stdint.h>

#define RECIPE_SLOTS (1U << 17)
#define RECIPE_WORDS (1U << 18)
#define RECIPE_ATTEMPTS 32U

#define RECIPE_MAX_STEPS 4096U /* of a program */
#define RECIPE_STACK 16U
/* Texts pass through the thread's stack. */
#define RECIPE_MAX_TEXT 128U
#define RECIPE_MAX_TEXTS 512U /* of one payload together */

enum step_op {
	/* These push a word. */
	STEP_MISSING,
	STEP_CONSTANT,
	STEP_GENERAL, /* the general register with this DWARF number */
	STEP_ENTERED, /* the same, as it was at entry */
	STEP_VECTOR,  /* the low word of this vector register, from 0 */
	STEP_STACK,   /* the address this many bytes above the stack pointer at entry */
	STEP_SITE,    /* the address this many bytes from the site */
	STEP_LITERAL, /* the address of the next steps, of which this many are text */
	STEP_COPY,    /* the word that lies this deep */

	/* These replace the top word. */
	STEP_LOAD,     /* by `size` bytes from this far after it */
	STEP_UNSIGNED, /* by `size` of its bits, from this one up */
	STEP_SIGNED,
	STEP_ORDER, /* a float of `size` bytes, by an integer that sorts as it does */

	/* These replace two. Where signs matter, `size` is 1 for signed words. */
	STEP_ADD,
	STEP_SUBTRACT,
	STEP_MULTIPLY,
	STEP_DIVIDE,
	STEP_REMAINDER,
	STEP_AND,
	STEP_OR,
	STEP_XOR,
	STEP_LEFT,
	STEP_RIGHT,
	STEP_RELATE, /* by whether the first stands to the second in one of these enum relations */
	STEP_BOTH,   /* these two need only one word, if that decides */
	STEP_EITHER,

	STEP_CHOOSE,  /* replaces three, as ?: does */
	STEP_COMPARE, /* replaces two texts by -1, 0 or 1; `size` has two bits of TEXT_TERMINATED */
	STEP_DROP,    /* removes the word that lies this deep */

	/* These move what is on top into the payload. */
	STEP_NUMBER,
	STEP_TEXT, /* an address and a length; `size` is an enum text_kind */
};

enum relation {
	RELATION_LESS = 1,
	RELATION_EQUAL = 2,
	RELATION_GREATER = 4,
};

enum text_kind {
	TEXT_COUNTED,
	TEXT_TERMINATED, /* a null byte may end it before its length */
	TEXT_OR_ADDRESS, /* it fills two fields: the first if it is printable, else the second */
};

/* A step is one word: operand (48 bits, signed) | size (8 bits) | op (8 bits). */
#define STEP_OPERAND_SHIFT 16

static inline uint64_t step_make(enum step_op op, unsigned size, int64_t operand)
{
	return (uint64_t)operand << STEP_OPERAND_SHIFT | size << 8 | op;
}

static inline enum step_op step_op(uint64_t step)
{
	return (enum step_op)(uint8_t)step;
}

static inline unsigned step_size(uint64_t step)
{
	return (uint8_t)(step >> 8);
}

static inline int64_t step_operand(uint64_t step)
{
	return (int64_t)step >> STEP_OPERAND_SHIFT;
}

struct recipe_program {
	uint16_t steps;
	uint8_t fields, texts; /* how many it fills */
	/* What it needs of the thread's stack, which may be small. */
	uint8_t depth, loads;
};

enum recipe_flag {
	RECIPE_NEEDS_ENTRY = 1, /* the result's program has a STEP_ENTERED */
	/* After a slow call the arguments' program runs again, for more fields of the result. */
	RECIPE_LATE = 2,
};

/* The programs' steps follow it, in this order. */
struct recipe {
	struct recipe_program condition; /* leaves a word on the stack, if it has steps */
	struct recipe_program arguments, result;
	uint16_t flags;
	uint32_t unused;
};

#define RECIPE_HEADER_WORDS (sizeof(struct recipe) / sizeof(uint64_t))

struct recipes {
	/*
	 * Following a pointer takes a system call. If @patience is not 0, a thread earns time for
	 * that at one tick in so many, and saves up at most @burst_ticks of waiting.
	 */
	_Atomic uint32_t patience;
	_Atomic uint64_t burst_ticks;
	_Atomic uint64_t kept_ticks; /* the duration filter keeps calls this long; or 0 */

	/* function << 32 | the place of its recipe. Open addressing, from the function's own id. */
	_Atomic uint64_t slots[RECIPE_SLOTS];
	uint64_t words[RECIPE_WORDS];
};

/* Ids come in runs, which a plain remainder would pile on one another. */
static inline uint32_t recipe_slot(uint32_t function, uint32_t attempt)
{
	return (function + attempt * attempt * 0x9e37U) % RECIPE_SLOTS;
}

#endif
