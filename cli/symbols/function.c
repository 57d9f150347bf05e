/* The function symbols of a binary, sorted by address. */
#include "cli/symbols/internal.h"

#include <string.h>

#include "cli/symbols/entries/mover.h"
#include "cli/symbols/sort.h"
#include "trace/format.h"

#define RESOLVER_MAX 4096U

struct symbol_entry {
	uint64_t address;
	const char *name;
	uint32_t size;
	uint16_t length;
	uint8_t info;
};

typedef ARRAY(struct symbol_entry) entry_array;

/* Lower is better: `malloc` before `__libc_malloc`, and either before `malloc.localalias`. */
static size_t alias_rank(const struct symbol_entry *entry)
{
	const char *name = entry->name;
	size_t underscores = strncmp(name, "_Z", 2) ? min(strspn(name, "_"), (size_t)3) : 0;
	size_t binding = ELF64_ST_BIND(entry->info) == STB_GLOBAL ? 0
	                 : ELF64_ST_BIND(entry->info) == STB_WEAK ? 1
	                                                          : 2;
	/* An ifunc's resolver and implementations have names of their own. */
	size_t indirect = ELF64_ST_TYPE(entry->info) == STT_GNU_IFUNC;
	size_t has_suffix = name[strcspn(name, ".@")] == '.';

	return indirect << 5 | has_suffix << 4 | underscores << 2 | binding;
}

static void copy_names(struct binary *binary, struct symbol_entry *entries, size_t count)
{
	size_t size = 1;
	char *room;

	for (size_t i = 0; i < count; i++)
		size += entries[i].length + 1;
	room = binary->symbols = xcalloc(size, 1);
	for (size_t i = 0; i < count; i++) {
		entries[i].name = memcpy(room, entries[i].name, entries[i].length);
		room += entries[i].length + 1;
	}
}

/* The entries from @first up to @end have one address. @spare has room for all but one. */
static struct function join(const struct symbol_entry *first, const struct symbol_entry *end,
                            struct alias *spare)
{
	struct function function = { .address = first->address };
	const struct symbol_entry *best = first;

	for (const struct symbol_entry *entry = first + 1; entry < end; entry++)
		if (alias_rank(entry) < alias_rank(best))
			best = entry;
	function.symbol = best->name;
	function.is_local = ELF64_ST_BIND(best->info) == STB_LOCAL;
	for (const struct symbol_entry *entry = first; entry < end; entry++) {
		function.size = max(function.size, (uint64_t)entry->size);
		if (entry == best || !strcmp(entry->name, best->name) ||
		    (function.aliases && !strcmp(entry->name, function.aliases->symbol)))
			continue;
		*spare = (struct alias){ function.aliases, entry->name };
		function.aliases = spare++;
	}
	return function;
}

static void join_aliases(struct binary *binary, const struct symbol_entry *entries, size_t count)
{
	binary->functions = xcalloc(count + 1, sizeof *binary->functions);
	binary->aliases = xcalloc(count + 1, sizeof *binary->aliases);
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct alias *spare = &binary->aliases[first - binary->function_count];

		while (end < count && entries[end].address == entries[first].address)
			end++;
		binary->functions[binary->function_count++] =
			join(&entries[first], &entries[end], spare);
	}
}

static bool is_code(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->section_count; i++)
		if (image->sections[i].sh_flags & SHF_EXECINSTR &&
		    address - image->sections[i].sh_addr < image->sections[i].sh_size)
			return true;
	return false;
}

/*
 * An ifunc's symbol is at its resolver. Its name goes to the functions whose addresses that takes,
 * since only the one that it picks will be called. False if there are none.
 */
static bool add_implementations(entry_array *entries, struct binary *binary,
                                struct symbol_entry ifunc)
{
	const struct mover *mover = mover_by_machine(binary_machine(binary));
	struct code_decoder decoder = decoder_open(&binary->image, ifunc.address,
	                                           ifunc.address + min(ifunc.size, RESOLVER_MAX));
	bool is_fixed = binary->image.header->e_type == ET_EXEC;
	size_t before = entries->count;
	struct instruction next;

