/* The libraries that the loader would give a file, found without running anything. */
#ifndef CLI_SYMBOLS_LIBRARIES_H
#define CLI_SYMBOLS_LIBRARIES_H

#include "cli/symbols/binary.h"
#include "heap/memory.h"

struct library {
	const char *name;      /* as the file that needs it spells it */
	struct binary *binary; /* NULL if it was not found */
};

typedef ARRAY(struct library) library_array;

/* Direct and indirect ones, in the order of loading. @libraries must not outlive @program. */
void libraries_find(struct binary *program, library_array *libraries);
void libraries_free(library_array *libraries);

#endif
