/* The inside of struct binary, for the files of this folder. */
#ifndef CLI_SYMBOLS_INTERNAL_H
#define CLI_SYMBOLS_INTERNAL_H

#include <elfutils/libdwfl.h>

#include "cli/symbols/binary.h"
#include "cli/symbols/image.h"
#include "heap/memory.h"

typedef ARRAY(uint64_t) address_array;

struct binary {
	char *path;
	int fd; /* libdw finds .dwo and dwz files by it; -1 if descriptors are scarce */
	struct image image;

	Dwfl *dwfl;
	Dwfl_Module *module;

	bool read_sites;
	struct site_table sites;

	bool has_symtab;
	struct function *functions;
	size_t function_count;
	size_t last_function;

	struct line_index *lines;

	bool examined_returns;
	address_array return_sites; /* sorted */
};

/* Whether enough descriptors are left if @fd is not closed. */
bool may_stay_open(int fd);
/* The binary as libdwfl has it; NULL for an object file. */
Dwfl_Module *binary_module(struct binary *binary);
void line_index_free(struct line_index *lines);

#endif
