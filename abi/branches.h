/*
 * The two tables that `latent cc` adds when it links. Both are ABI. Every int32_t is an offset from
 * its own address.
 */
#ifndef ABI_BRANCHES_H
#define ABI_BRANCHES_H

#include <stdint.h>

#define BRANCHES_VERSION 1
#define THUNKS_VERSION 1

/*
 * LATENT_NOTE_BRANCHES: the direct branches to retpoline thunks and to the trampolines of static
 * calls, in order of address.
 */
struct branch_entry {
	int32_t site;           /* the instruction */
	int32_t to;             /* where it was linked to go */
	uint32_t function_size; /* of the function around it, or 0 */
};

#define THUNK_COUNT 16 /* one for each register, by its number */
#define THUNK_SIZE 32  /* each starts with a branch-sized NOP */
#define CELL_SIZE 64

/* LATENT_NOTE_THUNKS: one of these. */
struct thunk_table {
	int32_t thunks;
	int32_t bridge;  /* code that calls *handler, however far away, with no indirect branch */
	int32_t handler; /* a pointer that the runtime fills in */
	int32_t cells;   /* page-aligned zeros: cell_count cells of code, then as many of data */
	uint32_t cell_count;
};

/* Each data cell starts with this. From it, one unwind rule describes every cell of code. */
struct cell_frame {
	uint64_t resume; /* the return address, or 0 if that is on the stack */
	uint8_t popped;  /* how far the caller's stack pointer is above the one on entry */
	uint8_t deeper;  /* from this offset on, the cell has pushed one word */
};

#endif
