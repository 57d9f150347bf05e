#include "record/drop.h"

#include <errno.h>

#include "module/module.h"
#include "record/recorder.h"
#include "site/site.h"

/* How many of the list this process has dealt with. A later module is planned without them. */
static _Atomic uint32_t done;

/* Acquire: pairs with the store in cli/session/budget.c. */
static uint32_t dropped_count(void)
{
	return min(atomic_load_explicit(&recorder.map.header->dropped_count, memory_order_acquire),
	           SESSION_DROPS);
}

/* A module's functions are numbered as its sites are. Returns 0 if none of them is recorded. */
static uint32_t first_function(const struct site_table *table)
{
	for_each_site(site, table)
		if (site->next != site_resume)
			return (site->function & EVENT_MAX_ID) - (uint32_t)(site - table->sites);
	return 0;
}

static void drop_site(struct site_table *table, struct site *site)
{
	uint32_t word = site->function, plan = word >> EVENT_ID_BITS & PLAN_MASK;

	/* Such a function has to be taken out from under its caller's thunk all the same. */
	if (plan == PLAN_UNTIMED || plan == PLAN_UNSEEN)
		site->function = PLAN_UNSEEN << EVENT_ID_BITS | (word & EVENT_MAX_ID);
	else if (site->next != site_resume)
		site_set_recorder(table, site, NULL);
}

/* Any number of branches may lead to one library's function. */
static void drop_from(struct site_table *table, uint32_t end)
{
	uint32_t first = table->source == &site_nops ? first_function(table) : 0;

	for (uint32_t i = done; i < end; i++) {
		uint32_t function = recorder.map.header->dropped[i];

		if (first && function - first < table->count)
			drop_site(table, &table->sites[function - first]);
		else if (table->source != &site_nops)
			for_each_site(site, table)
				if ((site->function & EVENT_MAX_ID) == function)
					drop_site(table, site);
	}
}

static int drop_new(void *unused)
{
	uint32_t end = dropped_count();

	(void)unused;
	if (recorder_generation() == GENERATION_OFF)
		return 0;
	for_each_module(module)
		if (module->state[MODULE_RECORD])
			for_each_table(table, module)
				drop_from(table, end);
	if (site_commit(SITE_NOWAIT | SITE_BEST_EFFORT) != -EBUSY)
		done = end;
	return 0;
}

void drop_poll(void)
{
	if (dropped_count() > atomic_load_explicit(&done, memory_order_relaxed))
		module_try_run(drop_new, NULL);
}

void drop_reset(void)
{
	done = 0;
}
