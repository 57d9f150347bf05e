/*
 * The patterns that choose functions, in the command and the library alike: a list of GLOB or
 * GLOB@MODULE. docs/patterns.md describes them.
 */
#ifndef COMMON_PATTERN_H
#define COMMON_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The name_digest() of a name may follow a shortened form of it, which then matches no other. */
#define DIGEST_FORMAT "#%04x"
#define DIGEST_LENGTH 5

/* Whether the function with this readable @name and @symbol, in the file at @path, matches. */
bool pattern_matches(const char *pattern, const char *name, const char *symbol, const char *path);

/* The length of the first item. A comma follows it unless it is the last. */
size_t pattern_item_length(const char *pattern);

/* No item is empty, and no @ lacks its module. */
bool pattern_is_valid(const char *pattern);

/* Whether anything in the file at @path can match, unless it belongs to a C++20 module. */
bool pattern_reaches(const char *pattern, const char *path);

/* Whether it has an @ with a MODULE that the file at @path matches. */
bool pattern_names_module(const char *pattern, const char *path);

/* Whether everything there does, so that no names are needed. */
bool pattern_covers(const char *pattern, const char *path);

/* @modules is a list of MODULE alone. */
bool pattern_matches_module(const char *modules, const char *path);

uint16_t name_digest(const char *name);

#endif
