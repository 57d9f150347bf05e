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

/*
 * A pattern is a glob on the display name or on the symbol, then optionally "@module": a glob on
 * the module's file name, whose ".so" ending may be left out, or on its path if it has a slash.
 * A name such as "operator[]" also matches itself.
 *
 * @module is a path or a file name. @symbol may be NULL. If @name is NULL, it is worked out from
 * @symbol where the answer depends on it.
 */
bool pattern_matches(const char *pattern, const char *name, const char *symbol, const char *module);

#endif
