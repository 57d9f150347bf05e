#include "symbols/table.h"

#include "base/string.h"

/* Takes the table of this @type, unless it is missing or damaged. */
static bool use_table(struct symbols *symbols, uint32_t type)
{
	const struct module_file *file = &symbols->file;

	for (size_t i = 0; i < file->section_count; i++) {
		const ElfW(Shdr) *table = &file->sections[i], *strings;

		if (table->sh_type != type || table->sh_link >= file->section_count ||
		    table->sh_offset % _Alignof(ElfW(Sym)))
			continue;
		strings = &file->sections[table->sh_link];
		symbols->entries = module_file_contents(file, table);
		symbols->strings = module_file_contents(file, strings);
		symbols->strings_size = strings->sh_size;
		if (!symbols->entries || !symbols->strings || !strings->sh_size ||
		    symbols->strings[strings->sh_size - 1])
			continue;
		symbols->count = table->sh_size / sizeof(ElfW(Sym));
		return true;
	}
	return false;
}

int symbols_open(const struct module *module, struct symbols *symbols)
{
	int error;

	bytes_fill(symbols, 0, sizeof(*symbols));
	error = module_file_open(module, &symbols->file);
	if (error)
		return error;
	symbols->bias = module->bias;
	symbols->stripped = !use_table(symbols, SHT_SYMTAB);
	if (symbols->stripped)
		use_table(symbols, SHT_DYNSYM);
	return 0;
}

void symbols_close(struct symbols *symbols)
{
	module_file_close(&symbols->file);
}

bool symbols_next(const struct symbols *symbols, size_t *cursor, struct symbol *symbol)
{
	while (*cursor < symbols->count) {
		const ElfW(Sym) *entry = &symbols->entries[(*cursor)++];

		if (ELF64_ST_TYPE(entry->st_info) != STT_FUNC || entry->st_shndx == SHN_UNDEF ||
		    entry->st_name >= symbols->strings_size)
			continue;
		symbol->name = symbols->strings + entry->st_name;
		symbol->address = symbols->bias + entry->st_value;
		symbol->size = entry->st_size;
		return true;
	}
	return false;
}

bool symbols_find(const struct symbols *symbols, uintptr_t address, struct symbol *symbol)
{
	for (size_t cursor = 0; symbols_next(symbols, &cursor, symbol);)
		if (address == symbol->address || address - symbol->address < symbol->size)
			return true;
	return false;
}
