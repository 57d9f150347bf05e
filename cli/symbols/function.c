/* The function symbols of a binary, sorted by address. */
#include "cli/symbols/internal.h"

#include <string.h>

#include "cli/symbols/sort.h"
#include "trace/read/name.h"

struct entry {
	uint64_t address;
	const char *name;
	uint32_t size;
	uint8_t info;
};

/* Lower is better: `malloc` before `__libc_malloc`, and either before `malloc.localalias`. */
static size_t alias_rank(const struct entry *entry)
{
	const char *name = entry->name;
	size_t underscores = strncmp(name, "_Z", 2) ? min(strspn(name, "_"), (size_t)3) : 0;
	size_t binding = ELF64_ST_BIND(entry->info) == STB_GLOBAL ? 0
	                 : ELF64_ST_BIND(entry->info) == STB_WEAK ? 1
	                                                          : 2;
	/* An ifunc's address is that of its resolver, which has a name of its own. */
	size_t indirect = ELF64_ST_TYPE(entry->info) == STT_GNU_IFUNC;

	return indirect << 5 | (size_t) !!strchr(name, '.') << 4 | underscores << 2 | binding;
}

static void fold_aliases(struct binary *binary, const struct entry *entries, size_t count)
{
	struct function *last = NULL;
	const struct entry *best = NULL;

	binary->functions = xcalloc(count + 1, sizeof *binary->functions);
	for (const struct entry *entry = entries; entry < entries + count; entry++) {
		if (!last || last->address != entry->address) {
			last = &binary->functions[binary->function_count++];
			last->address = entry->address;
			best = entry;
		} else if (alias_rank(entry) < alias_rank(best)) {
			best = entry;
		}
		last->symbol = best->name;
		last->size = max(last->size, (uint64_t)entry->size);
	}
}

static void read_functions(struct binary *binary)
{
	Dwfl_Module *module = binary_module(binary);
	size_t total = (size_t)max(dwfl_module_getsymtab(module), 0), count = 0;
	struct entry *entries = xcalloc(total + 1, sizeof *entries);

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
		entries[count++] = (struct entry){ symbol.st_value, name, (uint32_t)symbol.st_size,
			                           symbol.st_info };
		binary->has_symtab |= file != binary->image.elf;
	}
	sort_by_address(entries, count, sizeof *entries);
	fold_aliases(binary, entries, count);
	free(entries);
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
