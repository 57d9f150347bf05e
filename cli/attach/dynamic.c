#include "cli/attach/dynamic.h"

#include <libelf.h>
#include <link.h>
#include <string.h>

#define MAX_STEPS (1 << 20) /* along any of the process's lists, which it may be changing */
#define MAX_NAME 64

struct tables {
	const struct remote *remote;
	uint64_t symbols, strings, gnu_hash, hash;
	struct relocations {
		uint64_t start, size;
	} data, calls;
};

#define read_into(tables, address, object) \
	remote_read((tables)->remote, address, &(object), sizeof(object))

static struct tables find_tables(const struct remote *remote, const struct remote_module *module)
{
	struct tables tables = { .remote = remote };
	Elf64_Dyn entry;

	for (uint64_t at = module->dynamic; read_into(&tables, at, entry) && entry.d_tag;
	     at += sizeof(entry)) {
		/* ld.so relocates these where it can write to them. */
		uint64_t address =
			entry.d_un.d_ptr + (entry.d_un.d_ptr < module->start) * module->bias;

		if (entry.d_tag == DT_SYMTAB)
			tables.symbols = address;
		else if (entry.d_tag == DT_STRTAB)
			tables.strings = address;
		else if (entry.d_tag == DT_GNU_HASH)
			tables.gnu_hash = address;
		else if (entry.d_tag == DT_HASH)
			tables.hash = address;
		else if (entry.d_tag == DT_RELA || entry.d_tag == DT_JMPREL)
			(entry.d_tag == DT_RELA ? &tables.data : &tables.calls)->start = address;
		else if (entry.d_tag == DT_RELASZ || entry.d_tag == DT_PLTRELSZ)
			(entry.d_tag == DT_RELASZ ? &tables.data : &tables.calls)->size =
				entry.d_un.d_val;
	}
	return tables;
}

static bool is_symbol(const struct tables *tables, uint64_t index, const char *name,
                      Elf64_Sym *symbol)
{
	size_t size = strlen(name) + 1;
	char theirs[MAX_NAME];

	return size <= sizeof(theirs) &&
	       read_into(tables, tables->symbols + index * sizeof(*symbol), *symbol) &&
	       (symbol->st_value || symbol->st_shndx) &&
	       remote_read(tables->remote, tables->strings + symbol->st_name, theirs, size) &&
	       !memcmp(theirs, name, size);
}

/* Word @index of a hash table, or 0. */
static uint64_t word_at(const struct tables *tables, uint64_t table, uint64_t index)
{
	uint32_t word = 0;

	read_into(tables, table + index * sizeof(word), word);
	return word;
}

/* A header of four words, a Bloom filter, the buckets, and a hash for each symbol from the first.
 */
static bool search_gnu(const struct tables *tables, const char *name, Elf64_Sym *symbol)
{
	uint64_t table = tables->gnu_hash, count = word_at(tables, table, 0) ?: 1;
	uint64_t buckets = 4 + 2 * word_at(tables, table, 2);
	uint64_t hashes = buckets + count - word_at(tables, table, 1);
	uint64_t index = word_at(tables, table, buckets + (uint32_t)elf_gnu_hash(name) % count);

	for (size_t steps = 0; index && steps < MAX_STEPS; steps++, index++) {
		if (is_symbol(tables, index, name, symbol))
			return true;
		if (word_at(tables, table, hashes + index) & 1)
			break;
	}
	return false;
}

/* A header of two words, the buckets, and a link for each symbol. */
static bool search_sysv(const struct tables *tables, const char *name, Elf64_Sym *symbol)
{
	uint64_t table = tables->hash, count = word_at(tables, table, 0) ?: 1;
	uint64_t index = word_at(tables, table, 2 + elf_hash(name) % count);

	for (size_t steps = 0; index && steps < MAX_STEPS; steps++) {
		if (is_symbol(tables, index, name, symbol))
			return true;
		index = word_at(tables, table, 2 + count + index);
	}
	return false;
}

struct remote_symbol dynamic_symbol(const struct remote *remote, const struct remote_module *module,
                                    const char *name)
{
	struct tables tables = find_tables(remote, module);
	Elf64_Sym symbol;

	if (!(tables.gnu_hash ? search_gnu : search_sysv)(&tables, name, &symbol))
		return (struct remote_symbol){ 0 };
	return (struct remote_symbol){ module, module->bias + symbol.st_value, symbol.st_size,
		                       symbol.st_shndx != SHN_UNDEF };
}

static uint64_t find_relocation(const struct tables *tables, struct relocations table,
                                const char *name)
{
	size_t count = min(table.size / sizeof(Elf64_Rela), (uint64_t)MAX_STEPS);
	Elf64_Rela *entries = xcalloc(count + 1, sizeof(*entries));
	uint64_t offset = 0;
	Elf64_Sym symbol;

	remote_read(tables->remote, table.start, entries, count * sizeof(*entries));
	for (const Elf64_Rela *entry = entries; !offset && entry < entries + count; entry++)
		if (ELF64_R_SYM(entry->r_info) &&
		    is_symbol(tables, ELF64_R_SYM(entry->r_info), name, &symbol))
			offset = entry->r_offset;
	free(entries);
	return offset;
}

uint64_t dynamic_slot(const struct remote *remote, const struct remote_module *module,
                      const char *name)
{
	struct tables tables = find_tables(remote, module);
	uint64_t offset = find_relocation(&tables, tables.calls, name)
	                          ?: find_relocation(&tables, tables.data, name);

	return offset ? module->bias + offset : 0;
}

const struct remote_module *dynamic_linker(const struct remote *remote)
{
	/* It is mapped first, and so usually highest. */
	for (size_t i = remote->modules.count; i--;)
		if (dynamic_symbol(remote, &remote->modules.items[i], "_rtld_global").defined)
			return &remote->modules.items[i];
	return NULL;
}

struct remote_symbol dynamic_lookup(const struct remote *remote, const char *name)
{
	const struct remote_module *linker = dynamic_linker(remote), *module;
	struct remote_symbol symbol = { 0 };
	struct r_debug debug = { 0 };
	struct link_map map;

	if (linker)
		remote_read(remote, dynamic_symbol(remote, linker, "_r_debug").address, &debug,
		            sizeof(debug));
	map.l_next = debug.r_map;
	for (size_t steps = 0; !symbol.defined && steps < MAX_STEPS; steps++) {
		if (!map.l_next || !remote_read(remote, (uintptr_t)map.l_next, &map, sizeof(map)))
			break;
		module = remote_module_at(remote, (uintptr_t)map.l_ld);
		if (module)
			symbol = dynamic_symbol(remote, module, name);
	}
	return symbol.defined ? symbol : (struct remote_symbol){ 0 };
}
