/*
 * Steering the promotion of indirect branches in programs built by `latent cc --promote`. Such a
 * program learns by itself and needs none of this. See docs/promotion.md.
 *
 * Every function is safe from any thread and after fork(), but not in a signal handler. Each
 * returns 0 or a negative errno: -ENOTSUP on a CPU without promotion, and -EDEADLK when called from
 * a callback of the library.
 */
#ifndef LATENT_PROMOTE_H
#define LATENT_PROMOTE_H

#include <latent/module.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

LATENT_API_BEGIN

enum latent_promote_mode {
	LATENT_PROMOTE_LEARN,  /* the default */
	LATENT_PROMOTE_FROZEN, /* keep what is promoted, and learn no more */
	LATENT_PROMOTE_OFF,    /* drop what is promoted, and run on retpolines */
};

#define LATENT_PROMOTE_MAX_SLOTS 128

/* A field that is 0 leaves its setting as it is. */
struct latent_promote_opts {
	size_t size LATENT_OPTIONAL;    /* sizeof(struct latent_promote_opts) */
	unsigned slots LATENT_OPTIONAL; /* the targets that a site holds at first; 5 by default */
	unsigned max_slots LATENT_OPTIONAL; /* and after growing; 8, or `slots` if that is more */
	uint64_t misses LATENT_OPTIONAL;    /* the misses after which a site learns; 1024 */
};

struct latent_promote_target {
	const void *address;
	uint64_t hits; /* 0 unless counting is on */
};

/* Fields may be added at the end. */
struct latent_promote_site {
	const void *address; /* of the branch instruction */
	bool is_call;        /* else a tail call or a computed goto */
	bool backed_off;     /* it has too many targets, and holds only those that stand out */
	unsigned slots;
	uint64_t misses;     /* an estimate from samples, unless counting is on */
	uint64_t far_misses; /* those of them whose target no direct branch can reach */
	size_t target_count;
	const struct latent_promote_target *targets; /* the busiest first */
};

/* If code cannot be written, returns why; the mode is set even so. */
int latent_promote_set_mode(enum latent_promote_mode mode);

/* -EINVAL for a bad value, and -E2BIG for a field that this version does not know. */
int latent_promote_configure(const struct latent_promote_opts *opts);

/* Counts every hit and every miss from now on, which slows both; or stops. */
int latent_promote_count(bool on);

/*
 * Calls @visit for each site that has missed, until it returns other than 0, and returns that.
 * @site is valid during the call. @visit must not call dlopen(), dlsym(), dladdr() or fork().
 */
int latent_promote_each(int (*visit)(const struct latent_promote_site *site, void *data),
                        void *data);

/* Writes the sites with their targets, hits and misses, by name, to the descriptor @fd. */
int latent_promote_print(int fd);

LATENT_API_END

#endif
