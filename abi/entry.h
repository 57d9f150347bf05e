/*
 * The entry of a function without a site, as the command hands it to the runtime: the instructions
 * that a jump will replace, rewritten to run elsewhere.
 *
 * On x86-64 that code may lie anywhere. Each 8 bytes of it are a cell, which says what place in the
 * module an unwinder is to take them for. On aarch64 it has no cells, and lies near the module.
 *
 * Where there is no room for a jump, the site is the NOPs just before the function. A short jump
 * then hops back to it. A thread that is held up there while both are undone runs down the NOPs.
 *
 * Every place is a distance from the module's start.
 */
#ifndef ABI_ENTRY_H
#define ABI_ENTRY_H

#define ENTRY_CELL_SIZE 8
/* A cell's code can read the address of its origin this far after its own start. */
#define ENTRY_CELL_SHADOW 2048
#define ENTRY_TO_STUB INT32_MIN /* as a fixup's target: the site's stub */

/* What a probe's code takes of the stack: the red zone, and a word for %r11. */
#define ENTRY_PROBE_DEPTH 136
/* Where in its stub it finds the routine that it calls, with the stub's address in %r11. */
#define ENTRY_PROBE_ROUTINE 8

/* It moves a call, and puts another address in place of the one that was pushed. */
#define ENTRY_SETS_RETURN 1U
/* The landing pad before the site has signed the return address, with the key A or B. */
#define ENTRY_SIGNED_A 2U
#define ENTRY_SIGNED_B 4U
/* There is room for a long jump, which reaches any address. */
#define ENTRY_LONG 8U
/* It is no function's entry, but has a USDT probe in it. A struct probe comes last. */
#define ENTRY_PROBE 0x80U

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

#include "abi/probe.h"
#include "common/macros.h"

/* The field or instruction at @offset in the code has to be aimed at @target. */
struct entry_fixup {
	uint32_t offset;
	int32_t target;
};

/* All instructions that start in the cell stand for its origin. Otherwise it is a copy of it. */
#define CELL_STANDS_STILL 7U

struct entry_cell {
	int32_t origin;
	uint8_t state; /* CELL_STANDS_STILL or 0, plus the bytes of stack that the code has taken */
} __attribute__((packed));

/* The fixups follow, then the cells and the code. */
struct moved_entry {
	uint32_t site;
	uint32_t word;     /* as the answer for a site */
	uint32_t checksum; /* of the @span bytes at the site */
	uint8_t span;      /* no thread may be inside these when the jump is written */
	uint8_t hop;       /* unless 0, the instructions lie this far after the site */
	uint8_t flags;
	uint8_t fixup_count, cell_count, size;
	uint8_t start; /* where the code is entered */
};

static inline struct entry_fixup *entry_fixups(const struct moved_entry *entry)
{
	return (struct entry_fixup *)(entry + 1);
}

static inline struct entry_cell *entry_cells(const struct moved_entry *entry)
{
	return (struct entry_cell *)(entry_fixups(entry) + entry->fixup_count);
}

static inline uint8_t *entry_code(const struct moved_entry *entry)
{
	return (uint8_t *)(entry_cells(entry) + entry->cell_count);
}

static inline struct probe *entry_probe(const struct moved_entry *entry)
{
	return (struct probe *)align_up((uintptr_t)entry_code(entry) + entry->size,
	                                _Alignof(struct moved_entry));
}

static inline struct moved_entry *entry_next(const struct moved_entry *entry)
{
	return (struct moved_entry *)(entry_probe(entry) + !!(entry->flags & ENTRY_PROBE));
}

static inline uint32_t entry_checksum(const uint8_t *code, size_t size)
{
	uint32_t hash = 2166136261U;

	while (size--)
		hash = (hash ^ *code++) * 16777619U;
	return hash;
}
#endif

#endif
