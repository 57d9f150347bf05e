/* Promotion's modules as they come and go, its settings, and the functions that change them. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/atfork.h"
#include "base/env.h"
#include "base/forward.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "promote/internal.h"
#include "promote/promote.h"
#include "text/text.h"

#define LOCK_ATTEMPTS 100
#define MAX_MISSES (1ULL << 32)

struct promote_settings promote_settings = { .slots = 5, .max_slots = 8, .misses = 1024 };

static struct lock lock; /* see promote_lock() in internal.h */
static bool print_at_exit;

uint64_t promote_lock(void)
{
	uint64_t signals = signals_block();

	lock_acquire(&lock);
	return signals;
}

bool promote_try_lock(uint64_t *signals)
{
	*signals = signals_block();
	if (lock_try(&lock))
		return true;
	signals_restore(*signals);
	return false;
}

void promote_unlock(uint64_t signals)
{
	lock_release(&lock);
	signals_restore(signals);
}

static struct promoter *promoter_create(const struct thunk_table *thunks,
                                        const struct branch_entry *entries, size_t count)
{
	size_t words = BITMAP_WORDS(count);
	size_t size = sizeof(struct promoter) + count * sizeof(struct branch) +
	              2 * words * sizeof(uint64_t);
	struct promoter *promoter = memory_alloc(size);

	if (!promoter)
		return NULL;
	promoter->entries = entries;
	promoter->count = count;
	promoter->thunks = offset_target(&thunks->thunks);
	promoter->bridge = offset_target(&thunks->bridge);
	promoter->code = offset_target(&thunks->cells);
	promoter->cell_count = thunks->cell_count;
	promoter->cells = (struct cell *)promoter->code + thunks->cell_count;
	promoter->stale = (uint64_t *)&promoter->branches[count];
	promoter->due = (_Atomic uint64_t *)promoter->stale + words;
	promoter->size = size;
	for (unsigned reg = 0; reg < THUNK_COUNT; reg++) {
		if (reg == ARCH_STACK_REGISTER)
			continue;
		promoter->thunk_gates[reg] = cell_add_gate(promoter, NULL, reg, true);
		promoter->call_gates[reg] = cell_add_gate(promoter, NULL, reg, false);
	}
	*(void (**)(void))offset_target(&thunks->handler) = arch_promote_miss;
	return promoter;
}

/* Makes a module's code agree with the settings. */
static int update(struct promoter *promoter, unsigned flags)
{
	int error = 0;

	if (promote_settings.mode == LATENT_PROMOTE_LEARN || promote_settings.counting)
		error = link_thunks(promoter, flags);
	if (!error && promote_settings.counting && !promoter->awake)
		error = link_wake(promoter, flags);
	if (error || !promoter->awake)
		return error;

	for_each_missed(branch, promoter) {
		if (promote_settings.mode == LATENT_PROMOTE_OFF)
			branch_evict_range(promoter, branch, 0, UINTPTR_MAX);
		branch_mark_stale(promoter, branch);
	}
	return link_stale(promoter, flags);
}

static void module_added(struct module *module)
{
	struct module_table thunks = module_table(module, LATENT_NOTE_THUNKS, THUNKS_VERSION);
	struct module_table table = module_table(module, LATENT_NOTE_BRANCHES, BRANCHES_VERSION);
	const struct branch_entry *first = table.start, *end = table.stop;

	if (!thunks.start || first == end)
		return;

	uint64_t signals = promote_lock();
	struct promoter *promoter = promoter_create(thunks.start, first, (size_t)(end - first));
	int error = promoter ? update(promoter, module->fresh ? TEXT_QUIESCENT : 0) : -ENOMEM;

	if (promoter && error)
		promoter->failed = true;
	module->state[MODULE_PROMOTE] = promoter;
	promote_unlock(signals);
	if (error)
		log_debug("%s stays on retpolines: its code cannot be written (error %d)",
		          module_name(module), -error);
}

/* A debugger may have stopped the holder, and borrowed this thread. */
static bool lock_soon(uint64_t *signals)
{
	for (int i = 0; i < LOCK_ATTEMPTS; i++) {
		if (promote_try_lock(signals))
			return true;
		futex_wait(&(uint32_t){ 0 }, 0, NSEC_PER_MSEC);
	}
	return false;
}

/*
 * This may come long after the dlclose(). Until then a node for a target that has gone wastes a
 * slot and no more: it jumps only where the retpoline would.
 */
