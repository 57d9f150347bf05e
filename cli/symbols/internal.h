/* The inside of struct binary, for the files of this folder. */
#ifndef CLI_SYMBOLS_INTERNAL_H
#define CLI_SYMBOLS_INTERNAL_H

#include <elfutils/libdwfl.h>
#include <sys/stat.h>

#include "cli/symbols/binary.h"
#include "cli/symbols/entries/entries.h"
#include "cli/symbols/image.h"
#include "heap/memory.h"

typedef ARRAY(uint64_t) address_array;

struct mapped_file {
	int fd;
	struct stat status;
};

struct binary {
	char *path;
	int fd; /* libdw finds .dwo and dwz files by it; -1 if descriptors are scarce */
	struct image image;

	Dwfl *dwfl;
	Dwfl_Module *module;
	ARRAY(struct mapped_file)
	mapped; /* the binary, unless it was copied, and its debug files */
	Dwarf *dwarf;
	bool sought_dwarf;
	bool missed_split_unit;

	bool read_sites;
	struct site_section sites;

	bool has_symtab;
	struct function *functions;
	struct alias *aliases;
	char *symbols; /* their text, which the file may not keep */
	size_t function_count;
	size_t last_function;

	struct line_index *lines;

	address_array return_sites; /* sorted */
	bool examined_returns;

	bool examined_entries;
	struct entries entries;
};

/* Whether enough descriptors are left if @fd is not closed. */
bool may_stay_open(int fd);
/* Notes that what is read from @fd changes if the file does. */
void binary_watch_file(struct binary *binary, int fd);
/* The binary as libdwfl has it; NULL for an object file. */
Dwfl_Module *binary_module(struct binary *binary);
void line_index_free(struct line_index *lines);

#endif