	ifunc.size = 0;
	while (mover && decoder_next(mover, &decoder, &next)) {
		ifunc.address = next.operand ?: is_fixed ? next.constant : 0;
		if (ifunc.address && !next.accesses && is_code(&binary->image, ifunc.address))
			array_push(entries, ifunc);
	}
	return entries->count > before;
}

static void add_symbol(entry_array *entries, struct binary *binary, struct symbol_entry symbol)
{
	if (ELF64_ST_TYPE(symbol.info) != STT_GNU_IFUNC || binary_sites(binary)->count ||
	    !add_implementations(entries, binary, symbol))
		array_push(entries, symbol);
}

static void read_functions(struct binary *binary)
{
	Dwfl_Module *module = binary_module(binary);
	size_t total = (size_t)max(dwfl_module_getsymtab(module), 0);
	entry_array entries = { 0 };

	array_reserve(&entries, total + 1);
	binary->has_symtab = image_section_of_type(&binary->image, SHT_SYMTAB);
	for (size_t i = 1; i < total; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		Elf *file;
		const char *name = dwfl_module_getsym_info(module, (int)i, &symbol, &address, NULL,
		                                           &file, NULL);
		unsigned type = name && *name && symbol.st_shndx != SHN_UNDEF
		                        ? ELF64_ST_TYPE(symbol.st_info)
		                        : STT_NOTYPE;

		if (type != STT_FUNC && type != STT_GNU_IFUNC)
			continue;
		add_symbol(&entries, binary,
		           (struct symbol_entry){ symbol.st_value, name, (uint32_t)symbol.st_size,
		                                  (uint16_t)strnlen(name, TRACE_MAX_TEXT),
		                                  symbol.st_info });
		binary->has_symtab |= file != binary->image.elf;
	}
	copy_names(binary, entries.items, entries.count);
	sort_by_address(entries.items, entries.count, sizeof *entries.items);
	join_aliases(binary, entries.items, entries.count);
	array_free(&entries);
}

struct function *binary_functions(struct binary *binary, size_t *count)
{
	if (!binary->functions)
		read_functions(binary);
	*count = binary->function_count;
	return binary->functions;
}

bool binary_has_symbols(struct binary *binary)
{
	size_t count;

	binary_functions(binary, &count);
	return binary->has_symtab;
}

static bool holds(const struct function *function, uint64_t address)
{
	return address - function->address < max(function->size, (uint64_t)1);
}

struct function *binary_function_at(struct binary *binary, uint64_t address)
{
	size_t count, low;
	struct function *functions = binary_functions(binary, &count);
	size_t next = binary->last_function + 1;

	if (next + 1 < count && functions[next].address <= address &&
	    address < functions[next + 1].address)
		low = next + 1;
	else
		low = count_up_to(functions, count, sizeof *functions, address);
	if (!low)
		return NULL;
	binary->last_function = low - 1;
	return holds(&functions[low - 1], address) ? &functions[low - 1] : NULL;
}

const char *function_name(struct function *function)
{
	const char *symbol = function->symbol;

	if (function->name)
		return function->name;
	if (symbol_is_plain(symbol))
		return symbol;
	function->name = symbol_display_name(symbol);
	return function->name;
}

void binary_keep_names(struct binary *binary, bool hurry)
{
	size_t count;

	if (binary->image.size > IMAGE_COPY_MAX && !(hurry && image_keep_symbols(&binary->image)))
		binary_functions(binary, &count);
}

static void find_source(struct candidate *candidate)
{
	struct source_line source;

	if (candidate->owner && binary_source_line(candidate->owner, candidate->address, &source)) {
		candidate->file = source.file;
		candidate->line = source.line;
	}
}

struct candidate function_candidate(struct binary *binary, const struct function *function,
                                    const char *path)
{
	return (struct candidate){ .name = function->name,
		                   .symbol = function->symbol,
		                   .module = path,
		                   .aliases = function->aliases,
		                   .address = function->address,
		                   .find_source = find_source,
		                   .owner = binary };
}
