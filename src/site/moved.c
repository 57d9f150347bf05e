/*
 *	site -> stub -> ops -> far part -> (near part ->) the rest of the function
 *
 * A table's stubs are followed by its near parts. Its far parts have pages of their own.
 */
#include "site/moved.h"

#include <errno.h>

#include "arch_moved.h"
#include "base/memory.h"
#include "base/string.h"
#include "module/module.h"
#include "site/internal.h"
#include "site/route.h"
#include "text/code.h"

/* The entries of the table that is being made. The patching lock guards it. */
static const struct moved_entry *source_entries;

static size_t plan(struct site_table *table)
{
	const struct moved_entry *entry = source_entries;
	size_t size = table->count * table->source->stub_size;

	for (size_t i = 0; i < table->count; i++, entry = entry_next(entry))
		size += entry->near_size;
	return size;
}

static bool suits(const struct site_table *table, const uint8_t *stubs, bool reserved)
{
	return route_by_own_stubs.suits(table, stubs, reserved);
}

/* Instructions that come before a probe run on into its stub. */
static uintptr_t place_in(const struct site_table *table, const struct site *site,
                          const struct moved_entry *entry, int32_t distance)
{
	if (entry->flags & ENTRY_PROBE && entry_probe(entry)->address == (uint32_t)distance)
		return (uintptr_t)probe_stub_at((uintptr_t)site_probe(table, site)) +
		       ARCH_PROBE_VISIT;
	return table->module->start + (uintptr_t)(intptr_t)distance;
}

static bool write_near(uint8_t *code, uintptr_t address, const struct moved_entry *entry,
                       const struct site_table *table, const struct site *site)
{
	const struct entry_fixup *fixup = entry_fixups(entry);
	bool reaches = true;

	bytes_copy(code, entry_near(entry), entry->near_size);
	for (size_t i = 0; i < entry->fixup_count; i++, fixup++)
		reaches &= arch_moved_aim(code + fixup->offset, address + fixup->offset,
		                          place_in(table, site, entry, fixup->target));
	return reaches;
}

static void write_probe_stub(uint8_t *code, uintptr_t address, struct site *site,
                             const struct probe *probe, const struct module *module)
{
	struct probe_stub *stub = (struct probe_stub *)(void *)code;

	arch_probe_stub(stub->code, address, site, module->start + probe->address);
	stub->module_start = module->start;
	bytes_copy(&stub->probe, probe, sizeof(*probe));
}

/* Leaves each site with its near part for a body. */
static void write_stubs(const struct site_table *table, uint8_t *draft)
{
	const struct moved_entry *entry = source_entries;
	size_t stub = 0, near = table->count * table->source->stub_size;
	uintptr_t stubs = (uintptr_t)table->stubs;

	for_each_site(site, table) {
		if (entry->flags & ENTRY_PROBE)
			write_probe_stub(draft + stub, stubs + stub, site, entry_probe(entry),
			                 table->module);
		else
			arch_moved_stub(draft + stub, stubs + stub, site, entry->flags);
		site->span = write_near(draft + near, stubs + near, entry, table, site)
		                     ? entry->span
		                     : 0;
		site_move_body(site, stubs + near);
		stub += table->source->stub_size;
		near += entry->near_size;
		entry = entry_next(entry);
	}
}

static bool encode(const struct site_table *table, const struct site *site, uint8_t *code)
{
	return route_by_own_stubs.encode(table, site, code);
}

static const struct route by_moved_code = { plan, suits, write_stubs, NULL, encode };

const struct site_source site_moved = { .size = ARCH_SITE_SIZE,
	                                .stub_size = ARCH_MOVED_STUB_SIZE,
	                                .route = &by_moved_code,
	                                .spans = true };

const struct site_source site_probes = {
	.size = ARCH_SITE_SIZE, .stub_size = PROBE_STUB_SIZE, .route = &by_moved_code, .spans = true
};

/* Returns where the exits of @entry start, if room is free from *@used on, and moves that past
 * them. */
static size_t place_far(const struct moved_entry *entry, size_t *used)
{
	size_t code = align_up((size_t)entry->far_size, (size_t)ENTRY_EXIT_SIZE);
	size_t size = code + (size_t)entry->exit_count * ENTRY_EXIT_SIZE;

	if (*used % (2 * ARCH_FAR_HALF) + size > ARCH_FAR_HALF)
		*used = align_up(*used, (size_t)2 * ARCH_FAR_HALF);
	*used += size;
	return *used - size + code;
}

static void set_origin(uint8_t *code, uintptr_t origin)
{
	*(uintptr_t *)(void *)(code + ARCH_FAR_HALF) = origin;
}

static void write_far(uint8_t *exits, const struct moved_entry *entry, const struct site *site,
                      const struct site_table *table)
{
	bytes_copy(exits - entry->far_size, entry_far(entry), entry->far_size);
	for (size_t back = ENTRY_EXIT_SIZE; back - ENTRY_EXIT_SIZE < entry->far_size;
	     back += ENTRY_EXIT_SIZE)
		set_origin(exits - back, site_address(site) + entry->hop + entry->far_size - back);
	for (size_t i = 0; i < entry->exit_count; i++, exits += ENTRY_EXIT_SIZE) {
		int32_t target = entry_exits(entry)[i];

		arch_moved_exit(exits);
		set_origin(exits, target == ENTRY_TO_NEAR ? site->body
		                                          : place_in(table, site, entry, target));
	}
}

static void write_far_parts(void *draft, size_t size, void *data)
{
	const struct site_table *table = data;
	const struct moved_entry *entry = source_entries;
	size_t used = 0;

	memory_populate(draft, size);
	for_each_site(site, table) {
		if (entry->far_size) {
			size_t exits = place_far(entry, &used);

			write_far((uint8_t *)draft + exits, entry, site, table);
			site_move_body(site, (uintptr_t)table->far + exits - entry->far_size);
		}
		entry = entry_next(entry);
	}
}

static int add_far_parts(struct site_table *table)
{
	const struct moved_entry *entry = source_entries;
	size_t used = 0;

	for (size_t i = 0; i < table->count; i++, entry = entry_next(entry))
		if (entry->far_size)
			place_far(entry, &used);
	if (!used)
		return 0;
	return far_create(table, align_up(used, page_size()))
	               ?: code_map_fill(table->far, table->far_bytes, write_far_parts, table);
}

static int add_hops(struct site_table *table)
{
	const struct moved_entry *entry = source_entries;

	for (size_t i = 0; i < table->count; i++, entry = entry_next(entry)) {
		if (!entry->hop)
			continue;
		table->hops = table->hops ?: memory_alloc(table->count * sizeof(*table->hops));
		if (!table->hops)
			return -ENOMEM;
		table->hops[i].distance = entry->hop;
		arch_moved_hop(table->hops[i].on, entry->hop);
	}
	return 0;
}

int site_table_add_moved(struct module *module, const struct moved_entry *first, size_t count,
                         struct site_table **made)
{
	struct site_table *table = *made = site_table_add(module, entry_source(first), count);
	const struct moved_entry *entry = source_entries = first;
	int error;

	if (!table)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++, entry = entry_next(entry))
		site_add(table, module->start + entry->site, module->start + entry->site);
	error = add_hops(table) ?: site_table_prepare(table) ?: add_far_parts(table);
	if (error)
		table->count = 0;
	return error;
}
