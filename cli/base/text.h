/* Text that came from a traced program: any bytes at all, usually UTF-8. */
#ifndef CLI_BASE_TEXT_H
#define CLI_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The length of the character that starts @text, or 0 if that is not UTF-8. @size is not 0. */
size_t utf8_decode(const char *text, size_t size, uint32_t *code);

/* Whether a terminal would act on this character rather than show it. */
bool is_control(uint32_t code);

/* A copy in which control characters and invalid bytes are spelled \xNN. */
char *text_printable(const char *text);

/* The columns that printable @text takes on a terminal. */
size_t text_width(const char *text);

/*
 * A printable copy of a function's name in at most @width columns (at least 8; 0 is no limit).
 * Template arguments go first, innermost first, and then the middle of the name. Different lambdas
 * stay different. Marks at its end, such as " [partial]", stay whole, even if that takes more
 * columns. The result is a pattern that matches the function.
 */
char *text_shorten(const char *name, size_t width);

/* @words, which ends with NULL, quoted for a shell and allocated. */
char *shell_line(char *const *words);

#endif
