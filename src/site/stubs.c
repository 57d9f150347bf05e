/*
 * Finds room for a module's stubs. Space that was reserved with unwind information comes first, so
 * that a profiler or a cancellation that catches a thread in a stub still sees its callers.
 */
#include <errno.h>

#include "arch_site.h"
#include "base/memory.h"
#include "base/reserve.h"
#include "common/macros.h"
#include "module/module.h"
#include "site/internal.h"
#include "site/route.h"
#include "text/code.h"
#include "text/space.h"

#define STUB_SPACE_VERSION 1

static const struct site_table *holder_of(const uint8_t *start, size_t size)
{
	for (const struct site_table *table = site_tables; table; table = table->next)
		if (table->stubs && table->stubs < start + size &&
		    start < table->stubs + table->stub_bytes)
			return table;
	return NULL;
}

/* Looking for a gap takes a pass for each holder, so it is done only if there is no other way. */
static uint8_t *find_gap(uint8_t *start, uint8_t *stop, size_t size)
{
	const struct site_table *holder;
	uint8_t *top = start;
	size_t held = 0;

	for (const struct site_table *table = site_tables; table; table = table->next) {
		if (table->stubs >= start && table->stubs < stop) {
			top = max(top, table->stubs + table->stub_bytes);
			held += table->stub_bytes;
		}
	}
	if (top + size <= stop)
		return top;
	while (start + held + size <= stop && (holder = holder_of(start, size))) {
		start = holder->stubs + holder->stub_bytes;
		held -= holder->stub_bytes;
	}
	return start + held + size <= stop ? start : NULL;
}

static uint8_t *find_room(const struct site_table *table, void *start, void *stop)
{
	uint8_t *at = start ? find_gap((uint8_t *)align_up((uintptr_t)start, page_size()), stop,
	                               table->stub_bytes)
	                    : NULL;

	return at && route_of(table)->suits(table, at, true) ? at : NULL;
}

static uint8_t *take_from_library(const struct site_table *table)
{
	const struct space *space = space_get();
	uint8_t *stubs = find_room(table, space->stubs, space->thunks);

	if (stubs)
		reserve_skip(stubs, table->stub_bytes, space->thunks);
	return stubs;
}

static void write_stubs(void *draft, size_t size, void *data)
{
	const struct site_table *table = data;

	memory_populate(draft, size);
	route_of(table)->write_stubs(table, draft);
}

int stubs_create(struct site_table *table)
{
	struct module_table own =
		module_table(table->module, LATENT_NOTE_STUB_SPACE, STUB_SPACE_VERSION);
	uint8_t *stubs;
	int error;

	if (table->stubs)
		return 0;
	table->stub_bytes = align_up(route_of(table)->plan(table), page_size());
	stubs = find_room(table, own.start, own.stop) ?: take_from_library(table);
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
	table->stubs = NULL;
}
