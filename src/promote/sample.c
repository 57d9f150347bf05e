/*
 * The miss path. It runs between a branch and its target, on any thread and in signal handlers, so
 * it never waits and calls nothing outside the library.
 *
 * A gate counts down in thread-local memory and comes here at zero, so threads that miss share no
 * cache line, and a sample stands for all the misses since the thread's last one.
 */
#include <errno.h>

#include "base/sys.h"
#include "promote/internal.h"
#include "text/text.h"

#define MIN_SAMPLES 16U      /* from which a site learns */
#define WINDOW_SAMPLES 32U   /* that a window has on average, at the least */
#define WAITING_PERIOD 256UL /* when no batch can be paid for yet */
#define LONGEST_PERIOD 1024U

/*
 * Patching is paid for in misses, at a price that keeps it to a small part of the time that those
 * misses took. While there is no credit, the sites that fall due wait and then share a batch.
 */
#define BATCH_PRICE 250000
#define CREDIT_LIMIT (8L * BATCH_PRICE)

static _Atomic int64_t credit = CREDIT_LIMIT;

__thread uint32_t promote_countdown;
static __thread uint32_t skipped; /* what the countdown started from */
static __thread uint32_t noise;

/* The period varies, or it could keep step with a loop and always see the same target. */
static void set_period(uint64_t mean)
{
	noise = noise * 1664525 + 1013904223;
	skipped = promote_settings.counting ? 0 : (uint32_t)((noise * (2 * mean - 1)) >> 32);
	promote_countdown = skipped;
}

static uint64_t period_for(uint64_t misses)
{
	return max(min(misses / WINDOW_SAMPLES, (uint64_t)LONGEST_PERIOD), (uint64_t)1);
}

static bool can_pay(void)
{
	return load_relaxed(&credit) >= BATCH_PRICE;
}

static struct branch *find_call(struct promoter *promoter, unsigned reg, uintptr_t return_address)
{
	uintptr_t wanted = return_address - ARCH_BRANCH_SIZE;
	size_t low = 0, high = promoter->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct branch_entry *entry = &promoter->entries[middle];
		const uint8_t *site = offset_target(&entry->site);

		if ((uintptr_t)site == wanted)
			return arch_is_call(site) && entry_register(promoter, entry) == reg
			               ? &promoter->branches[middle]
			               : NULL;
		if ((uintptr_t)site < wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

static bool in_reach(const struct promoter *promoter, uintptr_t target)
{
	return arch_in_reach(promoter->code - CELL_SIZE, (const void *)target) &&
	       arch_in_reach(promoter->cells, (const void *)target);
}

static bool learn_due(struct promoter *promoter)
{
	bool any_stale = false;

	for (size_t word = 0; word < BITMAP_WORDS(promoter->count); word++) {
		uint64_t bits = promoter->due[word] ? atomic_exchange(&promoter->due[word], 0) : 0;

		for (; bits; bits &= bits - 1)
			branch_learn(promoter, lowest_branch(promoter, word, bits));
		any_stale |= promoter->stale[word] != 0;
	}
	return any_stale;
}

/*
 * Only the caller's module is patched. The loader's lock cannot be taken here, and that module is
 * the one that cannot be unloaded meanwhile.
 */
static void patch(struct promoter *promoter)
{
	uint64_t signals;
	int error = 0;

	if (!promote_try_lock(&signals))
		return;
	if (promote_settings.mode != LATENT_PROMOTE_LEARN) {
		/* It changed while this thread was on its way. */
	} else if (!promoter->awake) {
		error = link_wake(promoter, TEXT_NOWAIT);
		credit -= BATCH_PRICE;
	} else if (learn_due(promoter)) {
		error = link_stale(promoter, TEXT_NOWAIT);
		credit -= BATCH_PRICE;
	}
	if (error == -EACCES || error == -EPERM || error == -ENOSYS)
		promoter->failed = true;
	promote_unlock(signals);
}

/* Returns whether the site is ready to learn. */
static bool add_sample(struct promoter *promoter, struct branch *branch, uintptr_t target,
                       uint64_t weight, uint64_t wanted)
{
	uint32_t count = load_relaxed(&branch->sample_count);
	uint64_t misses = load_relaxed(&branch->window_misses) + weight;
	size_t index = branch_index(promoter, branch);
	int32_t offset = (int32_t)(target - (uintptr_t)promoter->code);

	if (!count) {
		store_relaxed(&branch->window_start, sys_now());
		store_relaxed(&branch->first_sample, offset);
	}
	store_relaxed(&branch->samples[count % SITE_SAMPLES], offset);
	atomic_store_explicit(&branch->sample_count, count + 1, memory_order_release);
	store_relaxed(&branch->window_misses, misses);
	if (misses < wanted || count + 1 < min(wanted, (uint64_t)MIN_SAMPLES))
		return false;
	promoter->due[index / 64] |= 1ULL << index % 64;
	return true;
}

/* These return the period until the thread's next sample. */

static uint64_t sample_asleep(struct promoter *promoter, uint64_t weight)
{
	uint64_t wanted = promote_settings.misses;

	if (!can_pay())
		return LONGEST_PERIOD;
	if (add_relaxed(&promoter->misses_asleep, weight) + weight >= wanted)
		patch(promoter);
	return period_for(wanted);
}

static uint64_t sample_site(struct promoter *promoter, struct branch *branch, uintptr_t target,
                            uint64_t weight)
{
	uint64_t wanted = promote_settings.misses << load_relaxed(&branch->level);

	add_relaxed(&branch->misses, weight);
	if (!in_reach(promoter, target)) {
		add_relaxed(&branch->far_misses, weight);
		if (load_relaxed(&branch->level))
			return LONGEST_PERIOD;
		target = (uintptr_t)promoter->code + FAR_SAMPLE;
	}
	if (promote_settings.mode != LATENT_PROMOTE_LEARN || promoter->failed)
		return LONGEST_PERIOD;
	if (add_sample(promoter, branch, target, weight, wanted) && can_pay())
		patch(promoter);
	return can_pay() ? period_for(wanted) : max(period_for(wanted), WAITING_PERIOD);
}

static uint64_t sample(struct cell *gate, const struct arch_miss *miss, uint64_t weight)
{
	struct promoter *promoter = gate->gate.promoter;
	struct branch *branch = gate->gate.branch;

	if (!promoter->awake) {
		if (promote_settings.mode != LATENT_PROMOTE_LEARN || promoter->failed)
			return LONGEST_PERIOD;
		return sample_asleep(promoter, weight);
	}
	if (!branch)
		branch = find_call(promoter, gate->reg, miss->return_address);
	if (!branch)
		return LONGEST_PERIOD;
	if (!load_relaxed(&branch->gate))
		branch->gate = gate->gate.branch ? gate : promoter->call_gates[gate->reg];
	return sample_site(promoter, branch, miss->registers[gate->reg], weight);
}

void promote_sample(const struct arch_miss *miss)
{
	uint64_t weight = promote_settings.counting ? 1 : (uint64_t)skipped + 1;

	if (load_relaxed(&credit) < CREDIT_LIMIT)
		add_relaxed(&credit, (int64_t)weight);
	set_period(sample(arch_gate_data(miss->in_gate), miss, weight));
}
