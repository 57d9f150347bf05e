/* Shell-style patterns, without libc: *, ?, [a-z], [!a-z] or [^a-z], and \ to quote. */
#ifndef COMMON_GLOB_H
#define COMMON_GLOB_H

#include <stdbool.h>
#include <stddef.h>

/* Compares bytes. A [ that is never closed stands for itself, so "operator[]" needs no quoting. */
bool glob_match(const char *pattern, const char *text);

/* The same for strings that are not terminated. Time is at most the product of the lengths. */
bool glob_match_sized(const char *pattern, size_t pattern_size, const char *text, size_t text_size);

/* In place of strlen(), which the program may have replaced. */
static inline size_t length_of(const char *string)
{
	size_t length = 0;

	while (string[length])
		length++;
	return length;
}

#endif
