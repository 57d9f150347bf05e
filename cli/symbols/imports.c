#include "cli/symbols/imports.h"

#include <string.h>

#include "cli/symbols/scanner.h"

#define VERSION_HIDDEN 0x8000
#define HASH_HEADER 4 /* words: buckets, the first symbol, and the filter's size and shift */

struct import_search {
	const struct image *image;
	const struct scanner *scanner;
	struct plts plts;
	struct exports table;
	import_array slots;
	size_t addresses; /* how many of those hold one; no others are loaded into registers */
	import_array *found;
	uint64_t budget; /* bytes of code; damaged tables could list the same ones for ever */
};

const struct import *import_by_slot(const import_array *slots, uint64_t slot)
{
	return bsearch(&slot, slots->items, slots->count, sizeof(struct import), compare_addresses);
}

void import_add(import_array *imports, const struct import *slot, uint64_t branch,
                enum import_kind kind)
{
	struct import *import = array_push(imports, *slot);

	import->branch = branch;
	import->kind = kind;
}

static void add_slots(struct import_search *search, int64_t table_tag, int64_t size_tag,
                      bool (*wanted)(const char *symbol))
{
	size_t count;
	const Elf64_Rela *relocations =
		image_relocations(search->image, table_tag, size_tag, &count);

	for (size_t i = 0; i < count; i++) {
		size_t index = ELF64_R_SYM(relocations[i].r_info);
		uint64_t type = ELF64_R_TYPE(relocations[i].r_info);
		struct import slot = { .slot = relocations[i].r_offset,
			               .is_address = type == search->scanner->address_relocation };

		if (!index || index >= search->table.count ||
		    ELF64_ST_TYPE(search->table.symbols[index].st_info) == STT_OBJECT ||
		    (!slot.is_address && type != search->scanner->jump_relocation))
			continue;
		slot.symbol = image_string(search->image, search->table.strings,
		                           search->table.symbols[index].st_name);
		if (!wanted(slot.symbol))
			continue;
		array_push(&search->slots, slot);
		search->addresses += slot.is_address;
	}
}

/* Code is about to be changed there, so bytes that only look like a branch will not do. */
static bool is_instruction(const struct import_search *search, const struct code *code,
                           size_t *decoded, const struct slot_branch *branch)
{
	size_t start = *decoded;

	while (*decoded <= branch->offset) {
		start = *decoded;
		*decoded +=
			search->scanner->instruction_size(code->bytes + start, code->size - start)
				?: code->size;
	}
	/* It may have a prefix. */
	return branch->offset - start <= 1 && *decoded == branch->offset + branch->size;
}

static void scan(struct import_search *search, uint64_t start, uint64_t size)
{
	size_t rest = 0, decoded = 0;
	struct code code = { image_rest(search->image, start, &rest), size, start };
	struct slot_branch branch;

	if (!code.bytes || size > min(rest, search->budget))
		return;
	search->budget -= size;
	for (size_t at = 0;
	     search->scanner->next_slot_branch(search->image, &code, &at, &branch);) {
		const struct import *slot = import_by_slot(&search->slots, branch.slot);

		if (slot && is_instruction(search, &code, &decoded, &branch))
			import_add(search->found, slot, start + branch.offset, IMPORT_DIRECT);
	}
	if (search->addresses)
		search->scanner->register_branches(&code, &search->slots, search->found);
}

/* Whether any of the code seems to have been built with -fno-plt. */
static bool avoids_plt(const struct import_search *search)
{
	array_for_each(import, search->found)
		if (import->kind == IMPORT_DIRECT && import->is_address &&
		    !plts_hold(&search->plts, import->branch))
			return true;
	return 2 * search->addresses >= search->slots.count;
}

/* In other code, what cannot be diverted is a call through a pointer that the program wrote. */
static void drop_missed(import_array *imports)
{
	size_t kept = 0;

	array_for_each(import, imports)
		if (import->kind != IMPORT_MISSED)
			imports->items[kept++] = *import;
	imports->count = kept;
}

