/* Where each CPU's calling convention puts arguments and results. */
#ifndef CLI_SYMBOLS_CONVENTION_H
#define CLI_SYMBOLS_CONVENTION_H

#include <stdbool.h>
#include <stddef.h>

#include "abi/recipe.h"

/* Nothing larger travels in registers. */
#define SHAPE_MAX_SIZE 64
#define PLACE_MAX_PARTS 4

enum piece_kind {
	PIECE_INTEGER,
	PIECE_FLOAT,
	PIECE_LONG_DOUBLE,
	PIECE_VECTOR,
};

/* A scalar within a value. */
struct scalar {
	enum piece_kind kind;
	uint32_t offset, size;
};

/* Whether a value is copied bit by bit. A C++ class with a destructor, for one, is not. */
enum passing {
	PASS_BY_VALUE,
	PASS_EITHER_WAY, /* the debugging information does not tell */
	PASS_BY_REFERENCE,
};

/* All that a convention asks about a type. */
struct shape {
	uint64_t size;             /* 0 if it is not known */
	uint64_t align, max_align; /* DWARF does not record packing, so only the bounds are known */
	enum passing passing;
	bool aggregate;
	bool misaligned; /* some piece is, as in a packed struct */
	bool overlaid;   /* a union or an empty member may hide something under its floats */
	bool doubtful;   /* the pieces may not be what the compiler went by */
	bool maybe_quad; /* its long doubles may be those of -mlong-double-128 */
	size_t count;    /* 0 if it is larger than SHAPE_MAX_SIZE */
	struct scalar pieces[SHAPE_MAX_SIZE];
};

/* @size bytes of a value, from @offset on, are the low bytes of what @source yields. */
struct value_part {
	enum step_op source; /* one that pushes a word */
	int64_t where;       /* its operand */
	uint32_t offset, size;
};

/* Where a value is. With no parts, that is not known. */
struct value_place {
	unsigned loads; /* if not 0, the one part is an address, to be followed this many times */
	size_t count;
	struct value_part parts[PLACE_MAX_PARTS];
};

/* What one call has used up. Zero it to begin. */
struct placement {
	uint32_t general, vector;
	uint64_t stack;
	bool lost;         /* nothing further can be placed */
	bool only_general; /* further places hold only if they are in general registers */
};

/* Where a function keeps a parameter once its frame is built. */
struct home {
	unsigned base; /* DWARF's number of a register */
	int64_t offset;
	uint64_t size;
	bool is_bool;
};

struct convention {
	/* Comes first, unless there is no result, since it may take a hidden argument. */
	struct value_place (*result)(struct placement *placement, const struct shape *shape);
	/* The place means nothing if the placement is lost. */
	struct value_place (*argument)(struct placement *placement, const struct shape *shape);
	/* The turn, from 1, in which arguments take the register with DWARF's @number; else 0. */
	unsigned (*turn)(uint64_t number);
	/* The registers that a function with this @code begins by storing in @home. It may be NULL.
	 */
	struct value_place (*stored)(const uint8_t *code, size_t size, const struct home *home);
	bool splits_structs; /* to clang, each of a struct's registers is an argument of its own */
	unsigned first_vector;  /* DWARF's number of it */
	unsigned frame_pointer; /* the same, if it lies two words below the arguments; else 0 */
	unsigned first_slot;    /* from the stack pointer at entry to the arguments on the stack */
};

extern const struct convention convention_x86_64, convention_aarch64;

struct value_place stored_on_x86_64(const uint8_t *code, size_t size, const struct home *home);

/*
 * Whether a function's @code shows that it is no ms_abi function. @struct_size is that of its
 * result, or 0 if that is no struct.
 */
bool ms_abi_is_refuted(const uint8_t *code, size_t size, uint64_t struct_size);

/* Whether it shows that long doubles are those of the x87. */
bool quads_are_refuted(const uint8_t *code, size_t size);

/* Any other struct is returned through an address, which comes before the arguments. */
static inline bool ms_abi_returns_in_rax(uint64_t struct_size)
{
	return struct_size <= sizeof(uint64_t) && !(struct_size & (struct_size - 1));
}

/* NULL for another CPU. */
const struct convention *convention_by_machine(unsigned machine);

/* What a pointer is like. */
extern const struct shape shape_of_address;

static inline struct value_place place_in(enum step_op source, int64_t where, unsigned loads)
{
	return (struct value_place){ loads, 1, { { source, where, 0, sizeof(uint64_t) } } };
}

/* Takes room for @shape on the stack, where the arguments begin at @first_slot. */
struct value_place placement_push(struct placement *placement, const struct shape *shape,
                                  unsigned first_slot);

#endif
