/* Shell-style patterns, without libc: *, ?, [a-z], [!a-z] or [^a-z], and \ to quote. */
#ifndef COMMON_GLOB_H
#define COMMON_GLOB_H

#include <stdbool.h>
#include <stddef.h>

/* Compares bytes. A [ that is never closed stands for itself, so "operator[]" needs no quoting. */
bool glob_match(const char *pattern, const char *text);

/* The same for strings that are not terminated. Time is at most the product of the lengths. */
bool glob_match_sized(const char *pattern, size_t pattern_size, const char *text, size_t text_size);

/*
 * Also true if @pattern is a shorter way to write the function's @name. It may leave out template
 * arguments, or write them as <>; leave out spaces, ABI tags, a C++20 module or a suffix such as
 * ".isra.0"; and have "..." for any text.
 */
bool glob_match_name(const char *pattern, size_t pattern_size, const char *name);

/*
 * The length of the token of @name that starts @at: an operator's sign, or a pair of brackets with
 * its contents, or else one letter. Brackets that are never closed take the rest.
 */
size_t name_token(const char *name, const char *at);

/* The value of @count digits in lower case, or -1 if they are not all digits. */
int hex_number(const char *digits, size_t count);

/* In place of strlen(), which the program may have replaced. */
static inline size_t length_of(const char *string)
{
	size_t length = 0;

	while (string[length])
		length++;
	return length;
}

static inline bool starts_with(const char *string, const char *prefix)
{
	while (*prefix && *prefix == *string)
		prefix++, string++;
	return !*prefix;
}

static inline bool is_one_of(char letter, const char *letters)
{
	while (*letters && *letters != letter)
		letters++;
	return *letters;
}

#endif
