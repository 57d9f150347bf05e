/*
 * The functions of a file without sites, and whether the first instructions of each can be moved
 * away to make room for a jump. docs/plain-programs.md gives the rules.
 */
#ifndef CLI_SYMBOLS_ENTRIES_ENTRIES_H
#define CLI_SYMBOLS_ENTRIES_ENTRIES_H

#include "abi/entry.h"
#include "cli/symbols/binary.h"
#include "heap/memory.h"

/* Why a function is left alone. */
enum entry_obstacle {
	OBSTACLE_NONE,
	OBSTACLE_NO_UNWIND,
	OBSTACLE_NOT_CALLED,
	OBSTACLE_SPECIAL,
	OBSTACLE_UNDECODED,
	OBSTACLE_SHORT,
	OBSTACLE_ENTERED,
	OBSTACLE_LOOP,
	OBSTACLE_COMPUTED_JUMP,
	OBSTACLE_READ,
	OBSTACLE_FLAGS,
	OBSTACLE_RED_ZONE,
	OBSTACLE_INSTRUCTION,
	OBSTACLE_KINDS
};

struct function_entry {
	uint64_t address;
	uint32_t size;
	uint8_t lead;     /* the size of its landing pad, which stays */
	uint8_t length;   /* of the instructions that move */
	uint8_t jump;     /* the size of what replaces them */
	uint8_t hop;      /* as in struct moved_entry */
	uint8_t obstacle; /* enum entry_obstacle */
	bool is_long : 1; /* as ENTRY_LONG */
	bool untimed : 1; /* as binary_needs_return_address() */
	bool imports : 1; /* one of those instructions may be a branch into a library */
};

/* Where the jump is written. */
static inline uint64_t entry_site(const struct function_entry *entry)
{
	return entry->address + entry->lead - entry->hop;
}

/* How many bytes change or move, after the landing pad. */
static inline size_t entry_span(const struct function_entry *entry)
{
	return entry->length > entry->jump ? entry->length : entry->jump;
}

struct entries {
	/* What completes "FILE ...", if the whole file is left alone; else NULL. */
	const char *refusal;
	ARRAY(struct function_entry) functions; /* by address */
	size_t movable;
};

/* The first call examines the whole file, or finds the result in the user's cache. */
const struct entries *binary_entries(struct binary *binary);

/* The refusals that take no time to find. */
const char *binary_entries_refusal(const struct binary *binary);

/* As a clause about the function: "it is shorter than a jump". */
const char *entry_obstacle_text(enum entry_obstacle obstacle);

/* Enough for any that entry_move() writes. */
#define MOVED_ENTRY_MAX 512

/* Writes all but the word of @moved, for a module that starts at the address @start. */
bool entry_move(struct binary *binary, const struct function_entry *entry, uint64_t start,
                struct moved_entry *moved);

#endif
