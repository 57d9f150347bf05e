/*
 * Changing an instruction that other threads may be running.
 *
 * A core fetches instructions without regard for stores from other cores, so it can see a mix of
 * old and new bytes unless they differ within one aligned word only. Such a change is one store,
 * if the architecture allows that for the two instructions.
 * Any other takes three steps, with the cores synchronised after each:
 *
 *	guard	Replace the head with something that is harmless whatever follows it: an instruction
 *		that swallows the tail (skip), a jump to itself (hold) or a breakpoint (trap).
 *	tail	Every core now sees the guard, so nothing acts on the tail. Write it.
 *	head	Every core now sees the new tail. Replace the guard with the new head.
 *
 * Each step is taken for the whole batch, so that is three syncs for any number of sites.
 *
 * A thread spins on a hold until the writer goes on, which is never if it outranks the writer on
 *one core. So commit.c swaps the pages of such a batch instead, wherever that can be done.
 */
#include <errno.h>

#include "text/commit.h"

/* @atom is a power of two. */
static bool in_one_atom(const uint8_t *first, const uint8_t *last, size_t atom)
{
	return ((uintptr_t)first ^ (uintptr_t)last) < atom;
}

/* Returns TEXT_LEFT_OUT if nothing is safe. */
static enum text_protocol choose(const struct text_change *change, unsigned int flags, size_t atom)
{
	const uint8_t *site = change->address;
	size_t first = 0, last = change->length - 1U;

	if (code_equal(change->old, change->new, change->length))
		return TEXT_IN_PLACE;
	if (flags & TEXT_QUIESCENT)
		return TEXT_BY_COPY;

	while (change->old[first] == change->new[first])
		first++;
	while (change->old[last] == change->new[last])
		last--;
	if ((flags & TEXT_BREAKPOINT) && change->length > 1)
		return in_one_atom(site, site + sizeof(ARCH_GUARD_TRAP) - 2, atom) ? TEXT_BY_TRAP
		                                                                   : TEXT_LEFT_OUT;
	if (in_one_atom(site + first, site + last, atom) &&
	    arch_can_store(change->old, change->new))
		return TEXT_BY_STORE;
	if (arch_can_skip(change->old, change->new, change->length))
		return TEXT_BY_SKIP;
	if (change->length >= sizeof(ARCH_GUARD_HOLD) &&
	    in_one_atom(site, site + sizeof(ARCH_GUARD_HOLD) - 2, atom))
		return TEXT_BY_HOLD;
	return flags & TEXT_SWAP ? TEXT_BY_SWAP : TEXT_LEFT_OUT;
}

static int plan_unexpected(struct text_batch *batch, struct text_change *change)
{
	if (!(batch->flags & TEXT_PARTIAL))
		return -ESTALE;
	if (code_equal(change->address, change->new, change->length)) {
		change->protocol = TEXT_IN_PLACE;
	} else {
		change->protocol = TEXT_LEFT_OUT;
		batch->left_out++;
	}
	return 0;
}

static int plan_change(struct plan *plan, struct text_change *change, unsigned int flags,
                       size_t atom)
{
	if (!code_equal(change->address, change->old, change->length))
		return plan_unexpected(plan->batch, change);

	enum text_protocol protocol = choose(change, flags, atom);

	change->protocol = (unsigned int)protocol & 7U;
	plan->sites += protocol >= TEXT_BY_COPY;
	plan->guarded |= protocol >= TEXT_BY_SKIP;
	plan->holds |= protocol == TEXT_BY_HOLD;
	plan->swaps |= protocol == TEXT_BY_SWAP;
	plan->traps |= protocol == TEXT_BY_TRAP;
	return protocol == TEXT_LEFT_OUT ? -ENOTSUP : 0;
}

int protocol_plan(struct plan *plan, struct text_batch *batch, size_t atom)
{
	unsigned int flags = batch->flags | (text_always_breakpoints ? TEXT_BREAKPOINT : 0);

	*plan = (struct plan){ .batch = batch };
	batch->left_out = 0;
	batch->culprit = NULL;
	for_each_change(change, batch->changes, batch->count) {
		int error = plan_change(plan, change, flags, atom);

		if (error) {
			batch->culprit = change->address;
			return error;
		}
	}
	return 0;
}

/*
 * Takes back the steps up to @failed, of which the last may be half done. These writes go to pages
 * that have just been written, so there is no reason left for them to fail.
 */
static void undo(const struct plan *plan, step_fn *write, enum text_step failed)
{
	if (plan->guarded && failed == STEP_HEAD) {
		write(plan->batch, STEP_GUARD, true);
		sync_cores_or_wait();
	}
	if (plan->guarded && failed != STEP_GUARD) {
		write(plan->batch, STEP_TAIL, true);
		sync_cores_or_wait();
	}
	write(plan->batch, STEP_HEAD, true);
	sync_cores_or_wait();
}

static int run_steps(const struct plan *plan, step_fn *write)
{
	for (enum text_step step = plan->guarded ? STEP_GUARD : STEP_HEAD; step <= STEP_HEAD;
	     step++) {
		int error = write(plan->batch, step, false);

		if (!error && step == STEP_GUARD)
			error = text_sync_cores();
		else if (!error)
			sync_cores_or_wait();
		if (error) {
			undo(plan, write, step);
			return error;
		}
	}
	return 0;
}

int protocol_run(const struct plan *plan, step_fn *write)
{
	int error = plan->traps ? traps_begin(plan->batch) : 0;

	if (error)
		return error;
	error = run_steps(plan, write);
	if (plan->traps)
		traps_end();
	return error;
}
