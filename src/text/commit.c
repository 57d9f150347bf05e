/* A commit from start to end: check everything, then try the writers in turn. */
#include "text/commit.h"

#include <errno.h>
#include <signal.h>

#include "base/env.h"
#include "base/lock.h"
#include "base/string.h"
#include "base/sys.h"

struct text_counters text_counters;
atomic_bool text_always_breakpoints;

/* Guards all code and its permissions, and the static buffers of this folder. */
static struct lock lock;

void text_lock(void)
{
	lock_acquire(&lock);
}

bool text_try_lock(void)
{
	return lock_try(&lock);
}

void text_unlock(void)
{
	lock_release(&lock);
}

bool text_is_busy(void)
{
	return lock_is_held(&lock);
}

void text_start(void)
{
	const char *protocol = env_get("LATENT_PROTOCOL");

	if (protocol && string_equal(protocol, "breakpoint"))
		text_always_breakpoints = true;
	sync_prepare();
}

static int check_overlaps(struct text_batch *batch)
{
	for (size_t i = 1; i < batch->count; i++) {
		const struct text_change *before = &batch->changes[i - 1];

		if (before->address + before->length > before[1].address) {
			batch->culprit = before[1].address;
			return -EEXIST;
		}
	}
	return 0;
}

static int counted(int error, _Atomic uint64_t *counter)
{
	if (!error)
		text_count(counter, 1);
	return error;
}

static int write_in_place_or_copy(const struct plan *plan)
{
	struct plan bytewise;
	int error = counted(write_by_mprotect(plan), &text_counters.by_mprotect);

	if (error != -EACCES)
		return error;
	if (!protocol_plan(&bytewise, plan->batch, 1) && !bytewise.swaps)
		error = counted(write_by_proc_mem(&bytewise), &text_counters.by_proc_mem);
	if (error != -EACCES)
		return error;

	/* A bytewise plan that failed has left its mark on the batch. */
	error = protocol_plan(&bytewise, plan->batch, sizeof(uint64_t));
	return error ? error : counted(write_by_remap(&bytewise), &text_counters.by_remap);
}

/* Writable and shared code cannot be swapped. Only latent/text.h is given any. */
static int write_somehow(const struct plan *plan)
{
	if (plan->holds || plan->swaps) {
		spans_tighten(plan->batch);
		if (!counted(write_by_remap(plan), &text_counters.by_remap))
			return 0;
		if (plan->swaps || thread_may_be_real_time())
			return -ENOTSUP;
	}
	return write_in_place_or_copy(plan);
}

static int commit_locked(struct text_batch *batch)
{
	struct plan plan;
	int error = spans_find(batch);

	if (!error)
		error = protocol_plan(&plan, batch, sizeof(uint64_t));
	if (error || !plan.sites)
		return error;

	error = write_somehow(&plan);
	if (error)
		return error;
	text_count(&text_counters.batches, 1);
	text_count(&text_counters.sites, plan.sites);
	return 0;
}

/*
 * A handler on this thread must not meet a guard, which only this thread can lift, nor wait for
 * the lock. SIGTRAP stays as it is, since the lock's holder may be using breakpoints.
 */
static uint64_t block_signals(void)
{
	uint64_t most = ~(1ULL << (SIGTRAP - 1)), old = 0;

	return sys(rt_sigprocmask, SIG_BLOCK, &most, &old, sizeof(most)) ? UINT64_MAX : old;
}

int text_batch_commit(struct text_batch *batch)
{
	if (batch->error)
		return batch->error;
	batch->culprit = NULL;
	batch->left_out = 0;
	text_batch_sort(batch);

	int error = check_overlaps(batch);

	if (error || !batch->count)
		return error;

	uint64_t mask = block_signals();

	if (!(batch->flags & TEXT_NOWAIT))
		text_lock();
	else if (!text_try_lock())
		error = -EBUSY;
	if (!error) {
		error = commit_locked(batch);
		text_unlock();
	}
	if (mask != UINT64_MAX)
		signals_restore(mask);
	return error;
}

int text_rewrite(void *first, void *last, size_t (*write)(void *data), void *data)
{
	uint64_t mask = block_signals();
	struct text_batch ends;
	int error;

	text_batch_init(&ends, TEXT_QUIESCENT);
	text_batch_queue(&ends, first, first, first, 1);
	text_batch_queue(&ends, last, last, last, 1);
	text_lock();
	error = counted(rewrite_by_mprotect(&ends, write, data), &text_counters.by_mprotect);
	text_unlock();
	if (mask != UINT64_MAX)
		signals_restore(mask);
	return counted(error, &text_counters.batches);
}
