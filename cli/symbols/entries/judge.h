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
bool prologue_read(struct prologue *prologue, const struct mover *mover, struct decoder *decoder,
                   size_t least);
bool prologue_move(const struct prologue *prologue, const struct mover *mover,
                   struct moved_code *moved);

#endif
