/* The part of a mangled C++ name that can be read without a demangler. */
#ifndef SYMBOLS_QUALIFIED_H
#define SYMBOLS_QUALIFIED_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Writes ns::Type::method for @symbol, without template arguments, parameters or terminator, and
 * returns its length. Returns 0 for C names, for what is local to a function, for conversion
 * operators, and if it does not fit.
 */
size_t qualified_name(const char *symbol, char *name, size_t size);

/* pattern_matches() for a function of which only the @symbol is known. Inside module_run(). */
bool symbol_matches(const char *pattern, const char *symbol, const char *path);

#endif
