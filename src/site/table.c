/* Reads a module's entry sites, from its note or from the section that a plain build has. */
#include <errno.h>

#include "arch_site.h"
#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "common/macros.h"
#include "module/file.h"
#include "module/frames.h"
#include "site/internal.h"
#include "text/code.h"

#define ENTRIES_VERSION 1
#define PLAIN_SECTION "__patchable_function_entries"

_Static_assert(offsetof(struct site, ops) == SITE_OPS && offsetof(struct site, next) == SITE_NEXT &&
                       offsetof(struct site, body) == SITE_BODY &&
                       offsetof(struct site, hooks) == SITE_HOOKS &&
                       offsetof(struct site, function) == SITE_FUNCTION,
               "for assembly");

struct site_table *site_tables;
static struct pool table_pool = { .size = sizeof(struct site_table) };

typedef int32_t unaligned_offset __attribute__((aligned(1), may_alias));

static inline bool holds(const struct module *module, const ElfW(Phdr) * segment, uintptr_t start,
                         size_t size, unsigned access)
{
	uintptr_t offset = segment ? start - module->bias - segment->p_vaddr : 0;

	return segment && (segment->p_flags & access) == access && offset < segment->p_memsz &&
	       size <= segment->p_memsz - offset;
}

static bool is_mapped(const struct module *module, uintptr_t start, size_t size, unsigned access)
{
	return holds(module, module_segment(module, start), start, size, access);
}

static struct site_entries find_plain(const struct module *module)
{
	struct site_entries entries = { .plain = true };
	const ElfW(Shdr) * section;
	struct module_file file;

	if (module_file_open(module, &file))
		return entries;
	section = module_file_section(&file, PLAIN_SECTION, NULL);
	if (section && section->sh_flags & SHF_ALLOC &&
	    is_mapped(module, module->bias + section->sh_addr, section->sh_size, PF_R)) {
		entries.start = (const void *)(module->bias + section->sh_addr);
		entries.count = section->sh_size / sizeof(uintptr_t);
	}
	module_file_close(&file);
	return entries;
}

static struct site_entries find_entries(const struct module *module)
{
	struct module_table note = module_table(module, LATENT_NOTE_ENTRIES, ENTRIES_VERSION);

	if (note.start == note.stop)
		return find_plain(module);
	return (struct site_entries){ note.start,
		                      (size_t)((int32_t *)note.stop - (int32_t *)note.start),
		                      false };
}

static __attribute__((noinline)) uintptr_t plain_site(const struct module *module, uintptr_t room)
{
	if (!is_mapped(module, room, ARCH_SITE_SIZE, PF_R | PF_X))
		return 0;
	return arch_site_in_room(room, frames_next_start(module, room));
}

/* The address of a site, or 0. */
static inline uintptr_t entry_at(const struct module *module, const struct site_entries *entries,
                                 size_t index)
{
	const unaligned_offset *offset = (const unaligned_offset *)entries->start + index;

	if (entries->plain)
		return plain_site(module,
		                  module_pointer_at(module, (const char *)entries->start +
		                                                    index * sizeof(uintptr_t)));
	return *offset ? (uintptr_t)offset + (uintptr_t)(intptr_t)*offset : 0;
}

/* By radix, a byte at a time: linkers leave entries nearly in order, which helps no other sort. */
static void sort_offsets(uint32_t *offsets, uint32_t *spare, size_t count)
{
	for (unsigned shift = 0; shift < 32; shift += 8) {
		uint32_t places[256], total = 0, *sorted = spare;

		bytes_fill(places, 0, sizeof(places));
		for (size_t i = 0; i < count; i++)
			places[(uint8_t)(offsets[i] >> shift)]++;
		for (size_t i = 0; i < 256; i++) {
			total += places[i];
			places[i] = total - places[i];
		}
		for (size_t i = 0; i < count; i++)
			sorted[places[(uint8_t)(offsets[i] >> shift)]++] = offsets[i];
		spare = offsets;
		offsets = sorted;
	}
}

/* The addresses in one segment at which a site can begin. */
struct site_range {
	uintptr_t start, size;
};

/* That of @address, or an empty one. An offset from the module's start must fit in 32 bits. */
static __attribute__((noinline)) struct site_range code_around(const struct module *module,
                                                               uintptr_t address)
{
	const ElfW(Phdr) *segment = module_segment(module, address);
	uintptr_t start, last;

	if (!holds(module, segment, address, ARCH_SITE_SIZE, PF_R | PF_X) ||
	    address - module->start > UINT32_MAX)
		return (struct site_range){ 0 };
	start = module->bias + segment->p_vaddr;
	last = min(start + segment->p_memsz - ARCH_SITE_SIZE, module->start + UINT32_MAX);
	return (struct site_range){ start, last - start + 1 };
}

/* The address of a site that lies in the module's code, or 0. @code is the range to try first. */
static inline uintptr_t site_at(const struct site_table *table, size_t index,
                                struct site_range *code)
{
	uintptr_t address = entry_at(table->module, &table->unread, index);

	if (address - code->start >= code->size)
		*code = code_around(table->module, address);
	return code->size ? address : 0;
}

/* A linker that folds equal functions leaves their entries pointing at one site. */
static inline void append_nop(struct site_table *table, uintptr_t address)
{
	struct site *site = &table->sites[table->count];

	if (table->count && address < site[-1].body)
		return;
	atomic_init(&site->ops, site_resume);
	atomic_init(&site->next, site_resume);
	site->body = address + ARCH_SITE_SIZE;
	site->from_body = -ARCH_SITE_SIZE;
	table->count++;
}

