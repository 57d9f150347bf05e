/* Tells functions from other parts of the code, and proves that their entries can be moved. */
#ifndef CLI_SYMBOLS_ENTRIES_JUDGE_H
#define CLI_SYMBOLS_ENTRIES_JUDGE_H

#include "cli/symbols/entries/entries.h"
#include "cli/symbols/entries/ways.h"

/* Adds every function to @entries, in order. */
void judge_functions(struct entries *entries, struct binary *binary, const struct ways *ways);

/* The instructions of an entry. */
struct prologue {
	struct instruction pad; /* of length 0 if there is none */
	struct instruction moved[MOVE_MAX];
	size_t count;
};

/* Reads those that start before @least bytes from the site, up to any that ends the function. */
bool prologue_read(struct prologue *prologue, const struct mover *mover,
                   struct code_decoder *decoder, size_t least);
bool prologue_move(const struct prologue *prologue, const struct mover *mover,
                   struct moved_code *moved);

/* Whether it may be a branch into a library. */
static inline bool instruction_may_import(const struct instruction *each, const struct plts *plts)
{
	return each->flow != FLOW_ON && each->flow != FLOW_END &&
	       (!each->target || plts_hold(plts, each->target));
}

/* The copy of a jump through a variable keeps its target below the stack pointer. */
static inline bool instruction_spoils_red_zone(const struct instruction *each,
                                               const struct part *part)
{
	return each->flow == FLOW_JUMP && each->operand && part->uses_red_zone;
}

/* Writes all but the word of @moved, for @span bytes at @site in a module that starts at @start. */
bool moved_code_pack(const struct moved_code *code, const struct image *image, uint64_t site,
                     size_t span, uint64_t start, struct moved_entry *moved);

#endif
