/* The function symbols of a binary, sorted by address. */
#include "cli/symbols/internal.h"

#include <string.h>

#include "cli/symbols/sort.h"
#include "trace/read/name.h"

struct entry {
	uint64_t address;
	const Elf64_Sym *symbol;
};

/* Lower is better: `malloc` before `__libc_malloc`, and either before `malloc.localalias`. */
static size_t alias_rank(const Elf64_Sym *symbol, const char *name)
{
	size_t underscores = strncmp(name, "_Z", 2) ? min(strspn(name, "_"), (size_t)3) : 0;
	size_t binding = ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL ? 0
	                 : ELF64_ST_BIND(symbol->st_info) == STB_WEAK ? 1
	                                                              : 2;
	/* An ifunc's address is that of its resolver, which has a name of its own. */
	size_t indirect = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;

	return indirect << 5 | (size_t) !!strchr(name, '.') << 4 | underscores << 2 | binding;
}

static void fold_aliases(struct binary *binary, const struct image *image,
                         const Elf64_Shdr *strings, const struct entry *candidates, size_t count)
{
	struct function *last = NULL;
	const Elf64_Sym *best = NULL;

	binary->functions = xcalloc(count + 1, sizeof *binary->functions);
	for (size_t i = 0; i < count; i++) {
		const Elf64_Sym *symbol = candidates[i].symbol;
		const char *name = image_string(image, strings, symbol->st_name);

		if (!last || last->address != symbol->st_value) {
			last = &binary->functions[binary->function_count++];
			*last = (struct function){ .address = symbol->st_value, .symbol = name };
			best = symbol;
		} else if (alias_rank(symbol, name) < alias_rank(best, last->symbol)) {
			last->symbol = name;
			best = symbol;
		}
		last->size = max(last->size, symbol->st_size);
	}
}

static bool read_table(struct binary *binary, const struct image *image, uint32_t type)
{
	const Elf64_Shdr *section = image ? image_section_of_type(image, type) : NULL;
	struct entry *candidates;
	const Elf64_Sym *symbols;
	size_t count, found = 0;

	symbols = image_contents(image, section, sizeof *symbols, &count);
	if (!count)
		return false;
	candidates = xcalloc(count, sizeof *candidates);
	for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
		unsigned kind = ELF64_ST_TYPE(symbol->st_info);

		if ((kind == STT_FUNC || kind == STT_GNU_IFUNC) && symbol->st_name &&
		    symbol->st_shndx != SHN_UNDEF)
			candidates[found++] = (struct entry){ symbol->st_value, symbol };
	}
	sort_by_address(candidates, found, sizeof *candidates);
	fold_aliases(binary, image, image_linked(image, section), candidates, found);
	free(candidates);
	return true;
}

struct function *binary_functions(struct binary *binary, size_t *count)
{
	if (!binary->read_functions) {
		binary->read_functions = true;
		binary->has_symtab = read_table(binary, &binary->image, SHT_SYMTAB) ||
		                     read_table(binary, binary_debug_file(binary), SHT_SYMTAB);
		if (!binary->has_symtab)
			read_table(binary, &binary->image, SHT_DYNSYM);
		if (!binary->functions)
			binary->functions = xcalloc(1, sizeof *binary->functions);
	}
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
