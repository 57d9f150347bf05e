/* What `latent cc` knows about each CPU. The command holds every target, to cross-compile. */
#ifndef CLI_TOOLCHAIN_TARGET_H
#define CLI_TOOLCHAIN_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cli/toolchain/branches.h"
#include "cli/toolchain/listing.h"

/* Room for a site, in a linked file. */
struct linked_room {
	uint64_t address;
	uint8_t *code;
	size_t size;   /* up to the end of its function */
	size_t before; /* how much of it lies before that function */
};

struct target {
	const char *name;         /* as in a target triple */
	const char *build_folder; /* where a cross build leaves the library */
	unsigned machine;         /* EM_* */
	unsigned page_size;       /* the largest that a kernel may use */
	unsigned stub_size;       /* stub space for each site; 0 if one page serves them all */
	const char *stub_rule;    /* directives that say how to unwind from a stub */
	const char *hook_rule;    /* and from the code of a hooked site; NULL if it gets none */

	/* Has gcc and clang leave room for a site in each function. */
	const char *site_flag;
	/* What clang gets instead if the bytes before each function are free. May be NULL. */
	const char *const *prefix_flags;
	/*
	 * Has gcc also mark the functions that may be instrumented, since @site_flag alone ignores
	 * no_instrument_function. A mark is a call to MARK_SYMBOL.
	 */
	const char *const *mark_flags;
	/* A glob for the options that let the assembler lengthen instructions, or NULL. */
	const char *padding_flags;
	/* Turns the room that gcc left into sites; if @marked, only in functions with a mark. */
	void (*rewrite)(struct listing *listing, bool marked);

	/* After the link: does what rewrite() had to leave undone at a site. May be NULL. */
	void (*settle_site)(uint8_t *code, size_t size);
	/* After the link: makes a site of the room. Returns its offset there, or -1. */
	int (*finish_site)(const struct linked_room *room);
	/*
	 * Where in the function at @code lies room that only clang can have left, or -1. This finds
	 * the sites whose table entries the linker lost. May be NULL.
	 */
	int (*find_clang_room)(const uint8_t *code, size_t size);

	/* NULL on a CPU without retpolines. */
	const struct branch_target *branches;

	/* Assembly for the body of a function that calls latent_module_init() if there is one. */
	const char *constructor;
	/* The GNU property that says which control-flow protections that body allows. */
	uint32_t property_type, property_value;
};

extern const struct target target_x86_64, target_aarch64;

/* These return NULL for a CPU on which latent has no sites. */
const struct target *target_by_triple(const char *triple);
const struct target *target_by_machine(unsigned machine);

#endif