/* False if they are not in order. */
static bool read_in_order(struct site_table *table)
{
	struct site_range code = { 0 };
	uintptr_t previous = 0;

	for (size_t i = 0; i < table->unread.count; i++) {
		uintptr_t address = site_at(table, i, &code);

		if (!address)
			continue;
		if (address < previous)
			return false;
		append_nop(table, previous = address);
	}
	return true;
}

/* False if there is no memory. */
static bool read_and_sort(struct site_table *table)
{
	size_t size = 2 * table->unread.count * sizeof(uint32_t), count = 0;
	uint32_t *offsets = memory_alloc(size);
	struct site_range code = { 0 };

	table->count = 0;
	if (!offsets)
		return false;
	memory_populate(offsets, size);
	for (size_t i = 0; i < table->unread.count; i++) {
		uintptr_t address = site_at(table, i, &code);

		if (address)
			offsets[count++] = (uint32_t)(address - table->module->start);
	}
	sort_offsets(offsets, offsets + count, count);
	for (size_t i = 0; i < count; i++)
		append_nop(table, table->module->start + offsets[i]);
	memory_free(offsets, size);
	return true;
}

static struct site_table **place_of(const struct site_table *table)
{
	struct site_table **link = &site_tables;

	while (*link && *link != table && (*link)->module->start <= table->module->start)
		link = &(*link)->next;
	return link;
}

/* Stubs find the sites of any other source by their distance. */
static struct site_table *new_table(struct module *module, const struct site_source *source,
                                    size_t count)
{
	struct site_table *table = pool_alloc(&table_pool), **link;

	if (!table)
		return NULL;
	table->module = module;
	table->source = source;
	if (!count)
		return table;
	table->site_bytes = count * sizeof(struct site);
	table->sites = (source == &site_nops ? code_alloc_data : code_alloc)(
		(const void *)module->start, table->site_bytes);
	if (!table->sites) {
		pool_free(&table_pool, table);
		return NULL;
	}
	link = place_of(table);
	table->next = *link;
	*link = table;
	return table;
}

/* The table of NOPs, with room for its sites, which may have yet to be read. */
static struct site_table *reserve_table(struct module *module)
{
	struct site_table *table = module->state[MODULE_SITE];
	struct site_entries entries;

	if (table)
		return table;
	entries = find_entries(module);
	table = module->state[MODULE_SITE] = new_table(module, &site_nops, entries.count);
	if (table) {
		table->unread = entries;
		table->plain = entries.plain;
	}
	return table;
}

struct site_table *site_table_add(struct module *module, const struct site_source *source,
                                  size_t count)
{
	struct site_table *last = reserve_table(module);

	while (last && last->sibling)
		last = last->sibling;
	return last ? last->sibling = new_table(module, source, count) : NULL;
}

struct site *site_add(struct site_table *table, uintptr_t address, uintptr_t body)
{
	struct site *site = &table->sites[table->count++];

	site->ops = site->next = site_resume;
	site->body = address;
	site_move_body(site, body);
	bytes_copy(site->original, (const void *)address, table->source->size);
	return site;
}

bool site_table_warm(struct module *module, size_t bytes)
{
	struct site_table *table = reserve_table(module);

	if (!table || !table->unread.count || table->warm_bytes == table->site_bytes)
		return false;
	bytes = min(bytes, table->site_bytes - table->warm_bytes);
	memory_populate((char *)table->sites + table->warm_bytes, bytes);
	table->warm_bytes += bytes;
	return true;
}

struct site_table *site_table_get(struct module *module)
{
	struct site_table *table = reserve_table(module);

	if (!table || !table->unread.count)
		return table;
	/* Making room for a huge page may take the kernel too long for a table that is read in
	 * steps. */
	if (!table->warm_bytes && table->site_bytes >= HUGE_PAGE)
		sys(madvise, table->sites, table->site_bytes, MADV_HUGEPAGE);
	site_table_warm(module, SIZE_MAX);
	if (!read_in_order(table) && !read_and_sort(table))
		return NULL;
	table->unread.count = 0;
	return table;
}

struct site *site_before(const struct site_table *table, uintptr_t address)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (site_address(&table->sites[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &table->sites[low - 1] : NULL;
}

void table_free(struct site_table *table)
{
	if (table->sites) {
		*place_of(table) = table->next;
		stubs_destroy(table);
		memory_free(table->hops,
		            table->site_bytes / sizeof(struct site) * sizeof(*table->hops));
		code_free(table->sites, table->site_bytes);
	}
	pool_free(&table_pool, table);
}

/* No thread can be in a stub or hold a site: it would be on its way into unmapped code. */
static void module_removed(struct module *module)
{
	for (struct site_table *table = module->state[MODULE_SITE], *next; table; table = next) {
		next = table->sibling;
		table_free(table);
	}
}

void site_start(void)
{
	static struct module_watcher watcher = { .added = stubs_set_aside_in,
		                                 .removed = module_removed };

	module_watch(&watcher);
}

struct site_table *site_table_of(struct module *module, const struct site_source *source,
                                 size_t count, void (*fill)(struct site_table *table))
{
	struct site_table *made;

	for_each_table(table, module)
		if (table->source == source)
			return table;
	made = fill ? site_table_add(module, source, count) : NULL;
	if (!made)
		return NULL;
	fill(made);
	/* At once, since the stubs are made from the code as it is now. */
	if (made->count && site_table_prepare(made))
		made->count = 0;
	return made;
}
