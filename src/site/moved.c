/*
 *	site -> stub -> ops -> moved code -> the rest of the function
 *
 * Moved code with cells has pages of its own, the far ones. Any other follows the table's stubs.
 * Behind a long jump the table's stub is only a pointer, to a far stub before the moved code. A
 * probe has none of those: its code calls the listener on its way.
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

#define for_each_entry(entry, site, table)                                 \
	for (struct site *site = (entry = source_entries, (table)->sites); \
	     site < (table)->sites + (table)->count; site++, entry = entry_next(entry))

_Static_assert(offsetof(struct probe_stub, routine) == ENTRY_PROBE_ROUTINE &&
                       offsetof(struct probe_stub, site) == PROBE_STUB_SITE,
               "for assembly");

static size_t stub_offset(const struct site_table *table, const struct site *site)
{
	return (size_t)(site - table->sites) * table->source->stub_size;
}

static size_t far_stub_size(const struct site_table *table)
{
	return table->source == &site_moved_long ? ARCH_FAR_STUB_SIZE : 0;
}

/* Returns where the code of @entry starts, if room is free from *@used on, and moves that on. */
static size_t place_far(const struct site_table *table, const struct moved_entry *entry,
                        size_t *used)
{
	size_t size = far_stub_size(table) + entry->size;

	if (*used % (2 * ENTRY_CELL_SHADOW) + size > ENTRY_CELL_SHADOW)
		*used = align_up(*used, (size_t)2 * ENTRY_CELL_SHADOW);
	*used += size;
	return *used - entry->size;
}

/* Writes the entry's code, which will lie at @address, and makes that the site's body. */
static void write_code(uint8_t *code, uintptr_t address, const struct moved_entry *entry,
                       const struct site_table *table, struct site *site)
{
	const struct entry_fixup *fixup = entry_fixups(entry);
	bool reaches = true;

	bytes_copy(code, entry_code(entry), entry->size);
	for (size_t i = 0; i < entry->fixup_count; i++, fixup++)
		reaches &= arch_moved_aim(
			code + fixup->offset, address + fixup->offset,
			fixup->target == ENTRY_TO_STUB
				? (uintptr_t)table->stubs + stub_offset(table, site)
				: table->module->start + (uintptr_t)(intptr_t)fixup->target);
	site->span = reaches ? entry->span : 0;
	site_move_body(site, address + entry->start);
}

static size_t plan(struct site_table *table)
{
	size_t size = table->count * table->source->stub_size;
	const struct moved_entry *entry;

	for_each_entry(entry, site, table) size += ARCH_MOVES_FAR ? 0 : entry->size;
	return size;
}

/* Reserved space has the unwind information of a NOP's stub, which suits nothing after it. */
static bool suits(const struct site_table *table, const uint8_t *stubs, bool reserved)
{
	return (!reserved || (ARCH_MOVES_FAR && table->source == &site_moved)) &&
	       route_by_own_stubs.suits(table, stubs, false);
}

static void write_stubs(const struct site_table *table, uint8_t *draft)
{
	size_t near = table->count * table->source->stub_size;
	uintptr_t stubs = (uintptr_t)table->stubs;
	const struct moved_entry *entry;

	for_each_entry(entry, site, table)
	{
		size_t stub = stub_offset(table, site);

		arch_moved_stub(draft + stub, stubs + stub, site, entry->flags);
		if (!ARCH_MOVES_FAR)
			write_code(draft + near, stubs + near, entry, table, site);
		near += entry->size;
	}
}

static bool encode(const struct site_table *table, const struct site *site, uint8_t *code)
{
	return route_by_own_stubs.encode(table, site, code);
}

static void write_pointers(const struct site_table *table, uint8_t *draft)
{
	const struct moved_entry *entry;
	size_t used = 0;

	for_each_entry(entry, site, table)
	{
		uintptr_t code = (uintptr_t)table->far + place_far(table, entry, &used);
		struct probe_stub *stub = (void *)(draft + stub_offset(table, site));

		if (table->source != &site_probes) {
			*(uintptr_t *)(void *)stub = code - far_stub_size(table);
			continue;
		}
		stub->code = code + entry->start;
		stub->routine = probe_visit;
		stub->site = site;
		stub->module_start = table->module->start;
		bytes_copy(&stub->probe, entry_probe(entry), sizeof(stub->probe));
	}
}

static bool encode_long(const struct site_table *table, const struct site *site, uint8_t *code)
{
	return arch_long_jump(code, site_address(site), table->stubs + stub_offset(table, site));
}

static const struct route by_jump = { plan, suits, write_stubs, NULL, encode };
static const struct route by_pointer = { plan, suits, write_pointers, NULL, encode_long };

const struct site_source site_moved = {
	.size = ARCH_SITE_SIZE, .stub_size = ARCH_MOVED_STUB_SIZE, .route = &by_jump, .spans = true
};

const struct site_source site_moved_long = { .size = ARCH_LONG_JUMP_SIZE,
	                                     .stub_size = sizeof(uintptr_t),
	                                     .route = &by_pointer,
	                                     .spans = true };

const struct site_source site_probes = { .size = ARCH_LONG_JUMP_SIZE,
	                                 .stub_size = sizeof(struct probe_stub),
	                                 .route = &by_pointer,
	                                 .spans = true };

static void describe_cell(uint8_t *cell, uintptr_t origin, uint8_t state)
{
	*(uint64_t *)(void *)(cell + ENTRY_CELL_SHADOW) = origin | (uint64_t)state << 56;
}

static void write_far(void *draft, size_t size, void *data)
{
	const struct site_table *table = data;
	const struct moved_entry *entry;
	size_t used = 0, stub_size = far_stub_size(table);

	memory_populate(draft, size);
	for_each_entry(entry, site, table)
	{
		size_t at = place_far(table, entry, &used);
		uint8_t *code = (uint8_t *)draft + at;
		const struct entry_cell *cell = entry_cells(entry);

		if (stub_size)
			arch_far_stub(code - stub_size, site);
		for (uint8_t *each = code - stub_size; each < code; each += ENTRY_CELL_SIZE)
			describe_cell(each, site_address(site), CELL_STANDS_STILL);
		write_code(code, (uintptr_t)table->far + at, entry, table, site);
		for (size_t i = 0; i < entry->cell_count; i++, cell++)
			describe_cell(code + i * ENTRY_CELL_SIZE,
			              table->module->start + (uintptr_t)(intptr_t)cell->origin,
			              cell->state);
	}
}

/* The stubs and the far code each hold addresses of the other. */
static int add_code(struct site_table *table)
{
	const struct moved_entry *entry;
	size_t used = 0;

	if (!ARCH_MOVES_FAR)
		return site_table_prepare(table);
	for_each_entry(entry, site, table) place_far(table, entry, &used);
	return far_create(table, align_up(used, page_size()))
	               ?: site_table_prepare(table)
	               ?: code_map_fill(table->far, table->far_bytes, write_far, table);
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
	error = add_hops(table) ?: add_code(table);
	if (error)
		table->count = 0;
	return error;
}
