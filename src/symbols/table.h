/* The functions that a module's file names. For use inside module_run(). */
#ifndef SYMBOLS_TABLE_H
#define SYMBOLS_TABLE_H

#include "module/file.h"

struct symbol {
	const char *name; /* valid until symbols_close() */
	uintptr_t address;
	size_t size;
};

struct symbols {
	struct module_file file;
	uintptr_t bias;
	const ElfW(Sym) * entries;
	size_t count;
	const char *strings;
	size_t strings_size;
	bool stripped; /* only exported functions are named */
};

/* Returns 0 or the error of module_file_open(). A file without symbols has an empty table. */
int symbols_open(const struct module *module, struct symbols *symbols);
void symbols_close(struct symbols *symbols); /* even if that failed */

/* Gives the functions one by one, in no order and with their aliases. *@cursor starts at 0. */
bool symbols_next(const struct symbols *symbols, size_t *cursor, struct symbol *symbol);

/* Finds a function that holds @address. It reads the whole table. */
bool symbols_find(const struct symbols *symbols, uintptr_t address, struct symbol *symbol);

#endif
