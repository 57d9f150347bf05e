/* Function names as people read and write them. */
#ifndef TRACE_READ_NAME_H
#define TRACE_READ_NAME_H

#include <stdbool.h>

/*
 * @symbol demangled (C++ or Rust), without parameters, and without the suffix of a compiler-made
 * clone, such as ".constprop.0". The caller frees it.
 */
char *symbol_display_name(const char *symbol);

/* Whether @symbol is surely its own display name. */
bool symbol_is_plain(const char *symbol);

/* Whether @symbol names the cold part of a function, which is entered by a jump. */
bool symbol_is_cold_part(const char *symbol);

/* A function as patterns see it. */
struct candidate {
	const char *name;   /* NULL: it is worked out from @symbol, if the answer depends on it */
	const char *symbol; /* may be NULL if @name is not */
	const char *module; /* a path */
};

bool candidate_matches(const char *pattern, const struct candidate *candidate);

#endif
