/*
 * Room for stubs and thunks that unwinders know of. They look for unwind information only in
 * loaded objects, so the room is part of one: see arch/<cpu>/space.S, which includes this file.
 *
 * The loader maps all of an object, so liblatent.so itself has a small space. It names a library
 * with a large one as its auxiliary, which the loader leaves out if it is missing or does not fit.
 * The runtimes that the command loads have the large one built in, and lend it to a program that
 * has linked liblatent.a. There it is a member that must be asked for. What is not in use is a
 * reserve.
 */
#ifndef TEXT_SPACE_H
#define TEXT_SPACE_H

#define SPACE_MOST_STUB_BYTES (4 << 20)
#define SPACE_MOST_FAR_BYTES (8 << 20)
#define SPACE_MOST_CODE_BYTES (1 << 20)

#ifdef SPACE_LARGE
#define SPACE_NAME latent_large_space
#define SPACE_PERSONALITY large_personality
#define SPACE_STUB_BYTES SPACE_MOST_STUB_BYTES
#define SPACE_FAR_BYTES SPACE_MOST_FAR_BYTES
#define SPACE_CODE_BYTES SPACE_MOST_CODE_BYTES
#define SPACE_THUNKS (1 << 20)
#else
#define SPACE_NAME small_space
#define SPACE_PERSONALITY small_personality
#define SPACE_STUB_BYTES 0
#define SPACE_FAR_BYTES 0
#define SPACE_CODE_BYTES 0
#define SPACE_THUNKS (1 << 13)
#endif

#ifdef __ASSEMBLER__
/* clang-format off */

/* Read-only, where our own link places it: then neither RLIMIT_DATA nor a leak checker sees it. */
.macro SPACE_SECTION
#ifdef SPACE_APART
	.section .latent_space, "a", %nobits
#else
	.section .bss.latent_space, "aw", %nobits
#endif
.endm

/*
 * The struct space for the labels far_parts, site_stubs, edge_code_pool, edge_pool and edge_pool_end.
 * The personality has a name of its own, since ld takes two CIEs for equal if they refer to one
 * section.
 */
.macro SPACE_DESCRIPTION
#ifdef SPACE_APART
	/* gdb fails an assertion when it unwinds through a library that has no .text. */
	.text
	.long	0
#endif
	.data
	.globl	SPACE_NAME
#ifndef SPACE_APART
	.hidden	SPACE_NAME
#endif
	.type	SPACE_NAME, %object
	.balign	8
SPACE_NAME:
	.globl	SPACE_PERSONALITY
	.hidden	SPACE_PERSONALITY
SPACE_PERSONALITY:
	.quad	0, far_parts, site_stubs, edge_code_pool, edge_pool, edge_pool_end, 0
	.size	SPACE_NAME, . - SPACE_NAME
.endm

/* clang-format on */
#else
#include <stdbool.h>
#include <stdint.h>

/* The layout is shared between libraries. */
struct space {
	void (*personality)(void); /* of the thunks */
	uint8_t *far;              /* for moved instructions: see arch_moved.h */
	uint8_t *stubs;            /* taken for a function's first instruction */
	uint8_t *code;             /* of hot edges */
	uint8_t *thunks;
	uint8_t *end;
	bool set_aside;
};

/* The largest that this copy of the library can see. */
struct space *space_get(void);

/* At start-up, in every copy. */
void space_set_aside(void);
#endif

#endif
