/*
 * A site has two words for hooks: its routine and its chain. Only the chain decides which callbacks
 * run. A routine that meets no chain passes the call on, and one that is too weak for the chain
 * hands over to the strongest, so the two stores need no order.
 */
#include "hook/change.h"

#include "abi/hook_code.h"
#include "base/log.h"
#include "base/memory.h"
#include "hook/code.h"
#include "hook/frame.h"
#include "hook/returns.h"

static void route(struct site_table *table, struct site *site, const struct chain *chain)
{
	site_set_hooks(table, site, chain ? arch_hook_entry(chain->form) : NULL);
}

static void publish(struct site_table *table, struct site *site, struct chain *chain)
{
	struct chain *old = site->hooks;

	/* Pairs with the second load of it, in a trampoline or in guard_chain(). */
	site->hooks = chain;
	route(table, site, chain);
	hook_code_publish(table, site, chain);
	chain_put(old);
}

void change_init(struct change *change, struct latent_hook *hook)
{
	*change = (struct change){ .hook = hook };
	chain_begin_change();
}

static int add_step(struct change *change, struct site_table *table, struct site *site, bool adds)
{
	struct site_change step = { .table = table, .site = site, .adds = adds };
	int error;

	if (change->count == change->capacity) {
		size_t capacity = change->capacity * 2 ?: page_size() / sizeof(step);
		void *steps = memory_grow(change->steps, change->capacity * sizeof(step),
		                          capacity * sizeof(step));

		if (!steps)
			return -ENOMEM;
		change->steps = steps;
		change->capacity = capacity;
	}
	error = chain_toggle(site->hooks, change->hook, &step.chain);
	if (!error)
		change->steps[change->count++] = step;
	return error;
}

/* @chosen may be NULL, for no site. */
static int plan_sites(struct change *change, struct site_table *table, const uint8_t *chosen)
{
	int error = 0;

	for (size_t i = 0; i < table->count && !error; i++) {
		struct site *site = &table->sites[i];
		bool wanted = chosen && chosen[i];

		change->selected += wanted;
		if (wanted && change->hook->on_exit)
			returns_examine(table);
		if (wanted != chain_has(site->hooks, change->hook))
			error = add_step(change, table, site, wanted);
	}
	return error;
}

int change_plan(struct change *change, const struct hook_selection *selection,
                struct module *module)
{
	struct site_table *table = module->state[MODULE_SITE];
	uint8_t *chosen;
	int result;

	if (!selection_reaches(selection, module))
		return table && change->hook->sites ? plan_sites(change, table, NULL) : 0;
	table = site_table_get(module);
	if (!table || !table->count)
		return table ? 0 : -ENOMEM;
	chosen = memory_alloc(table->count);
	if (!chosen)
		return -ENOMEM;
	result = selection_choose(selection, table, chosen);
	change->names_missing |= result > 0;
	if (result >= 0)
		result = plan_sites(change, table, chosen);
	memory_free(chosen, table->count);
	return result;
}

#define for_each_step(step, change)                                                                \
	for (struct site_change *step = (change)->steps; step < (change)->steps + (change)->count; \
	     step++)

/* A hook on many functions would use up the room on the first of them, however cold those are. */
static void choose_code(const struct change *change)
{
	if (change->selected <= HOOK_CODES_IN_PROGRAM)
		for_each_step(step, change) if (step->adds && !step->site->hooks)
			hook_code_choose(step->table, step->site, step->chain);
}

int change_patch(struct change *change, unsigned flags)
{
	long result;

	choose_code(change);
	for_each_step(step, change) if (!step->chain || !step->site->hooks)
		route(step->table, step->site, step->chain);
	result = site_commit(flags);
	if (result > 0)
		log_warning("%ld functions could not be hooked: their sites cannot be patched",
		            result);
	if (result >= 0)
		return 0;

	if (result == -EBUSY)
		log_warning(
			"cannot hook five one-byte NOPs while threads run; build with `latent cc`, "
			"or call latent_hook_prepare() before starting threads");
	for_each_step(step, change) route(step->table, step->site, step->site->hooks);
	site_commit(SITE_BEST_EFFORT);
	return (int)result;
}

static void change_end(struct change *change)
{
	memory_free(change->steps, change->capacity * sizeof(*change->steps));
	chain_collect();
}

void change_publish(struct change *change)
{
	for_each_step(step, change)
	{
		publish(step->table, step->site, step->chain);
		if (step->adds)
			change->hook->sites++;
		else
			change->hook->sites--;
	}
	change_end(change);
}

void change_cancel(struct change *change)
{
	for_each_step(step, change) chain_put(step->chain);
	change_end(change);
}

static void remove_from(struct site_table *table, struct latent_hook *hook)
{
	struct chain *rest;

	for_each_site(site, table)
		if (chain_has(site->hooks, hook) && !chain_toggle(site->hooks, hook, &rest))
			publish(table, site, rest);
}

void change_remove_all(struct latent_hook *hook)
{
	chain_begin_change();
	for_each_module(module)
		if (module->state[MODULE_SITE])
			remove_from(module->state[MODULE_SITE], hook);
	site_commit(SITE_BEST_EFFORT);
}

void change_forget(const struct module *module)
{
	struct site_table *table = module->state[MODULE_SITE];

	if (!table)
		return;
	for_each_site(site, table) {
		struct chain *chain = site->hooks;

		for (uint32_t i = 0; chain && i < chain->count; i++)
			chain->hooks[i]->sites--;
		site->hooks = NULL;
		chain_put(chain);
	}
}
