#include "record/level.h"

#include <errno.h>

#include "record/question.h"
#include "record/recorder.h"
#include "site/moved.h"

/* The version that this process has applied. A later module is planned at the levels of its time.
 */
static _Atomic uint32_t applied;

static void change_site(struct site_table *table, struct site *site, uint32_t word, bool may_time)
{
	if (site->function == word || site_take_answer(table, site, word, may_time) ||
	    site->next == site_resume)
		return;
	site->function = word & EVENT_MAX_ID;
	site_rest(table, site);
}

/* Moved entries lie in the order of their numbers. */
static void change_moved(struct site_table *table, uint32_t word, bool may_time)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		uint32_t found = table->sites[middle].function & EVENT_MAX_ID;

		if (found == (word & EVENT_MAX_ID)) {
			change_site(table, &table->sites[middle], word, may_time);
			return;
		}
		if (found < (word & EVENT_MAX_ID))
			low = middle + 1;
		else
			high = middle;
	}
}

/* A module's functions are numbered as its sites are, but any branch may lead to a library's. */
static void change_table(struct site_table *table, uint32_t count, bool may_time)
{
	uint32_t first = table->first_function;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t word = recorder.map.header->levels.words[i];
		uint32_t function = word & EVENT_MAX_ID;

		if (table->source == &site_nops && first && function - first < table->count)
			change_site(table, &table->sites[function - first], word, may_time);
		else if (table->source->spans && function)
			change_moved(table, word, may_time);
		else if (table->source != &site_nops && function)
			for_each_site(site, table)
				if ((site->function & EVENT_MAX_ID) == function)
					change_site(table, site, word, may_time);
	}
}

static int apply(void *unused)
{
	const struct session_levels *levels = &recorder.map.header->levels;
	/* Acquire: pairs with the store in cli/session/levels.c. */
	uint32_t version = atomic_load_explicit(&levels->version, memory_order_acquire);
	uint32_t count = min((uint32_t)levels->count, SESSION_LEVELS);
	bool may_time;

	(void)unused;
	if (recorder_generation() == GENERATION_OFF)
		return 0;
	may_time = can_time_calls();
	for_each_module(module)
		if (module->state[MODULE_RECORD])
			for_each_table(table, module)
				if (table->source != &site_probes)
					change_table(table, count, may_time && !module->untimed);
	if (site_commit(SITE_NOWAIT | SITE_BEST_EFFORT) != -EBUSY)
		applied = version;
	return 0;
}

void levels_poll(void)
{
	if (atomic_load_explicit(&recorder.map.header->levels.version, memory_order_relaxed) !=
	    atomic_load_explicit(&applied, memory_order_relaxed))
		module_try_run(apply, NULL);
}

void levels_reset(void)
{
	applied = 0;
}
