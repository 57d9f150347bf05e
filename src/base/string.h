/* Bytes and strings without libc, whose versions use vector registers and can be replaced. */
#ifndef BASE_STRING_H
#define BASE_STRING_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The two ranges may overlap. */
void bytes_copy(void *to, const void *from, size_t size);
void bytes_fill(void *to, uint8_t value, size_t size);
bool bytes_equal(const void *a, const void *b, size_t size);

size_t string_length(const char *string);
bool string_equal(const char *a, const char *b);

/* Returns what follows @prefix in @string, or NULL if it does not start so. */
const char *string_after(const char *string, const char *prefix);

/* The first or last @letter in @string, or NULL. */
const char *string_find(const char *string, char letter);
const char *string_find_last(const char *string, char letter);

/* What follows the last slash, if there is one. */
const char *path_last_part(const char *path);

/* Copies what fits in @size bytes, terminator included. Returns whether all of it did. */
bool string_copy(char *to, size_t size, const char *from);

/* Reads a number in base 10 or 16. Returns its end, or NULL for no digits or an overflow. */
const char *string_to_number(const char *string, unsigned base, uint64_t *number);

/*
 * A small snprintf: %s, %c, %p, and %d, %u and %x with l, ll or z; no widths. The text is cut to
 * fit and terminated. Returns the length of what was stored.
 */
size_t string_format(char *to, size_t size, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
size_t string_vformat(char *to, size_t size, const char *format, va_list arguments)
	__attribute__((format(printf, 3, 0)));

#endif
