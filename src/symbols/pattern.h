/*
 * The library's patterns: a list, separated by commas, of GLOB or GLOB@MODULE.
 *
 * GLOB is tried on a function's symbol, on that without a clone's suffix (".isra.0"), and on its
 * qualified C++ name. If it is empty it matches all. MODULE is a glob on a file's name, whose ".so"
 * ending may be left out, or on its path if it has a slash. A backslash quotes a comma.
 */
#ifndef SYMBOLS_PATTERN_H
#define SYMBOLS_PATTERN_H

#include <stdbool.h>

/* No item is empty, and no @ lacks its module. */
bool patterns_valid(const char *patterns);

/* Whether the function called @symbol, in the file at @path, matches. */
bool patterns_match(const char *patterns, const char *symbol, const char *path);

/* Whether anything in the file at @path can match. */
bool patterns_reach(const char *patterns, const char *path);

/* Whether everything there does, so that no names are needed. */
bool patterns_cover(const char *patterns, const char *path);

/* @modules is a list of MODULE alone. */
bool patterns_match_module(const char *modules, const char *path);

#endif
