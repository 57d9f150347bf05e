/* latent/text.h: batches for callers whose word is not taken for what they queue. */
#include <errno.h>
#include <latent/text.h>

#include "arch_insn.h"
#include "base/forward.h"
#include "base/memory.h"
#include "base/string.h"
#include "common/macros.h"
#include "text/commit.h"

struct latent_text_batch {
	struct text_batch batch;
	struct text_change rest_of_page[64];
};

int latent_text_create(unsigned int flags, struct latent_text_batch **batch)
{
	FORWARD(latent_text_create, flags, batch);
	if (!batch || (flags & ~(LATENT_TEXT_QUIESCENT | LATENT_TEXT_BREAKPOINT)))
		return -EINVAL;
	if (!ARCH_CAN_PATCH)
		return -ENOTSUP;

	struct latent_text_batch *made = *batch = memory_alloc(sizeof(*made));

	if (!made)
		return -ENOMEM;
	text_batch_init_in(&made->batch,
	                   (flags & LATENT_TEXT_QUIESCENT ? TEXT_QUIESCENT : 0) |
	                           (flags & LATENT_TEXT_BREAKPOINT ? TEXT_BREAKPOINT : 0),
	                   made->rest_of_page, ARRAY_SIZE(made->rest_of_page));
	return 0;
}

void latent_text_destroy(struct latent_text_batch *batch)
{
	FORWARD(latent_text_destroy, batch);
	if (batch)
		text_batch_free(&batch->batch);
	memory_free(batch, sizeof(*batch));
}

static int queue(struct text_batch *batch, void *site, const void *old, const void *new,
                 size_t length)
{
	if (!old || !new || !length)
		return text_batch_fail(batch, -EINVAL, site);
	if (!(batch->flags & TEXT_QUIESCENT) &&
	    !(arch_is_one_insn(old, length) && arch_is_one_insn(new, length)))
		return text_batch_fail(batch, -EILSEQ, site);
	return text_batch_queue(batch, site, old, new, length);
}

int latent_text_queue(struct latent_text_batch *batch, void *site, const void *old_code,
                      const void *new_code, size_t length)
{
	FORWARD(latent_text_queue, batch, site, old_code, new_code, length);
	return queue(&batch->batch, site, old_code, new_code, length);
}

int latent_text_queue_jump(struct latent_text_batch *batch, void *site, const void *old_code,
                           const void *target)
{
	uint8_t jump[ARCH_BRANCH_SIZE];

	FORWARD(latent_text_queue_jump, batch, site, old_code, target);
	if (!arch_make_jump(jump, site, target))
		return text_batch_fail(&batch->batch, -ERANGE, site);
	return queue(&batch->batch, site, old_code, jump, sizeof(jump));
}

int latent_text_queue_call(struct latent_text_batch *batch, void *site, const void *old_code,
                           const void *target)
{
	uint8_t call[ARCH_BRANCH_SIZE];

	FORWARD(latent_text_queue_call, batch, site, old_code, target);
	if (!arch_make_call(call, site, target))
		return text_batch_fail(&batch->batch, -ERANGE, site);
	return queue(&batch->batch, site, old_code, call, sizeof(call));
}

int latent_text_queue_nop(struct latent_text_batch *batch, void *site, const void *old_code,
                          size_t length)
{
	uint8_t nop[ARCH_INSN_MAX];

	FORWARD(latent_text_queue_nop, batch, site, old_code, length);
	if (length > sizeof(nop) || length % ARCH_INSN_ALIGN)
		return text_batch_fail(&batch->batch, -EINVAL, site);
	arch_make_nop(nop, length);
	return queue(&batch->batch, site, old_code, nop, length);
}

int latent_text_commit(struct latent_text_batch *batch)
{
	FORWARD(latent_text_commit, batch);
	return text_batch_commit(&batch->batch);
}

void latent_text_reverse(struct latent_text_batch *batch)
{
	FORWARD(latent_text_reverse, batch);
	text_batch_reverse(&batch->batch);
}

void latent_text_clear(struct latent_text_batch *batch)
{
	FORWARD(latent_text_clear, batch);
	text_batch_clear(&batch->batch);
}

const void *latent_text_culprit(const struct latent_text_batch *batch)
{
	FORWARD(latent_text_culprit, batch);
	return batch->batch.culprit;
}

const char *latent_text_strerror(int error)
{
	FORWARD(latent_text_strerror, error);
	switch (error) {
	case 0:
		return "no error";
	case -EINVAL:
		return "invalid argument";
	case -ENOMEM:
		return "out of memory";
	case -EILSEQ:
		return "the old or new code is not one instruction; that needs a quiescent batch";
	case -ERANGE:
		return "the target is out of the branch's reach";
	case -EEXIST:
		return "two changes overlap";
	case -ESTALE:
		return "the site does not hold the old code; is there a breakpoint on it?";
	case -EFAULT:
		return "the site is not mapped readable";
	case -ENOTSUP:
		return "not supported on this CPU, or at this alignment without breakpoints";
	case -EDEADLK:
		return "a thread blocks SIGTRAP; unblock it or do without the breakpoint protocol";
	case -EACCES:
		return "the system allows no way to write this code";
	case -ENOSYS:
		return "the system allows no way to synchronise the cores; allow membarrier";
	default:
		return "unknown error";
	}
}

int latent_text_set_protocol(enum latent_text_protocol protocol)
{
	FORWARD(latent_text_set_protocol, protocol);
	if (protocol != LATENT_PROTOCOL_AUTO && protocol != LATENT_PROTOCOL_BREAKPOINT)
		return -EINVAL;
	text_always_breakpoints = protocol == LATENT_PROTOCOL_BREAKPOINT;
	return 0;
}

int latent_text_get_stats(struct latent_text_stats *stats)
{
	FORWARD(latent_text_get_stats, stats);
	if (!stats || stats->size < sizeof(stats->size))
		return -EINVAL;

	const struct latent_text_stats now = {
		.size = stats->size,
		.batches = text_counters.batches,
		.sites = text_counters.sites,
		.syncs = text_counters.syncs,
		.traps = text_counters.traps,
		.by_mprotect = text_counters.by_mprotect,
		.by_proc_mem = text_counters.by_proc_mem,
		.by_remap = text_counters.by_remap,
	};

	bytes_fill(stats, 0, now.size);
	bytes_copy(stats, &now, min(now.size, sizeof(now)));
	return 0;
}
