/* What the hook tests share. */
#ifndef TESTS_HOOK_COMMON_H
#define TESTS_HOOK_COMMON_H

#include <latent/hook.h>
#include <string.h>

#include "check.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define GENERAL_REGISTERS_ONLY __attribute__((target("general-regs-only")))

static const unsigned int every_form[] = { 0, LATENT_HOOK_FULL, LATENT_HOOK_FAST };

static inline struct latent_hook_opts options(const char *pattern, latent_hook_fn *on_entry,
                                              latent_hook_fn *on_exit, void *data)
{
	struct latent_hook_opts opts = { .size = sizeof(opts),
		                         .pattern = pattern,
		                         .on_entry = on_entry,
		                         .on_exit = on_exit,
		                         .data = data };

	return opts;
}

static inline struct latent_hook *attach_with(struct latent_hook_opts opts, unsigned int flags)
{
	struct latent_hook *hook = NULL;
	int error;

	opts.flags |= flags;
	error = latent_hook_attach(&opts, &hook);
	if (error == -ENOTSUP)
		SKIP("hooks do not work on this CPU");
	CHECK_EQ(error, 0);
	return hook;
}

static inline struct latent_hook *attach(const char *pattern, latent_hook_fn *on_entry,
                                         latent_hook_fn *on_exit, void *data)
{
	return attach_with(options(pattern, on_entry, on_exit, data), 0);
}

#define DETACH(hook) CHECK_EQ(latent_hook_detach(hook), 0)

static inline size_t sites_of(const struct latent_hook *hook)
{
	size_t sites = 0;

	CHECK_EQ(latent_hook_count(hook, &sites), 0);
	return sites;
}

/* @data is a long. */
static inline void count(struct latent_frame *frame, void *data)
{
	(void)frame;
	__atomic_fetch_add((long *)data, 1, __ATOMIC_RELAXED);
}

#endif
