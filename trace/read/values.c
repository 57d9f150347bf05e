/* Decodes arguments, results and the fields of tracepoints. */
#include <string.h>

#include "trace/read/file.h"

void payload_parse(struct cursor *cursor, struct trace_history *history, enum trace_payload kind,
                   struct parsed_payload *payload)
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
		value->narrow = true;
	}
}

/* Copies the string from @text to @room, and returns what is left of that. */
static char *decode_string(struct trace_value *value, struct cursor *text, char *room)
{
	size_t wanted = value->u & (TRACE_STRING_CUT - 1), size = min(wanted, cursor_left(text));

	value->unreadable = value->u == TRACE_STRING_UNREADABLE;
	if (value->u == TRACE_STRING_NULL || value->unreadable)
		return room;
	value->length = (uint16_t)size;
	value->cut = (value->u & TRACE_STRING_CUT) || size < wanted;
	value->text = memcpy(room, text->at, size);
	room[size] = '\0';
	text->at += size;
	return room + size + 1;
}

static struct trace_missing find_missing(const struct parsed_payload *payload,
                                         const struct trace_fields *fields)
{
	struct trace_missing missing = { 0 };
	size_t used = 0;

	for (uint32_t i = 0; fields && i < min(payload->count, fields->count); i++)
		if (fields->items[i].type == TRACE_TYPE_STRING &&
		    payload->words[i] < TRACE_STRING_UNREADABLE)
			used += payload->words[i] & (TRACE_STRING_CUT - 1);
	if (fields && cursor_left(&payload->text) == used + sizeof(missing))
		memcpy(&missing, payload->text.at + used, sizeof(missing));
	return missing;
}

static struct trace_value blank_value(const struct trace_field *field, uint32_t position)
{
	size_t length = field->whole ? strnlen(field->name, UINT16_MAX) : 0;

	return (struct trace_value){
		.name = field->name,
		.type = min(field->type, (uint32_t)TRACE_TYPE_OPAQUE),
		.late = field->late,
		.position = (uint8_t)position,
		.argument = (uint8_t)min(field->argument, TRACE_MAX_FIELDS),
		.whole = field->whole <= length ? (uint16_t)field->whole : 0,
	};
}

/* With room for @count values and their strings, which come after them. */
static struct trace_values *new_values(size_t count, size_t text, char **room)
{
	struct trace_values *values =
		xmalloc(sizeof(*values) + count * (sizeof(values->items[0]) + 1) + text);

	values->count = 0;
	*room = (char *)&values->items[count];
	return values;
}

struct trace_values *payload_values(const struct trace_file *file,
                                    const struct parsed_payload *payload,
                                    const struct trace_fields *fields)
{
	static const struct trace_field unknown = { .name = "" };
	struct trace_missing missing = find_missing(payload, fields);
	struct cursor text = payload->text;
	char *room;
	struct trace_values *values = new_values(payload->count, cursor_left(&text), &room);

	for (uint32_t i = 0; i < payload->count; i++) {
		const struct trace_field *field =
			fields && i < fields->count ? &fields->items[i] : &unknown;
		struct trace_value *value = &values->items[values->count];

		if (missing.absent >> i & 1)
			continue;
		values->count++;
		*value = blank_value(field, i);
		value->unreadable = missing.unreadable >> i & 1;
		value->u = payload->words[i];
		if (value->unreadable)
			continue;
		if (value->type == TRACE_TYPE_STRING)
			room = decode_string(value, &text, room);
		else
			decode_number(file, field, value);
	}
	return values;
}

static struct trace_values *copy_values(const struct trace_value *const *chosen, size_t count)
{
	struct trace_values *values;
	size_t text = 0;
	char *room;

	for (size_t i = 0; i < count; i++)
		text += chosen[i] ? chosen[i]->length : 0;
	values = new_values(count, text, &room);
	for (size_t i = 0; i < count; i++) {
		struct trace_value *value = &values->items[values->count];

		if (!chosen[i])
			continue;
		values->count++;
		*value = *chosen[i];
		value->position = (uint8_t)i;
		value->at_exit = value->argument;
		if (value->type != TRACE_TYPE_STRING || !value->text)
			continue;
		value->text = memcpy(room, value->text, value->length + 1U);
		room += value->length + 1U;
	}
	return values;
}

/* A `void *` has two fields of one name, and the entry may have filled the other. */
static bool has_name(const struct trace_values *values, const char *name)
{
	for (size_t i = 0; *name && values && i < values->count; i++)
		if (!strcmp(values->items[i].name, name))
			return true;
	return false;
}

struct trace_values *values_complete(const struct trace_values *arguments,
                                     struct trace_values *result)
{
	const struct trace_value *chosen[TRACE_MAX_FIELDS] = { 0 };
	size_t count = result->count;

	while (result->count && result->items[result->count - 1].argument)
		result->count--;
	if (result->count == count)
		return NULL;
	for (size_t i = count; i-- > result->count;)
		if (!has_name(arguments, result->items[i].name))
			chosen[result->items[i].argument - 1] = &result->items[i];
	for (size_t i = 0; arguments && i < arguments->count; i++)
		chosen[arguments->items[i].position] = &arguments->items[i];
	return copy_values(chosen, TRACE_MAX_FIELDS);
}
