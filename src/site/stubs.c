/*
 * Finds room for a module's stubs. Space that was reserved with unwind information comes first, so
 * that a profiler or a cancellation that catches a thread in a stub still sees its callers.
 */
#include <errno.h>

#include "arch_site.h"
#include "base/memory.h"
#include "base/reserve.h"
#include "base/string.h"
#include "common/macros.h"
#include "module/module.h"
#include "site/internal.h"
#include "site/route.h"
#include "text/code.h"
#include "text/space.h"

#define STUB_SPACE_VERSION 1

/* For each page of the library's space, whether a table has it. */
static bool taken[SPACE_MOST_STUB_BYTES / SMALLEST_PAGE];

static void set_taken(const struct site_table *table, const uint8_t *stubs, bool value)
{
	const struct space *space = space_get();

	if (stubs >= space->stubs && stubs < space->thunks)
		bytes_fill(&taken[(size_t)(stubs - space->stubs) / page_size()], value,
		           table->stub_bytes / page_size());
}

static uint8_t *take_from_library(const struct site_table *table)
{
	const struct space *space = space_get();
	size_t page = page_size(), run = 0, at = 0;
	size_t pages =
		min((size_t)(space->thunks - space->stubs), (size_t)SPACE_MOST_STUB_BYTES) / page;
	uint8_t *stubs;

	while (run < table->stub_bytes && at < pages)
		run = taken[at++] ? 0 : run + page;
	stubs = space->stubs + at * page - run;
	if (run < table->stub_bytes || !route_of(table)->suits(table, stubs, true))
		return NULL;
	set_taken(table, stubs, true);
	reserve_skip(stubs, table->stub_bytes, space->thunks);
	return stubs;
}

/* What `latent cc` has reserved in the module is for its NOPs. */
static uint8_t *take_from_module(const struct site_table *table)
{
	struct module_table own =
		module_table(table->module, LATENT_NOTE_STUB_SPACE, STUB_SPACE_VERSION);
	uint8_t *stubs = (uint8_t *)align_up((uintptr_t)own.start, page_size());

	if (table->source != &site_nops ||
	    (uintptr_t)stubs + table->stub_bytes > (uintptr_t)own.stop)
		return NULL;
	return route_of(table)->suits(table, stubs, true) ? stubs : NULL;
}

static void write_stubs(void *draft, size_t size, void *data)
{
	const struct site_table *table = data;

	memory_populate(draft, size);
	route_of(table)->write_stubs(table, draft);
}

int stubs_create(struct site_table *table)
{
	uint8_t *stubs;
	int error;

	if (table->stubs)
		return 0;
	table->stub_bytes = align_up(route_of(table)->plan(table), page_size());
	stubs = take_from_module(table) ?: take_from_library(table);
	table->stubs_allocated = !stubs;
	table->stubs = stubs ?: code_alloc((const void *)table->module->start, table->stub_bytes);
	if (!table->stubs)
		return -ENOMEM;
	error = route_of(table)->suits(table, table->stubs, !table->stubs_allocated)
	                ? code_map_fill(table->stubs, table->stub_bytes, write_stubs, table)
	                : -ERANGE;
	if (error)
		stubs_destroy(table);
	return error;
}

void stubs_destroy(struct site_table *table)
{
	if (table->stubs && table->stubs_allocated)
		code_free(table->stubs, table->stub_bytes);
	else
		set_taken(table, table->stubs, false);
	table->stubs = NULL;
}
