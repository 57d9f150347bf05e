#include "cli/analysis/value_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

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
static char *float_text(double number)
{
	bool narrow = (float)number == number;
	char text[32];

	for (int digits = 6; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (strtod(text, NULL) == number ||
		    (narrow && digits <= 7 && strtof(text, NULL) == number))
			break;
	}
	return xstrdup(text);
}

char *trace_value_text(const struct trace_value *value)
{
	char letter = (char)value->u;

	switch (value->type) {
	case TRACE_TYPE_UNSIGNED:
		return xasprintf("%" PRIu64, value->u);
	case TRACE_TYPE_SIGNED:
	case TRACE_TYPE_ENUM:
		return value->text ? text_printable(value->text) : xasprintf("%" PRId64, value->i);
	case TRACE_TYPE_FLOAT:
		return float_text(value->f);
	case TRACE_TYPE_POINTER:
		return value->u ? xasprintf("%#" PRIx64, value->u) : xstrdup("NULL");
	case TRACE_TYPE_STRING:
		if (value->text)
			return quote(value->text, strlen(value->text), '"', value->cut);
		return xstrdup(value->u == TRACE_STRING_NULL ? "NULL" : "<unreadable>");
	case TRACE_TYPE_BOOL:
		return xstrdup(value->u ? "true" : "false");
	case TRACE_TYPE_CHAR:
		return quote(&letter, 1, '\'', false);
	default:
		return xstrdup("{...}");
	}
}

char *trace_values_text(const struct trace_values *values)
{
	char *all = xstrdup("");

	for (size_t i = 0; values && i < values->count; i++) {
		char *name = text_printable(values->items[i].name);
		char *value = trace_value_text(&values->items[i]);
		char *longer =
			xasprintf("%s%s%s%s%s", all, i ? ", " : "", name, *name ? "=" : "", value);

		free(all);
		free(name);
		free(value);
		all = longer;
	}
	return all;
}