static int compare_branches(const void *a, const void *b)
{
	const struct import *left = a, *right = b;

	return compare_addresses(&left->branch, &right->branch)
	               ?: compare_addresses(&left->slot, &right->slot);
}

/*
 * Some linkers describe the PLT in .eh_frame too. And calls of several functions may share a branch
 * through a register, which can be diverted for only one.
 */
static void drop_repeats(import_array *imports)
{
	size_t kept = 0;

	array_sort(imports, compare_branches);
	array_for_each(import, imports) {
		const struct import *last = kept ? &imports->items[kept - 1] : NULL;

		if (last && !compare_branches(last, import))
			continue;
		if (last && last->branch == import->branch)
			import->kind = IMPORT_MISSED;
		imports->items[kept++] = *import;
	}
	imports->count = kept;
}

void image_imports(const struct image *image, bool (*wanted)(const char *symbol),
                   import_array *imports)
{
	struct import_search search = { .image = image,
		                        .scanner = scanner_by_machine(image->header->e_machine),
		                        .plts = image_plts(image),
		                        .found = imports,
		                        .budget = 4 * image->size };
	struct frame_reader reader;
	struct fde fde;

	if (!search.scanner)
		return;
	exports_open(&search.table, image);
	add_slots(&search, DT_RELA, DT_RELASZ, wanted);
	add_slots(&search, DT_JMPREL, DT_PLTRELSZ, wanted);
	if (!search.slots.count)
		return;
	array_sort(&search.slots, compare_addresses);
	for (size_t i = 0; i < search.plts.count; i++)
		scan(&search, search.plts.sections[i]->sh_addr, search.plts.sections[i]->sh_size);
	for (frame_reader_init(&reader, image); frame_reader_next(&reader, &fde);)
		scan(&search, fde.start, fde.end - fde.start);
	if (!avoids_plt(&search))
		drop_missed(imports);
	drop_repeats(imports);
	array_free(&search.slots);
}

void exports_open(struct exports *exports, const struct image *image)
{
	const Elf64_Shdr *section = image_section_of_type(image, SHT_DYNSYM);
	size_t versioned;

	*exports = (struct exports){ .image = image, .strings = image_linked(image, section) };
	exports->symbols = image_contents(image, section, sizeof(Elf64_Sym), &exports->count);
	exports->hash = image_contents(image, image_section_of_type(image, SHT_GNU_HASH),
	                               sizeof(uint32_t), &exports->hash_words);
	exports->versions = image_contents(image, image_section_of_type(image, SHT_GNU_versym),
	                                   sizeof(uint16_t), &versioned);
	if (versioned < exports->count)
		exports->versions = NULL;
}

/* Narrows the symbols from @first up to @end to those that the hash table lists for @name. */
static void narrow(const struct exports *exports, const char *name, size_t *first, size_t *end)
{
	const uint32_t *table = exports->hash;
	size_t buckets, chain;

	if (exports->hash_words < HASH_HEADER)
		return;
	buckets = HASH_HEADER + 2 * (size_t)table[2];
	chain = buckets + table[0];
	if (!table[0] || chain > exports->hash_words)
		return;
	*end = *first = table[buckets + elf_gnu_hash(name) % table[0]];
	while (*first && *first >= table[1] && *end < exports->count &&
	       chain + *end - table[1] < exports->hash_words)
		if (table[chain + (*end)++ - table[1]] & 1)
			break;
}

const Elf64_Sym *exports_find(const struct exports *exports, const char *name)
{
	size_t index = 0, end = exports->count;
	const Elf64_Sym *found = NULL;

	for (narrow(exports, name, &index, &end); index < end; index++) {
		const Elf64_Sym *symbol = &exports->symbols[index];

		if (symbol->st_value &&
		    !strcmp(image_string(exports->image, exports->strings, symbol->st_name),
		            name) &&
		    (!found || !exports->versions || !(exports->versions[index] & VERSION_HIDDEN)))
			found = symbol;
	}
	return found;
}
