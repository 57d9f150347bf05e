#include "cli/base/text.h"

#include <ctype.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "cli/base/message.h"
#include "common/glob.h"
#include "common/pattern.h"
#include "heap/memory.h"
#include "trace/read/name.h"

#define ELLIPSIS "..."
#define ELLIPSIS_WIDTH (sizeof(ELLIPSIS) - 1)
#define NARROWEST 8
#define READABLE 24
#define DEEPEST_TEMPLATE 4

size_t utf8_decode(const char *text, size_t size, uint32_t *code)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	size_t length;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	length = *code >= 0xf0 ? 4 : *code >= 0xe0 ? 3 : 2;
	if (*code < 0xc0 || *code > 0xf4 || length > size)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

bool is_control(uint32_t code)
{
	/* C0, DEL and C1; then line separators and what reorders the rest of a line. */
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

char *text_printable(const char *text)
{
	size_t size = 0;
	char *copy, *end;

	while (text[size] >= ' ' && text[size] <= '~')
		size++;
	if (!text[size])
		return xstrdup(text);
	size = strlen(text);
	copy = end = xmalloc(4 * size + 1);
	while (size) {
		uint32_t code;
		size_t length = utf8_decode(text, size, &code);

		if (length && !is_control(code)) {
			end = mempcpy(end, text, length);
		} else {
			end += sprintf(end, "\\x%02x", (uint8_t)*text);
			length = 1;
		}
		text += length;
		size -= length;
	}
	*end = 0;
	return xrealloc(copy, (size_t)(end - copy) + 1, 1);
}

/* The command keeps the C locale, in which wcwidth() knows only ASCII. */
static size_t character_width(uint32_t code)
{
	static locale_t utf8;
	locale_t previous;
	int width;

	if (code < 0x300)
		return 1;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) ?: LC_GLOBAL_LOCALE;
	previous = uselocale(utf8);
	width = wcwidth((wchar_t)code);
	uselocale(previous);
	return width < 0 ? 1 : (size_t)width;
}

/* Steps over one character and returns its width. */
static size_t step(const char **text)
{
	uint32_t code;

	if (likely(isascii(**text))) {
		++*text;
		return 1;
	}
	*text += utf8_decode(*text, strnlen(*text, 4), &code) ?: 1;
	return character_width(code);
}

size_t text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += step(&text);
	return width;
}

static bool holds_lambda(const char *text, size_t length)
{
	/* As gcc, clang and rustc name them. */
	static const char *const signs[] = { "{lambda(", "$_", "{closure#" };

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (memmem(text, length, signs[i], strlen(signs[i])))
			return true;
	return false;
}

/*
 * A copy of @name in which the template argument lists that lie within @kept others are empty. A
 * list with a lambda stays, since nothing else says whose code this is.
 */
static char *drop_templates(const char *name, size_t kept)
{
	const char *ends[DEEPEST_TEMPLATE];
	char *copy = xmalloc(strlen(name) + 1), *end = copy;
	size_t depth = 0;

	for (const char *at = name; *at;) {
		size_t length = *at == '<' ? name_token(name, at) : 1;
		bool is_list = length > 1 && at[length - 1] == '>' && at[1] != '=';

		while (depth && at >= ends[depth - 1])
			depth--;
		if (is_list && depth < kept) {
			ends[depth++] = at + length;
		} else if (is_list && !holds_lambda(at, length)) {
			*end++ = '<';
			at += length - 1;
		}
		length = is_list ? 1 : length;
		end = mempcpy(end, at, length);
		at += length;
	}
	*end = 0;
	return copy;
}

/* Keeps more of the end, where a qualified name says most. */
static char *drop_middle(const char *name, size_t width)
{
	size_t head_room = (width - ELLIPSIS_WIDTH) / 3, rest = text_width(name), head = 0;
	const char *head_end = name, *tail = name;

	while (head + rest + ELLIPSIS_WIDTH > width) {
		bool in_head = head_end == tail;
		size_t columns = step(&tail);

		rest -= columns;
		if (in_head && head + columns <= head_room) {
			head += columns;
			head_end = tail;
		}
	}
	return xasprintf("%.*s" ELLIPSIS "%s", (int)(head_end - name), name, tail);
}

static char *fit(const char *name, size_t width)
{
	char *text = xstrdup(name), *shorter;

	for (size_t kept = DEEPEST_TEMPLATE; kept-- && text_width(text) > width;) {
		free(text);
		text = drop_templates(name, kept);
	}
	if (text_width(text) <= width)
		return text;
	shorter = drop_middle(text, width);
	free(text);
	return shorter;
}

/* Lambdas may differ in one digit, anywhere in their names. So a digest stands for what is cut. */
static char *fit_lambda(const char *name, size_t width)
{
	char *text = fit(name, width - DIGEST_LENGTH);
	char *marked = xasprintf("%s" DIGEST_FORMAT, text, name_digest(name));

	free(text);
	return marked;
}

char *text_shorten(const char *name, size_t width)
{
	char *text = text_printable(name), *marks, *stem, *shorter;
	size_t length;

	if (!width || text_width(text) <= width)
		return text;
	length = (size_t)(label_marks(text) - text);
	marks = xstrdup(text + length);
	text[length] = '\0';
	width = max(width, (size_t)NARROWEST);
	/* A line had better be too long than lose the name to its marks. */
	width -= min(text_width(marks), width - min(width, (size_t)READABLE));
	stem = text_width(text) > width && holds_lambda(text, length) ? fit_lambda(text, width)
	                                                              : fit(text, width);
	shorter = xasprintf("%s%s", stem, marks);
	free(stem);
	free(marks);
	free(text);
	return shorter;
}

char *shell_line(char *const *words)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
	char *line = NULL;
	size_t size;
	FILE *out = open_memstream(&line, &size);

	for (char *const *word = words; out && *word; word++) {
		const char *quote = **word && !(*word)[strspn(*word, plain)] ? "" : "'";

		fprintf(out, "%s%s", word == words ? "" : " ", quote);
		for (const char *letter = *word; *letter; letter++)
			if (*letter == '\'')
				fputs("'\\''", out);
			else
				fputc(*letter, out);
		fputs(quote, out);
	}
	if (!out || fclose(out))
		die("out of memory");
	return line;
}
