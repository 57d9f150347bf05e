/* Running a recipe's programs. Safe at any instruction, and on any steps. */
#ifndef RECORD_MACHINE_H
#define RECORD_MACHINE_H

#include <stdbool.h>
#include <stddef.h>

#include "abi/recipe.h"
#include "trace/format.h"

struct arch_registers;

/* Where a program's words come from. What is NULL or 0 is absent. */
struct moment {
	const struct arch_registers *registers, *entered;
	uintptr_t sp, site;
	bool vectors;  /* those registers are the program's as they stand */
	bool rationed; /* as a peeker's */
};

/* A payload that is being filled, as trace/format.h describes it. */
struct payload_draft {
	uint64_t *words;
	unsigned count, filled;
	char *text;
	const char *text_end; /* there is room for one byte more */
	struct trace_missing missing;
};

/*
 * Returns whether the program left a word that is known and is not 0. @payload may be NULL. Sets
 * @start as peeker_finish() returns it.
 */
bool machine_run(const volatile uint64_t *steps, const struct recipe_program *program,
                 const struct moment *moment, struct payload_draft *payload, uint64_t *start);

#endif
