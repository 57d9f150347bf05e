/* gcc's assembly output, as lines that can be dropped or have text put before them. */
#ifndef CLI_TOOLCHAIN_LISTING_H
#define CLI_TOOLCHAIN_LISTING_H

#include <stdbool.h>
#include <stdio.h>

#include "heap/memory.h"

struct line {
	const char *text;
	size_t length; /* with the newline */
	char *before;  /* allocated, or NULL */
	bool dropped;
};

struct listing {
	ARRAY(struct line) lines;
	bool padded; /* the assembler may lengthen instructions */
	bool changed;
	size_t sites;
	/* Sites that follow one another in a section of code share a section of the table. */
	size_t table_id;
	const struct line *table_owner;
};

/* What -fpatchable-function-entry leaves: a table entry, a label and NOPs. Members count lines. */
struct room {
	size_t first;
	size_t section; /* the directive that returns to the function's section */
	size_t nops;
	size_t nop_count;
	bool in_function; /* or before its symbol */
};

/* @text ends with a NUL, and must outlive the listing. */
void listing_init(struct listing *listing, const char *text, size_t size);
void listing_free(struct listing *listing);
void listing_write(const struct listing *listing, FILE *out);

/* False for a line that does not exist. */
bool listing_starts(const struct listing *listing, size_t line, const char *prefix);
bool listing_holds(const struct listing *listing, size_t line, const char *text);
/* Where the instruction on @line starts, after any label; NULL if there is none. */
const char *listing_instruction(const struct listing *listing, size_t line);
/* The first line from @line on that holds an instruction, or the number of lines. */
size_t listing_next_instruction(const struct listing *listing, size_t line);
/* Drops the lines from @first up to, and without, @end. They can still be read. */
void listing_drop(struct listing *listing, size_t first, size_t end);
/* Puts @text before @line, after what has been put there so far. */
void listing_add(struct listing *listing, size_t line, const char *text);

/* Moves @room, which starts zeroed, to the next one. */
bool listing_next_room(const struct listing *listing, struct room *room);
/*
 * Older versions of gcc begin the unwind information only after the room. Returns the first line
 * after both.
 */
size_t listing_find_body(const struct listing *listing, const struct room *room);
/* Puts @code before @line and lists its address in the table of entry sites. */
void listing_add_site(struct listing *listing, size_t line, const struct room *room,
                      const char *code);

#endif
