#include "module/dynamic.h"

#include <sys/auxv.h>

#include "base/string.h"
#include "module/module.h"

#define VERSION_SUPERSEDED 0x8000

struct dynamic_symbols {
	const ElfW(Sym) * symbols;
	const char *names;
	const uint32_t *hash, *gnu_hash;
	const ElfW(Versym) * versions;
};

static void read_entry(struct dynamic_symbols *exports, const ElfW(Dyn) * entry, uintptr_t bias)
{
	/* The loader has added the bias, unless the section is read-only. */
	const void *address =
		(const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < bias ? bias : 0));

	if (entry->d_tag == DT_SYMTAB)
		exports->symbols = address;
	else if (entry->d_tag == DT_STRTAB)
		exports->names = address;
	else if (entry->d_tag == DT_HASH)
		exports->hash = address;
	else if (entry->d_tag == DT_GNU_HASH)
		exports->gnu_hash = address;
	else if (entry->d_tag == DT_VERSYM)
		exports->versions = address;
}

static bool defines(const struct dynamic_symbols *exports, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &exports->symbols[index];

	return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
	       !(exports->versions && exports->versions[index] & VERSION_SUPERSEDED) &&
	       string_equal(exports->names + symbol->st_name, name);
}

static uint32_t find_by_gnu_hash(const struct dynamic_symbols *exports, const char *name)
{
	const uint32_t *table = exports->gnu_hash;
	uint32_t bucket_count = table[0], first = table[1], hash = 5381;
	const uint32_t *buckets = (const void *)((const ElfW(Addr) *)(table + 4) + table[2]);
	const uint32_t *chain = buckets + bucket_count;

	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		if (defines(exports, index, name))
			return index;
		if (chain[index - first] & 1)
			break;
	}
	return 0;
}

static uint32_t find_by_walking(const struct dynamic_symbols *exports, const char *name)
{
	for (uint32_t index = 1; exports->hash && index < exports->hash[1]; index++)
		if (defines(exports, index, name))
			return index;
	return 0;
}

void *dynamic_lookup_section(const ElfW(Dyn) * entry, uintptr_t bias, const char *name)
{
	struct dynamic_symbols exports = { 0 };
	uint32_t index;

	for (; entry && entry->d_tag != DT_NULL; entry++)
		read_entry(&exports, entry, bias);
	if (!exports.symbols || !exports.names)
		return NULL;
	index = exports.gnu_hash ? find_by_gnu_hash(&exports, name)
	                         : find_by_walking(&exports, name);
	return index ? (void *)(bias + exports.symbols[index].st_value) : NULL;
}

void *dynamic_lookup(const struct dl_phdr_info *object, const char *name)
{
	uintptr_t bias = object->dlpi_addr;

	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
			return dynamic_lookup_section(
				(const void *)(bias + object->dlpi_phdr[i].p_vaddr), bias, name);
	return NULL;
}

void *module_function(const struct module *module, const char *name)
{
	struct dl_phdr_info object;

	object.dlpi_addr = module->bias;
	object.dlpi_phdr = module->phdrs;
	object.dlpi_phnum = (ElfW(Half))module->phdr_count;
	return dynamic_lookup(&object, name);
}

void *dynamic_lookup_vdso(const char *name)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	struct dl_phdr_info object;

	if (!header)
		return NULL;
	object.dlpi_phdr = (const void *)((const char *)header + header->e_phoff);
	object.dlpi_phnum = header->e_phnum;
	object.dlpi_addr = (uintptr_t)header - object.dlpi_phdr->p_vaddr;
	return dynamic_lookup(&object, name);
}
