/* Function names as people read and write them. */
#ifndef TRACE_READ_NAME_H
#define TRACE_READ_NAME_H

#include <stdbool.h>

/*
 * @symbol demangled (C++ or Rust), without parameters, and without the suffix of a compiler-made
 * clone, such as ".constprop.0". The caller frees it.
 */
char *symbol_display_name(const char *symbol);

/* How many parameters a C++ symbol lists, which leaves out `this`. -1 if it is not mangled. */
int symbol_parameter_count(const char *symbol);

/* Whether @symbol is surely its own display name. */
bool symbol_is_plain(const char *symbol);

/* Whether @symbol names the cold part of a function, which is entered by a jump. */
bool symbol_is_cold_part(const char *symbol);

/* "strtol" for "__isoc23_strtol", which glibc's headers put in its place. Otherwise @symbol. */
const char *symbol_without_standard(const char *symbol);

/* Whether a source file is a header of the system, or part of a language's own library. */
bool source_is_system(const char *path);
/* The same for a function, by its name if @file is empty. */
bool function_is_system(const char *function, const char *file);

/* A further symbol of a function: an alias, or that of a function with the same code. */
struct alias {
	const struct alias *next;
	const char *symbol;
};

/*
 * The names other than @name that a function has by its aliases, between commas; allocated. Those
 * that start with an underscore are a library's own business, and are left out.
 */
char *alias_names(const char *name, const struct alias *aliases);
/* What follows the name of a function with those other @names: " [also right]" or "". Allocated. */
char *alias_mark(const char *names);

/* Where the marks that end @label, such as " [partial]", begin. */
const char *label_marks(const char *label);

#endif
