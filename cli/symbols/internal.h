/* The inside of struct binary, for the files of this folder. */
#ifndef CLI_SYMBOLS_INTERNAL_H
#define CLI_SYMBOLS_INTERNAL_H

#include "cli/symbols/binary.h"
#include "cli/symbols/image.h"
#include "heap/memory.h"

typedef ARRAY(uint64_t) address_array;

struct binary {
	char *path;
	struct image image;

	bool sought_debug_file;
	struct image debug_file;

	bool read_sites;
	struct site_table sites;

	bool read_functions;
	bool has_symtab;
	struct function *functions;
	size_t function_count;
	size_t last_function;

	struct line_index *lines;

	bool examined_returns;
	address_array return_sites; /* sorted */
};

/* The separate debug file, or NULL. */
const struct image *binary_debug_file(struct binary *binary);
void line_index_free(struct line_index *lines);

#endif
