/*
 * The hooks of one site, in order. A chain never changes: a site moves from one to another with a
 * single store, and sites with the same history share theirs. Assembly includes this file.
 */
#ifndef HOOK_CHAIN_H
#define HOOK_CHAIN_H

#define CHAIN_CALL 0
#define CHAIN_DATA 8
#define CHAIN_FORM 16

/* How much a trampoline saves. Each form will do for those before it. */
#define FORM_FAST 0
#define FORM_SAFE 1
#define FORM_FULL 2

#ifndef __ASSEMBLER__
#include <latent/hook.h>

#include "grace/grace.h"

struct chain {
	/* What a trampoline calls on entry: a lone hook's own callback, or one of run.c's. */
	latent_hook_fn *call;
	void *data;
	uint8_t form;
	uint32_t count;
	struct latent_hook **hooks;

	/* The rest is guarded by the patching lock. */
	size_t sites;
	struct chain *successor; /* what its sites move to in the change numbered @change */
	uint64_t change;
	struct grace_node node;
};

/* A copy of the options that say which functions are meant. */
struct hook_selection {
	const char *pattern, *exclude, *module;
	uintptr_t *addresses; /* 0 once the module has been unloaded */
	size_t address_count;
	bool pending;
	void *memory;
	size_t memory_size;
};

struct latent_hook {
	/* For sites that have no other hook. It comes first, so that one mark names both. */
	struct chain alone;
	latent_hook_fn *on_entry, *on_exit;
	void *data;
	_Atomic bool detached;
	int priority;
	struct latent_hook *self;

	/* The rest is guarded by the patching lock. */
	struct latent_hook *next;
	struct hook_selection selection;
	size_t sites;
	size_t references; /* one until it is detached, and one for each shared chain */
};

/* All of these run under the patching lock. */

/* Returns a hook that is on no site, or NULL. */
struct latent_hook *hook_create(const struct latent_hook_opts *opts);
void hook_put(struct latent_hook *hook);

bool chain_has(const struct chain *chain, const struct latent_hook *hook);

/* Starts a change: until the next, chain_toggle() gives one answer for each chain. */
void chain_begin_change(void);

/*
 * Sets *@result to @chain without @hook if it has it, or else with it, and takes a reference.
 * NULL is the empty chain. Returns 0 or -ENOMEM.
 */
int chain_toggle(struct chain *chain, struct latent_hook *hook, struct chain **result);

/* Drops a site's reference, after the site has stopped pointing at @chain. */
void chain_put(struct chain *chain);

/* Frees the chains and hooks that no thread can be reading any more. */
void chain_collect(void);
#endif

#endif