static void module_removed(struct module *gone)
{
	struct promoter *own = gone->state[MODULE_PROMOTE];

	if (own)
		memory_free(own, own->size);
	for_each_module(module) {
		struct promoter *promoter = module->state[MODULE_PROMOTE];
		uint64_t signals;

		if (!promoter || !promoter->awake || !lock_soon(&signals))
			continue;
		for_each_missed(branch, promoter)
			branch_evict_range(promoter, branch, gone->start, gone->end);
		link_stale(promoter, TEXT_NOWAIT);
		promote_unlock(signals);
	}
}

static int update_all(void *unused)
{
	uint64_t signals = promote_lock();
	int first_error = 0;

	(void)unused;
	for_each_module(module) {
		struct promoter *promoter = module->state[MODULE_PROMOTE];
		int error = promoter ? update(promoter, 0) : 0;

		first_error = first_error ? first_error : error;
	}
	promote_countdown = 0;
	promote_unlock(signals);
	return first_error;
}

int latent_promote_set_mode(enum latent_promote_mode mode)
{
	FORWARD(latent_promote_set_mode, mode);
	if ((unsigned)mode > LATENT_PROMOTE_OFF)
		return -EINVAL;
	if (module_locked())
		return -EDEADLK;
	promote_settings.mode = mode;
	return module_run(update_all, NULL);
}

int latent_promote_count(bool on)
{
	FORWARD(latent_promote_count, on);
	if (module_locked())
		return -EDEADLK;
	promote_settings.counting = on;
	return module_run(update_all, NULL);
}

static int configure(uint64_t slots, uint64_t max_slots, uint64_t misses)
{
	if (slots > LATENT_PROMOTE_MAX_SLOTS || max_slots > LATENT_PROMOTE_MAX_SLOTS ||
	    misses > MAX_MISSES)
		return -EINVAL;

	uint64_t signals = promote_lock();

	if (slots)
		promote_settings.slots = (unsigned)slots;
	if (max_slots)
		promote_settings.max_slots = (unsigned)max_slots;
	if (misses)
		promote_settings.misses = misses;
	promote_unlock(signals);
	return 0;
}

int latent_promote_configure(const struct latent_promote_opts *opts)
{
	FORWARD(latent_promote_configure, opts);
	if (!opts || opts->size < sizeof(*opts))
		return -EINVAL;
	for (size_t i = sizeof(*opts); i < opts->size; i++)
		if (((const uint8_t *)opts)[i])
			return -E2BIG;
	return configure(opts->slots, opts->max_slots, opts->misses);
}

/* Returns the number in "@name=NUMBER", or 0. */
static uint64_t number_after(const char *word, const char *name)
{
	const char *rest = string_after(word, name);
	uint64_t number = 0;

	rest = rest ? string_to_number(rest, 10, &number) : NULL;
	return rest && !*rest ? number : 0;
}

static bool apply_word(const char *word)
{
	uint64_t slots = number_after(word, "slots="), max_slots = number_after(word, "max-slots=");
	uint64_t misses = number_after(word, "misses=");

	if (slots || max_slots || misses)
		return configure(slots, max_slots, misses) == 0;
	if (string_equal(word, "learn"))
		promote_settings.mode = LATENT_PROMOTE_LEARN;
	else if (string_equal(word, "freeze"))
		promote_settings.mode = LATENT_PROMOTE_FROZEN;
	else if (string_equal(word, "off"))
		promote_settings.mode = LATENT_PROMOTE_OFF;
	else if (string_equal(word, "stats"))
		promote_settings.counting = print_at_exit = true;
	else
		return false;
	return true;
}

static void read_environment(void)
{
	for (const char *rest = env_get("LATENT_PROMOTE"); rest && *rest;) {
		const char *comma = string_find(rest, ',');
		size_t length = comma ? (size_t)(comma - rest) : string_length(rest);
		char word[64];

		string_copy(word, min(length + 1, sizeof(word)), rest);
		if (!apply_word(word))
			promote_print(
				STDERR_FILENO,
				"latent: ignoring '%s' in LATENT_PROMOTE; use learn, freeze, off, "
				"stats, misses=N, or slots=N and max-slots=N up to %d\n",
				word, LATENT_PROMOTE_MAX_SLOTS);
		rest += length + (comma != NULL);
	}
}

__attribute__((destructor)) static void finish(void)
{
	if (print_at_exit)
		latent_promote_print(STDERR_FILENO);
}

static void before_fork(void)
{
	lock_acquire(&lock);
}

static void after_fork(void)
{
	lock_release(&lock);
}

void promote_start(void)
{
	static struct module_watcher watcher = { .added = module_added, .removed = module_removed };

	read_environment();
	atfork_add(before_fork, after_fork, after_fork);
	module_watch(&watcher);
}
