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

/* A part of the library's space. */
struct region {
	uint8_t *start, *end;
	bool *taken; /* for each page, whether a table has it */
};

static struct region stub_region(void)
{
	static bool taken[SPACE_MOST_STUB_BYTES / SMALLEST_PAGE];
	const struct space *space = space_get();

	return (struct region){ space->stubs,
		                min(space->code, space->stubs + SPACE_MOST_STUB_BYTES), taken };
}

static struct region far_region(void)
{
	static bool taken[SPACE_MOST_FAR_BYTES / SMALLEST_PAGE];
	const struct space *space = space_get();

	return (struct region){ space->far, min(space->stubs, space->far + SPACE_MOST_FAR_BYTES),
		                taken };
}

static bool is_in(struct region region, const uint8_t *pages)
{
	return pages >= region.start && pages < region.end;
}

/* False if the pages are not the region's. */
static bool set_taken(struct region region, const uint8_t *pages, size_t size, bool value)
{
	if (!is_in(region, pages))
		return false;
	bytes_fill(&region.taken[(size_t)(pages - region.start) / page_size()], value,
	           size / page_size());
	return true;
}

static uint8_t *find_room(struct region region, size_t size)
{
	size_t page = page_size(), run = 0, at = 0;

	while (run < size && at < (size_t)(region.end - region.start) / page)
		run = region.taken[at++] ? 0 : run + page;
	return run < size ? NULL : region.start + at * page - run;
}

static uint8_t *take(struct region region, uint8_t *pages, size_t size)
{
	set_taken(region, pages, size, true);
	reserve_skip(pages, size, region.end);
	return pages;
}

static uint8_t *take_from_library(const struct site_table *table)
{
	uint8_t *stubs = find_room(stub_region(), table->stub_bytes);

	return stubs && route_of(table)->suits(table, stubs, true)
	               ? take(stub_region(), stubs, table->stub_bytes)
	               : NULL;
}

/* What `latent cc` has reserved in the module, for its NOPs. */
static struct region module_region(const struct module *module)
{
	struct module_table own = module_table(module, LATENT_NOTE_STUB_SPACE, STUB_SPACE_VERSION);

	return (struct region){ (uint8_t *)align_up((uintptr_t)own.start, page_size()),
		                (uint8_t *)align_down((uintptr_t)own.stop, page_size()), NULL };
}

static uint8_t *take_from_module(const struct site_table *table)
{
	struct region own = module_region(table->module);

	if (table->source != &site_nops ||
	    (uintptr_t)own.start + table->stub_bytes > (uintptr_t)own.end ||
	    !route_of(table)->suits(table, own.start, true))
		return NULL;
	reserve_skip(own.start, table->stub_bytes, own.end);
	return own.start;
}

/* No other module is given holes in its data, which a program might lock or protect as a whole. */
void stubs_set_aside_in(struct module *module)
{
	struct region own = module_region(module);

	if (own.start < own.end && module_segment(module, (uintptr_t)space_get()->thunks) &&
	    !module->state[MODULE_SITE])
		reserve_hold(own.start, (size_t)(own.end - own.start));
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

int far_create(struct site_table *table, size_t size)
{
	uint8_t *room = find_room(far_region(), size);

	table->far_bytes = size;
	table->far = room ? take(far_region(), room, size) : memory_alloc(size);
	return table->far ? 0 : -ENOMEM;
}

void stubs_destroy(struct site_table *table)
{
	if (table->far && !set_taken(far_region(), table->far, table->far_bytes, false))
		memory_free(table->far, table->far_bytes);
	if (table->stubs && table->stubs_allocated)
		code_free(table->stubs, table->stub_bytes);
	else
		set_taken(stub_region(), table->stubs, table->stub_bytes, false);
	table->stubs = table->far = NULL;
}

void stubs_blank(const struct site_table *table)
{
	if (table->far && is_in(far_region(), table->far))
		memory_blank(table->far, table->far_bytes);
	if (table->stubs && !table->stubs_allocated)
		memory_blank(table->stubs, table->stub_bytes);
}

static void set_aside(struct region region)
{
	size_t page = page_size(), pages = (size_t)(region.end - region.start) / page;

	for (size_t first = 0, at = 0; at <= pages; at++) {
		if (at < pages && !region.taken[at])
			continue;
		if (at > first)
			reserve_hold(region.start + first * page, (at - first) * page);
		first = at + 1;
	}
}

void stubs_set_aside(void)
{
	set_aside(far_region());
	set_aside(stub_region());
}
