#include "hook/select.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/string.h"
#include "common/pattern.h"
#include "hook/frame.h"
#include "symbols/qualified.h"
#include "symbols/table.h"

#define ADDRESSES_MAX (SIZE_MAX / 2 / sizeof(uintptr_t))

/* A function can have several names, and any one of them decides. */
enum {
	CHOSEN = 1,
	EXCLUDED = 2,
	NAMED = 4,
};

static bool is_valid(const char *patterns)
{
	return !patterns || pattern_is_valid(patterns);
}

static size_t room_for(const char *string)
{
	return string ? string_length(string) + 1 : 0;
}

static const char *keep(char **room, const char *string)
{
	char *copy = *room;

	bytes_copy(copy, string, room_for(string));
	*room += room_for(string);
	return string ? copy : NULL;
}

int selection_init(struct hook_selection *selection, const struct latent_hook_opts *opts)
{
	size_t list_size = opts->address_count * sizeof(uintptr_t);
	char *room;

	if ((!opts->pattern && !opts->module && !opts->address_count) ||
	    (opts->address_count && !opts->addresses) || opts->address_count > ADDRESSES_MAX ||
	    !is_valid(opts->pattern) || !is_valid(opts->exclude) || !is_valid(opts->module))
		return -EINVAL;

	selection->memory_size = list_size + room_for(opts->pattern) + room_for(opts->exclude) +
	                         room_for(opts->module);
	selection->memory = memory_alloc(selection->memory_size);
	if (!selection->memory)
		return -ENOMEM;
	selection->addresses = selection->memory;
	selection->address_count = opts->address_count;
	bytes_copy(selection->addresses, (const void *)opts->addresses, list_size);
	room = (char *)selection->memory + list_size;
	selection->pattern = keep(&room, opts->pattern);
	selection->exclude = keep(&room, opts->exclude);
	selection->module = keep(&room, opts->module);
	selection->pending = opts->flags & LATENT_HOOK_PENDING;
	return 0;
}

void selection_free(struct hook_selection *selection)
{
	memory_free(selection->memory, selection->memory_size);
}

struct site *site_of_function(const struct site_table *table, uintptr_t function)
{
	struct site *before = site_before(table, function - 1);
	size_t index = before ? (size_t)(before - table->sites) + 1 : 0;
	uintptr_t address = index < table->count ? site_address(&table->sites[index]) : 0;

	return address && address - function <= UINT8_MAX && arch_hook_leads_to(function, address)
	               ? &table->sites[index]
	               : NULL;
}

/* A symbol or the user knows where a function starts. NOPs before its site do not tell. */
static struct site *learn_start(const struct site_table *table, uintptr_t function)
{
	struct site *site = site_of_function(table, function);

	if (site && !site->lead)
		atomic_store_explicit(&site->lead, (uint8_t)(site_address(site) - function),
		                      memory_order_relaxed);
	return site;
}

int selection_check_addresses(const struct hook_selection *selection)
{
	for (size_t i = 0; i < selection->address_count; i++) {
		uintptr_t address = selection->addresses[i];
		struct module *module = module_at(address);
		const struct site_table *table = module ? site_table_get(module) : NULL;

		if (module && !table)
			return -ENOMEM;
		if (!table || !site_of_function(table, address)) {
			log_warning("cannot hook %p: no function with a site starts there",
			            (void *)address);
			return -ENXIO;
		}
	}
	return 0;
}

static bool holds(const struct module *module, uintptr_t address)
{
	return address >= module->start && address < module->end;
}

void selection_forget(struct hook_selection *selection, const struct module *module)
{
	for (size_t i = 0; i < selection->address_count; i++)
		if (holds(module, selection->addresses[i]))
			selection->addresses[i] = 0;
}

bool selection_reaches(const struct hook_selection *selection, const struct module *module)
{
	if (module->foreign)
		return false;
	if (selection->module && !pattern_matches_module(selection->module, module->path))
		return false;
	if (selection->exclude && pattern_covers(selection->exclude, module->path))
		return false;
	for (size_t i = 0; i < selection->address_count; i++)
		if (holds(module, selection->addresses[i]))
			return true;
	return selection->pattern ? pattern_reaches(selection->pattern, module->path)
	                          : !selection->address_count;
}

/* Either pattern may be NULL. Returns whether every function has its name. */
static bool mark_by_name(const struct site_table *table, const char *pattern, const char *exclude,
                         uint8_t *marks)
{
	const char *path = table->module->path;
	struct symbols symbols;
	struct symbol symbol;

	if (symbols_open(table->module, &symbols)) {
		log_warning("cannot read names from %s: it is missing or was replaced; "
		            "hook by address",
		            path);
		return false;
	}
	for (size_t cursor = 0; symbols_next(&symbols, &cursor, &symbol);) {
		struct site *site = learn_start(table, symbol.address);
		uint8_t *mark;

		if (!site)
			continue;
		mark = &marks[site - table->sites];
		*mark |= NAMED;
		if (pattern && symbol_matches(pattern, symbol.name, path))
			*mark |= CHOSEN;
		if (exclude && symbol_matches(exclude, symbol.name, path))
			*mark |= EXCLUDED;
	}
	symbols_close(&symbols);
	if (symbols.stripped)
		log_warning("%s is stripped, so only exported functions have names; "
		            "keep its symbols or hook by address",
		            path);
	return !symbols.stripped;
}

static const char *if_it_reaches(const char *patterns, const char *path)
{
	return patterns && pattern_reaches(patterns, path) ? patterns : NULL;
}

int selection_choose(const struct hook_selection *selection, const struct site_table *table,
                     uint8_t *chosen)
{
	const char *path = table->module->path;
	const char *pattern = if_it_reaches(selection->pattern, path);
	const char *exclude = if_it_reaches(selection->exclude, path);
	bool named = true;

	if (pattern ? pattern_covers(pattern, path)
	            : !selection->pattern && !selection->address_count) {
		bytes_fill(chosen, CHOSEN, table->count);
		pattern = NULL;
	}
	for (size_t i = 0; i < selection->address_count; i++) {
		struct site *site = learn_start(table, selection->addresses[i]);

		if (site)
			chosen[site - table->sites] = CHOSEN;
	}
	if (pattern || exclude)
		named = mark_by_name(table, pattern, exclude, chosen);

	for (size_t i = 0; i < table->count; i++) {
		if (exclude && !named && chosen[i] == CHOSEN)
			return -ENODATA;
		chosen[i] = (chosen[i] & (CHOSEN | EXCLUDED)) == CHOSEN;
	}
	return pattern && !named;
}
