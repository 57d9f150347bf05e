/*
 * A slot serves one site and one form for as long as its module is loaded, since a thread may be
 * held up in it. Its code is the same for every chain.
 */
#include "hook/code.h"

#include "abi/hook_code.h"
#include "arch_text.h"
#include "base/memory.h"
#include "base/string.h"
#include "common/macros.h"
#include "hook/frame.h"
#include "module/module.h"
#include "text/code.h"

struct hook_space {
	_Unwind_Personality_Fn personality;
	struct site_shortcut shortcuts[HOOK_CODES_IN_PROGRAM];
	_Alignas(HOOK_SPACE_DATA) uint8_t slots[][HOOK_CODE_SIZE];
};

_Static_assert(offsetof(struct hook_space, slots) == HOOK_SPACE_DATA, "the FDE starts there");

static uint8_t *page_of(const uint8_t *code)
{
	return (uint8_t *)align_down((uintptr_t)code, page_size());
}

static void write_page(void *draft, size_t size, void *data)
{
	const struct site_shortcut *shortcut = data;
	const uint8_t *page = page_of(shortcut->code);

	bytes_copy(draft, page, size);
	arch_hook_code((uint8_t *)draft + (shortcut->code - page), shortcut);
}

static struct site_shortcut *make(struct site_table *table, struct site *site, uint8_t form)
{
	struct module_table note =
		module_table(table->module, LATENT_NOTE_HOOK_SPACE, HOOK_SPACE_VERSION);
	struct hook_space *space = note.start;
	size_t count = table->shortcut_count;
	struct site_shortcut *shortcut;

	if (!space || (uintptr_t)space % page_size() || count == ARRAY_SIZE(space->shortcuts) ||
	    (uint8_t *)&space->slots[count + 1] > (uint8_t *)note.stop ||
	    !arch_in_reach((const void *)site_address(site), &space->slots[count + 1]) ||
	    !arch_in_reach(&space->slots[count + 1], (const void *)site_address(site)))
		return NULL;
	space->personality = grace_personality;
	shortcut = &space->shortcuts[count];
	shortcut->site = site;
	shortcut->form = form;
	shortcut->code = space->slots[count];
	if (code_map_fill(page_of(shortcut->code), page_size(), write_page, shortcut))
		return NULL;
	table->shortcuts = space->shortcuts;
	table->shortcut_count++;
	return shortcut;
}

static struct site_shortcut *find(struct site_table *table, const struct site *site, uint8_t form)
{
	for_each_shortcut(shortcut, table)
		if (shortcut->site == site && shortcut->form == form)
			return shortcut;
	return NULL;
}

void hook_code_choose(struct site_table *table, struct site *site, const struct chain *chain)
{
	if (!site->patched && chain->form != FORM_FULL)
		site_take_shortcut(table, site,
		                   find(table, site, chain->form)
		                           ?: make(table, site, chain->form));
}

void hook_code_publish(struct site_table *table, struct site *site, struct chain *chain)
{
	struct site_shortcut *shortcut = site_shortcut(table, site);

	if (shortcut)
		site_shortcut_offer(shortcut,
		                    chain && chain->form == shortcut->form ? chain : NULL);
}
