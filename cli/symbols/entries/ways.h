/* Every way into the code of a file: by a branch, a table, a pointer, a symbol or an exception. */
#ifndef CLI_SYMBOLS_ENTRIES_WAYS_H
#define CLI_SYMBOLS_ENTRIES_WAYS_H

#include "cli/symbols/binary.h"
#include "cli/symbols/entries/mover.h"
#include "heap/memory.h"

/* What is known of each byte of code. */
enum {
	WAY_START = 1,   /* of a part */
	WAY_CALL = 2,    /* or a symbol */
	WAY_FOREIGN = 4, /* a branch from another part */
	WAY_LOCAL = 8,   /* a branch from its own */
	WAY_POINTER = 16,
	WAY_LABEL = 32,       /* a jump table has it, or it is a landing pad for exceptions */
	WAY_READ = 64,        /* as data */
	WAY_FLAGS_BACK = 128, /* a caller looks at the flags that this function leaves */
};

/* The code that one unwind entry covers: a function, or a piece that was split off from one. */
struct part {
	uint64_t start, end;
	uint64_t previous;  /* the start of the part whose unwind entry comes before this one's */
	uint64_t loops_end; /* of the last branch in a chain that leads back to its first bytes */
	uint8_t nops; /* how far back NOPs start that lead into it and could hold a jump, or 0 */
	bool starts_as_function; /* with nothing but a return address on the stack */
	bool has_no_caller;      /* it starts a thread, or returns from a signal */
	bool has_evidence;       /* something other than its parent leads to its start */
	bool rejoins;            /* it jumps into the middle of a part that is not its own */
	bool loops_from_afar;
	bool undecoded;
	bool jumps_indirectly, takes_own_labels;
	bool uses_red_zone, follows_red_zone;
};

struct ways {
	const struct image *image;
	const struct mover *mover;
	struct plts plts;
	ARRAY(struct part) parts; /* by address, and apart */
	uint64_t start, size;     /* of all code */
	uint8_t *marks;
};

/* False if the file's layout makes no sense. */
bool ways_find(struct ways *ways, struct binary *binary, const struct mover *mover);
void ways_free(struct ways *ways);

/* The part that holds @address, or NULL. */
struct part *ways_part_at(const struct ways *ways, uint64_t address);

static inline unsigned ways_at(const struct ways *ways, uint64_t address)
{
	return address - ways->start < ways->size ? ways->marks[address - ways->start] : 0;
}

static inline void ways_mark(struct ways *ways, uint64_t address, unsigned way)
{
	if (address - ways->start < ways->size)
		ways->marks[address - ways->start] |= (uint8_t)way;
}

/* The steps of ways_find(), once the parts are known. */
void ways_from_code(struct ways *ways);
void ways_from_data(struct ways *ways);

#endif
