/* Where each CPU's calling convention puts arguments and results. */
#ifndef CLI_SYMBOLS_CONVENTION_H
#define CLI_SYMBOLS_CONVENTION_H

#include <stdbool.h>
#include <stddef.h>

#include "abi/recipe.h"

/* Nothing larger travels in registers. */
#define SHAPE_MAX_SIZE 64

enum piece_kind {
	PIECE_INTEGER,
	PIECE_FLOAT,
	PIECE_LONG_DOUBLE,
	PIECE_VECTOR,
};

/* A scalar within a value. */
struct piece {
	enum piece_kind kind;
	uint32_t offset, size;
};

/* All that a convention asks about a type. */
struct shape {
	uint64_t size, align;
	bool aggregate;
	bool misaligned;   /* some piece is, as in a packed struct */
	bool by_reference; /* a C++ class that cannot be copied bit by bit */
	bool unknown;
	size_t count; /* 0 if it is larger than SHAPE_MAX_SIZE */
	struct piece pieces[SHAPE_MAX_SIZE];
};

/* What one call has used up. Zero it to begin. */
struct placement {
	uint32_t general, vector;
	uint64_t stack;
	bool lost; /* nothing further can be placed */
};

/* Only a scalar's source means anything; the others just take up their room. */
struct convention {
	/* Comes first, unless there is no result, since it may take a hidden argument. */
	struct value_source (*result)(struct placement *placement, const struct shape *shape);
	struct value_source (*argument)(struct placement *placement, const struct shape *shape);
	/* The register with DWARF's @number, if it can carry an argument; else SOURCE_NONE. */
	struct value_source (*by_number)(uint64_t number);
};

extern const struct convention convention_x86_64, convention_aarch64;

/* NULL for another CPU. */
const struct convention *convention_by_machine(unsigned machine);

/* Takes room for @shape on the stack, and returns its offset among the arguments there. */
int32_t placement_push(struct placement *placement, uint64_t size, uint64_t align);

#endif
