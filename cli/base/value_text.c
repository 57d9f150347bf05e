#include "cli/base/value_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/base/message.h"
#include "cli/base/text.h"

static char *quote(const char *text, size_t size, char mark, bool cut)
{
	static const char plain[] = "\n\r\t\\", escaped[] = "nrt\\";
	char *quoted = xmalloc(2 * size + sizeof("\"\"...")), *at = quoted, *printable;

	*at++ = mark;
	for (size_t i = 0; i < size; i++) {
		const char *special = memchr(plain, text[i], sizeof(plain));

		if (special || text[i] == mark)
			*at++ = '\\';
		if (special)
			*at++ = *(text[i] ? &escaped[special - plain] : "0");
		else
			*at++ = text[i];
	}
	sprintf(at, "%c%s", mark, cut ? "..." : "");
	printable = text_printable(quoted);
	free(quoted);
	return printable;
}

/* The fewest digits that read back as the same number, be it a double or a float. */
static char *float_text(double number, bool narrow)
{
	char text[32];

	for (int digits = 6; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (strtod(text, NULL) == number || (narrow && strtof(text, NULL) == number))
			break;
	}
	return xstrdup(text);
}

char *trace_value_text(const struct trace_value *value)
{
	char letter = (char)value->u;

	if (value->unreadable)
		return xstrdup("<unreadable>");
	switch (value->type) {
	case TRACE_TYPE_UNSIGNED:
		return xasprintf("%" PRIu64, value->u);
	case TRACE_TYPE_SIGNED:
	case TRACE_TYPE_ENUM:
		return value->text ? text_printable(value->text) : xasprintf("%" PRId64, value->i);
	case TRACE_TYPE_FLOAT:
		return float_text(value->f, value->narrow);
	case TRACE_TYPE_POINTER:
		return value->u ? xasprintf("%#" PRIx64, value->u) : xstrdup("NULL");
	case TRACE_TYPE_STRING:
		if (value->text)
			return quote(value->text, value->length, '"', value->cut);
		return xstrdup("NULL");
	case TRACE_TYPE_BOOL:
		return xstrdup(value->u ? "true" : "false");
	case TRACE_TYPE_CHAR:
		return quote(&letter, 1, '\'', false);
	default:
		return xstrdup("{...}");
	}
}

static bool in_one_struct(const struct trace_value *a, const struct trace_value *b)
{
	return a && b && a->whole && a->whole == b->whole &&
	       !strncmp(a->name, b->name, a->whole - 1U);
}

static void print_name(FILE *stream, const char *name, size_t length)
{
	char *part = xstrndup(name, length), *printable = text_printable(part);

	fprintf(stream, "%s%s", printable, length ? "=" : "");
	free(printable);
	free(part);
}

static void print_value(FILE *stream, const struct trace_value *before,
                        const struct trace_value *value, const struct trace_value *after)
{
	const char *name = value->name + (value->whole ? value->whole - 1 : 0);
	char *text = trace_value_text(value);

	fputs(before ? ", " : "", stream);
	if (value->whole && !in_one_struct(before, value)) {
		print_name(stream, value->name, value->whole - 1U);
		fputc('{', stream);
	}
	name += value->whole && *name == '.';
	print_name(stream, name, strlen(name));
	fprintf(stream, "%s%s%s", text, value->late ? " (at exit)" : "",
	        value->whole && !in_one_struct(value, after) ? "}" : "");
	free(text);
}

static char *list_values(const struct trace_values *values, bool only_at_exit)
{
	const struct trace_value *shown[TRACE_MAX_FIELDS + 2] = { 0 };
	size_t count = 0, size;
	char *text = NULL;
	FILE *stream = open_memstream(&text, &size);

	for (size_t i = 0; values && i < values->count; i++)
		if (!only_at_exit || values->items[i].at_exit)
			shown[++count] = &values->items[i];
	for (size_t i = 1; stream && i <= count; i++)
		print_value(stream, shown[i - 1], shown[i], shown[i + 1]);
	if (!stream || fclose(stream))
		die("out of memory");
	return text;
}

char *trace_values_text(const struct trace_values *values)
{
	return list_values(values, false);
}

char *trace_exit_values_text(const struct trace_values *arguments)
{
	return list_values(arguments, true);
}

char *trace_value_key(const struct trace_value *value, bool result)
{
	if (result)
		return xasprintf("return%s", value->name);
	if (*value->name && value->whole != 1)
		return xstrdup(value->name);
	return xasprintf("arg%u%s", value->position + 1U, value->name);
}

char *trace_value_plain(const struct trace_value *value)
{
	char letter = (char)value->u, *plain, *at;
	bool is_letter = value->type == TRACE_TYPE_CHAR && !value->unreadable;
	const char *text = is_letter ? &letter : value->text;
	size_t length = is_letter ? 1 : value->length;

	if (!is_letter && (value->type != TRACE_TYPE_STRING || !text))
		return trace_value_text(value);
	at = plain = xmalloc(4 * length + sizeof("..."));
	for (size_t i = 0; i < length; i++)
		at = text[i] ? mempcpy(at, &text[i], 1) : stpcpy(at, "\\x00");
	stpcpy(at, value->cut ? "..." : "");
	return plain;
}
