/*
 * The entry of a function without a site, as the command hands it to the runtime: the instructions
 * that a jump will replace, rewritten to run elsewhere. They are in two parts, and either may be
 * empty.
 *
 * The far part has the layout of the original, byte for byte, so that an unwinder can be sent
 * there. It may lie anywhere, and is left only through exits, which follow it at steps of
 * ENTRY_EXIT_SIZE. It runs into the first. The near part lies within a branch's reach of the
 * module.
 *
 * Where there is no room for a jump, the site is the NOPs just before the function. A short jump
 * then hops back to it. A thread that is held up there while both are undone runs down the NOPs.
 *
 * Every place is a distance from the module's start.
 */
#ifndef ABI_ENTRY_H
#define ABI_ENTRY_H

#include <stddef.h>
#include <stdint.h>

#include "abi/probe.h"
#include "common/macros.h"

#define ENTRY_EXIT_SIZE 8
#define ENTRY_TO_NEAR INT32_MIN /* an exit that leads to the near part */

/* It moves a call, and puts another address in place of the one that was pushed. */
#define ENTRY_SETS_RETURN 1U
/* The landing pad before the site has signed the return address, with the key A or B. */
#define ENTRY_SIGNED_A 2U
#define ENTRY_SIGNED_B 4U
/* It is no function's entry, but starts or ends with a USDT probe. A struct probe comes last. */
#define ENTRY_PROBE 0x80U

/* The field or instruction at @offset in the near part has to be aimed at @target. */
struct entry_fixup {
	uint32_t offset;
	int32_t target;
};

/* The exits follow, then the fixups, the far part and the near part. */
struct moved_entry {
	uint32_t site;
	uint32_t word;     /* as the answer for a site */
	uint32_t checksum; /* of the @span bytes at the site */
	uint8_t span;      /* no thread may be inside these when the jump is written */
	uint8_t hop;       /* unless 0, the instructions lie this far after the site: see below */
	uint8_t flags;
	uint8_t exit_count, fixup_count, far_size, near_size;
};

static inline int32_t *entry_exits(const struct moved_entry *entry)
{
	return (int32_t *)(entry + 1);
}

static inline struct entry_fixup *entry_fixups(const struct moved_entry *entry)
{
	return (struct entry_fixup *)(entry_exits(entry) + entry->exit_count);
}

static inline uint8_t *entry_far(const struct moved_entry *entry)
{
	return (uint8_t *)(entry_fixups(entry) + entry->fixup_count);
}

static inline uint8_t *entry_near(const struct moved_entry *entry)
{
	return entry_far(entry) + entry->far_size;
}

static inline struct probe *entry_probe(const struct moved_entry *entry)
{
	return (struct probe *)align_up((uintptr_t)entry_near(entry) + entry->near_size,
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
