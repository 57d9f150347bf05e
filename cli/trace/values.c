/* Arguments, results and the fields of tracepoints: decoding them, and writing them as text. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/base/text.h"
#include "cli/trace/file.h"

void payload_parse(struct cursor *cursor, struct trace_history *history, enum trace_payload kind,
                   struct payload *payload)
{
	uint64_t *last;

	payload->owner = cursor_varint(cursor);
	last = trace_history_row(history, kind, payload->owner);
	payload->count = cursor_up_to(cursor, TRACE_MAX_FIELDS);
	for (uint32_t i = 0; i < payload->count; i++)
		payload->words[i] = last[i] += trace_unzigzag(cursor_varint(cursor));
	payload->text = cursor_bytes(cursor);
	if (cursor_left(&payload->text) > TRACE_MAX_PAYLOAD)
		cursor_fail(cursor);
}

static void decode_number(const struct trace_file *file, const struct trace_field *field,
                          struct trace_value *value)
{
	unsigned int spare = field->size && field->size < 8 ? 64 - 8 * field->size : 0;
	float narrow;

	if (value->type == TRACE_TYPE_SIGNED || value->type == TRACE_TYPE_ENUM)
		value->i = (int64_t)(value->u << spare) >> spare;
	else
		value->u = value->u << spare >> spare;
	if (value->type == TRACE_TYPE_ENUM)
		value->text = enumerator_name(file, field->enumeration, value->u);
	if (value->type == TRACE_TYPE_FLOAT && field->size == sizeof(narrow)) {
		memcpy(&narrow, &value->u, sizeof(narrow));
		value->f = narrow;
	}
}

/* Copies the string from @text to @room, and returns what is left of that. */
static char *decode_string(struct trace_value *value, struct cursor *text, char *room)
{
	size_t wanted = value->u & (TRACE_STRING_CUT - 1), size = min(wanted, cursor_left(text));

	if (value->u == TRACE_STRING_NULL || value->u == TRACE_STRING_UNREADABLE)
		return room;
	value->cut = (value->u & TRACE_STRING_CUT) || size < wanted;
	value->text = memcpy(room, text->at, size);
	room[size] = '\0';
	text->at += size;
	return room + size + 1;
}

struct trace_values *payload_values(const struct trace_file *file, const struct payload *payload,
                                    const struct trace_fields *fields)
{
	static const struct trace_field unknown = { .name = "" };
	struct cursor text = payload->text;
	struct trace_values *values;
	char *room;

	values = xmalloc(sizeof(*values) + payload->count * (sizeof(values->items[0]) + 1) +
	                 cursor_left(&text));
	values->count = payload->count;
	room = (char *)&values->items[values->count];
	for (uint32_t i = 0; i < payload->count; i++) {
		const struct trace_field *field =
			fields && i < fields->count ? &fields->items[i] : &unknown;
		struct trace_value *value = &values->items[i];

		*value = (struct trace_value){
			.name = field->name,
			.type = min(field->type, (uint32_t)TRACE_TYPE_OPAQUE),
			.u = payload->words[i],
		};
		if (value->type == TRACE_TYPE_STRING)
			room = decode_string(value, &text, room);
		else
			decode_number(file, field, value);
	}
	return values;
}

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
