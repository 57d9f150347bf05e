/* Decodes arguments, results and the fields of tracepoints. */
#include <string.h>

#include "trace/read/file.h"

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
