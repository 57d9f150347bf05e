/*
 * Batches of changes to code: the only way in which latent rewrites instructions.
 *
 *	struct text_batch batch;
 *
 *	text_batch_init(&batch, 0);
 *	text_batch_queue(&batch, site, nop, jump, ARCH_BRANCH_SIZE);
 *	error = text_batch_commit(&batch);
 *	text_batch_free(&batch);
 *
 * A commit happens whole or not at all, checks the old bytes first, allocates nothing, uses raw
 * system calls and under 1 KB of stack, and synchronises the cores at most three times. The caller
 * keeps the code mapped meanwhile. The text lock comes after every lock but the allocator's.
 */
#ifndef TEXT_TEXT_H
#define TEXT_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch_text.h"

/*
 * The caller vouches that no thread is in the changed bytes or can enter them: there is no other
 * thread, all are stopped, or the module has not run yet. Only such a batch may replace several
 * instructions, or more than ARCH_INSN_MAX bytes, in one change.
 */
#define TEXT_QUIESCENT 0x1U
/*
 * A change that finds other bytes than its old ones, such as a debugger's breakpoint, is left out
 * and the rest go ahead. One that finds its new bytes already there counts as made.
 */
#define TEXT_PARTIAL 0x2U
/* Fail with -EBUSY rather than wait for a commit: for signal handlers and borrowed threads. */
#define TEXT_NOWAIT 0x4U
/* Use the breakpoint protocol for every change. */
#define TEXT_BREAKPOINT 0x8U
/* Swap the pages of a change for which no other protocol is safe, rather than refuse it. */
#define TEXT_SWAP 0x10U

struct text_change {
	uint8_t *address;
	uint8_t old[ARCH_INSN_MAX];
	uint8_t new[ARCH_INSN_MAX];
	uint8_t length;
	/* The rest is set by each commit. */
	uint8_t protocol : 3;    /* enum text_protocol */
	uint8_t starts_span : 1; /* the first change in its mapping */
	uint8_t access : 4;      /* of that mapping */
};

/* Holds a few changes without allocating. It points into itself, so it cannot be copied. */
struct text_batch {
	struct text_change *changes; /* sorted by address after a commit */
	size_t count;
	size_t capacity;
	unsigned int flags;  /* may be changed between commits */
	int error;           /* the first failure to queue, which the commit returns */
	size_t left_out;     /* by the last commit, under TEXT_PARTIAL */
	const void *culprit; /* the site that the last commit refused, or NULL */
	bool unsorted;
	bool allocated;
	struct text_change few[4];
};

enum text_protocol {
	TEXT_LEFT_OUT,
	TEXT_IN_PLACE, /* nothing to write */
	TEXT_BY_COPY,  /* quiescent */
	TEXT_BY_STORE,
	TEXT_BY_SKIP,
	TEXT_BY_HOLD,
	TEXT_BY_TRAP,
	TEXT_BY_SWAP,
};

void text_batch_init(struct text_batch *batch, unsigned int flags);

/* Starts in the caller's memory, and allocates only to grow beyond it. */
void text_batch_init_in(struct text_batch *batch, unsigned int flags, struct text_change *storage,
                        size_t capacity);

/* Makes room for @count more changes, so that queueing them cannot fail. 0 or -ENOMEM. */
int text_batch_reserve(struct text_batch *batch, size_t count);

/* A hint: about @count more changes are coming, so their room is worth faulting in at once. */
void text_batch_expect(struct text_batch *batch, size_t count);

/*
 * Copies @old and @new. The caller vouches that a thread can only be at the start of the @length
 * bytes, and, where they are a branch-sized NOP before or after, that the flags are dead there.
 * Queueing in ascending order saves the sort. Returns 0, -ENOMEM or -EINVAL; a failure sticks to
 * the batch, so it is enough to check the commit.
 */
int text_batch_queue(struct text_batch *batch, void *address, const void *old, const void *new,
                     size_t length);

/* Makes @error stick to the batch, and returns it. */
int text_batch_fail(struct text_batch *batch, int error, const void *culprit);

/*
 * Returns 0 once every thread sees the new code, or, with the code as it was:
 *
 *	-EEXIST   two changes overlap           -EFAULT   a site is not mapped readable
 *	-ESTALE   unexpected old bytes          -EACCES   nothing may write code here
 *	-ENOTSUP  no protocol is safe for it    -EDEADLK  breakpoints, but a thread blocks SIGTRAP
 *	-EBUSY    TEXT_NOWAIT                   -ENOSYS   the cores cannot be synchronised
 *
 * The changes stay queued.
 */
int text_batch_commit(struct text_batch *batch);

/* Swaps old and new, so that the next commit undoes the last. Needs no memory. */
void text_batch_reverse(struct text_batch *batch);

/* Forgets the changes and any error, and keeps the room. */
void text_batch_clear(struct text_batch *batch);

/* Gives back an empty batch's room beyond @count changes. */
void text_batch_shrink(struct text_batch *batch, size_t count);

/* Leaves the batch empty and usable. */
void text_batch_free(struct text_batch *batch);

static inline bool text_left_out(const struct text_change *change)
{
	return change->protocol == TEXT_LEFT_OUT;
}

/* A batch of one change. */
int text_poke(void *address, const void *old, const void *new, size_t length, unsigned int flags);

/*
 * For more quiescent changes than are worth queueing: calls @write while the code from @first to
 * @last, both included, is writable. That returns how many sites it has changed, and the caller
 * then synchronises the cores. Returns 0, or an errno with nothing done; a batch may do better.
 */
int text_rewrite(void *first, void *last, size_t (*write)(void *data), void *data);

/*
 * Writing to a page of code gives the process a copy of its own. This gives back those of @pages,
 * in rising order, that are as their files have them again. False if a commit is under way.
 */
bool text_drop_copies(const uintptr_t *pages, size_t count);

/*
 * Makes every running thread pass a full memory barrier and discard the instructions that it has
 * fetched, with or without membarrier(). Takes no lock. 0 or -ENOSYS.
 */
int text_sync_cores(void);

/* For src/runtime, as early as it can. */
void text_start(void);

/* Around fork(), inside every other lock: a child must not inherit half a commit. */
void text_lock(void);
void text_unlock(void);

/* Whether a commit is under way, on any thread. */
bool text_is_busy(void);

/* Whether the caller is the only thread of the process. False if that cannot be told. */
bool text_only_thread(void);

/* Set once dlmopen() has made one. Its own libc does not tell ours of its threads. */
extern _Atomic bool text_has_namespaces;

/* Whether libc knows that it has never started a thread. Needs no lock. */
bool text_never_threaded(void);

#endif
