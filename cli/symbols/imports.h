/* The calls that a binary makes through its GOT, and the functions that it offers to others. */
#ifndef CLI_SYMBOLS_IMPORTS_H
#define CLI_SYMBOLS_IMPORTS_H

#include "cli/symbols/image.h"
#include "heap/memory.h"

enum import_kind {
	IMPORT_DIRECT,
	IMPORT_BY_REGISTER, /* it can be diverted, but not while another thread may run it */
	IMPORT_MISSED,      /* it cannot be diverted */
};

/* A jump in the PLT, or a call or jump of code that was built with -fno-plt. */
struct import {
	uint64_t slot; /* of the GOT */
	uint64_t branch;
	const char *symbol;
	enum import_kind kind;
	bool is_address; /* the slot holds the function's address as the program compares it */
};

typedef ARRAY(struct import) import_array;

/* Appends the branches to the functions that @wanted accepts. The symbols belong to @image. */
void image_imports(const struct image *image, bool (*wanted)(const char *symbol),
                   import_array *imports);

/* For scanners. @slots are sorted, and have no branches. NULL if @slot is none of them. */
const struct import *import_by_slot(const import_array *slots, uint64_t slot);
void import_add(import_array *imports, const struct import *slot, uint64_t branch,
                enum import_kind kind);

/* A dynamic symbol table, for looking up names. */
struct exports {
	const struct image *image;
	const Elf64_Shdr *strings;
	const Elf64_Sym *symbols;
	size_t count;
	const uint16_t *versions; /* may be NULL */
	const uint32_t *hash;     /* GNU's */
	size_t hash_words;
};

void exports_open(struct exports *exports, const struct image *image);

/*
 * The symbol that gives @name an address, at its default version if there is one; or NULL. One that
 * is undefined stands for a PLT entry that serves as the function's address.
 */
const Elf64_Sym *exports_find(const struct exports *exports, const char *name);

#endif
