/*
 * Waiting until no thread is using something.
 *
 * A reader stores the address of an object in a mark of its own, with no lock and no barrier, and
 * only then loads what the object publishes. A writer unpublishes, makes every thread pass a
 * barrier, and waits for the marks that name the object. Readers of other objects hold nobody up.
 *
 * Inline C uses LATENT_GRACE_SECTION() from <latent/grace.h>; assembly uses "grace/thread.h".
 */
#ifndef GRACE_GRACE_H
#define GRACE_GRACE_H

#include <stdbool.h>

#include <latent/grace.h>

/* Call this before publishing anything to readers. Not for signal handlers. */
void grace_prepare(void);

/*
 * Waits for the sections that other threads had open on @object. Hold no lock that a callback
 * could want. It needs no memory. Unless it returns 0, a thread may still be inside:
 *
 *	-EDEADLK    the caller is in a section itself, and the other thread is waiting for it
 *	            or has not left within two seconds
 *	-ETIMEDOUT  for ten seconds, an inline section could not be told from one left by longjmp
 *	-ENOMEM     a reader had to go without a mark
 *	others      the kernel refused membarrier
 *
 * The caller's own sections are not waited for, so free what they read with grace_retire().
 */
int grace_wait(const void *object);

/* Part of something that is to be freed. */
struct grace_node {
	struct grace_node *next;
	const void *object;
};

/* What is waiting to be freed. Zeroed memory is an empty list. The user does the locking. */
struct grace_list {
	struct grace_node *fresh; /* since the last barrier */
	struct grace_node *held;  /* by sections that were open at a barrier */
};

/* Queues @node, already unpublished, until the sections now open on @object have ended. */
void grace_retire(struct grace_list *list, struct grace_node *node, const void *object);

/* Passes each node whose time has come to @release. Never waits, so it can run under a lock. */
void grace_collect(struct grace_list *list, void (*release)(struct grace_node *node));

#endif
