/* What `latent cc` knows about each CPU. The command holds every target, so it can cross-compile.
 */
#ifndef CLI_TOOLCHAIN_TARGET_H
#define CLI_TOOLCHAIN_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cli/toolchain/branches.h"
#include "cli/toolchain/listing.h"

struct target {
	const char *name;         /* as in a target triple */
	const char *build_folder; /* where a cross build leaves the library */
	unsigned machine;         /* EM_* */
	unsigned page_size;       /* the largest that a kernel may use */
	unsigned stub_size;       /* stub space for each site; 0 if the CPU needs none */

	/* Has gcc and clang leave room for a site in each function. */
	const char *site_flag;
	/*
	 * Has gcc also mark the functions that may be instrumented, since @site_flag alone ignores
	 * no_instrument_function. The last flag tells the stand-in that the marks are ours.
	 */
	const char *const *mark_flags;
	/* Turns the room that gcc left into sites, and removes the marks if @marked. */
	void (*rewrite)(struct listing *listing, bool marked);

	/*
	 * After the link: makes a site of the room at @code, which has @size bytes left in its
	 * function. Returns false if that is no such room.
	 */
	bool (*finish_site)(uint8_t *code, size_t size);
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

extern const struct target target_x86_64;

/* These return NULL for a CPU on which latent has no sites. */
const struct target *target_by_triple(const char *triple);
const struct target *target_by_machine(unsigned machine);

#endif
