/*
 * Text batches: change any number of instructions at once, while other threads run them.
 * See docs/text.md.
 *
 * One thread at a time may use a batch; different batches may be used at the same time, and after
 * fork(). A signal handler may call anything here, unless it can interrupt fork().
 */
#ifndef LATENT_TEXT_H
#define LATENT_TEXT_H

#include <latent/module.h>
#include <stddef.h>
#include <stdint.h>

LATENT_API_BEGIN

struct latent_text_batch;

/* You vouch that no thread is in the changed bytes or can enter them. They may then be anything. */
#define LATENT_TEXT_QUIESCENT 0x1U
/* Use the breakpoint protocol for this batch. */
#define LATENT_TEXT_BREAKPOINT 0x2U

/* 0, -EINVAL for unknown flags, -ENOMEM, or -ENOTSUP on a CPU whose code latent cannot patch. */
int latent_text_create(unsigned int flags, struct latent_text_batch **batch);

/* Leaves the code as it is. @batch may be NULL. */
void latent_text_destroy(struct latent_text_batch *batch);

/*
 * Queues a change of the @length bytes at @site from @old_code to @new_code, which are copied.
 * Each must be one instruction. If either is a 5-byte NOP, the flags must be dead at the site.
 *
 * Returns 0, -EINVAL, -ENOMEM, or -EILSEQ if either is not one instruction. A failure to queue
 * also fails the commit, so it is enough to check that.
 */
int latent_text_queue(struct latent_text_batch *batch, void *site, const void *old_code,
                      const void *new_code, size_t length);

/* The same, for a direct branch (5 bytes on x86-64, 4 on aarch64). -ERANGE if out of reach. */
int latent_text_queue_jump(struct latent_text_batch *batch, void *site, const void *old_code,
                           const void *target);
int latent_text_queue_call(struct latent_text_batch *batch, void *site, const void *old_code,
                           const void *target);

/* The same, for one NOP. */
int latent_text_queue_nop(struct latent_text_batch *batch, void *site, const void *old_code,
                          size_t length);

/*
 * Makes every change, or none. Returns 0 once all threads see the new code, or:
 *
 *	-EEXIST   two changes overlap
 *	-ESTALE   a site does not hold its old code
 *	-EFAULT   a site is not mapped readable
 *	-ENOTSUP  a change needs the breakpoint protocol, for its alignment or its instructions
 *	-EDEADLK  breakpoints were asked for, and another thread blocks SIGTRAP
 *	-EACCES   the system allows no way to write this code
 *	-ENOSYS   the system allows no way to synchronise the cores
 *
 * It allocates nothing, and the changes stay queued. Keep the code mapped meanwhile.
 */
int latent_text_commit(struct latent_text_batch *batch);

/* Swaps each change's old and new code, so that the next commit undoes the last. */
void latent_text_reverse(struct latent_text_batch *batch);

/* Forgets the changes, and any failure to queue. */
void latent_text_clear(struct latent_text_batch *batch);

/* The site that the last failure was about, or NULL. */
const void *latent_text_culprit(const struct latent_text_batch *batch);

/* What an error from these functions means. */
const char *latent_text_strerror(int error);

enum latent_text_protocol {
	LATENT_PROTOCOL_AUTO,
	LATENT_PROTOCOL_BREAKPOINT,
};

/* Chooses for all of latent's patching, as does LATENT_PROTOCOL=breakpoint. 0 or -EINVAL. */
int latent_text_set_protocol(enum latent_text_protocol protocol);

/* Totals for all of latent's patching in this process, and in its parent before the fork. */
struct latent_text_stats {
	size_t size LATENT_OPTIONAL;      /* set it to sizeof(struct latent_text_stats) */
	uint64_t batches LATENT_OPTIONAL; /* that changed something */
	uint64_t sites LATENT_OPTIONAL;
	uint64_t syncs LATENT_OPTIONAL;
	uint64_t traps LATENT_OPTIONAL;
	uint64_t by_mprotect LATENT_OPTIONAL; /* batches, by the way in which they were written */
	uint64_t by_proc_mem LATENT_OPTIONAL;
	uint64_t by_remap LATENT_OPTIONAL;
};

/* 0, or -EINVAL if `size` is not set. */
int latent_text_get_stats(struct latent_text_stats *stats);

LATENT_API_END

#endif
