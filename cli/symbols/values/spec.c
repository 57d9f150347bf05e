#include "cli/symbols/values/spec.h"

#include <ctype.h>
#include <string.h>

static const struct {
	const char *word;
	enum trace_type type;
	uint32_t size;
} types[] = {
	{ "int", TRACE_TYPE_SIGNED, 4 },  { "uint", TRACE_TYPE_UNSIGNED, 4 },
	{ "long", TRACE_TYPE_SIGNED, 8 }, { "ulong", TRACE_TYPE_UNSIGNED, 8 },
	{ "i8", TRACE_TYPE_SIGNED, 1 },   { "u8", TRACE_TYPE_UNSIGNED, 1 },
	{ "i16", TRACE_TYPE_SIGNED, 2 },  { "u16", TRACE_TYPE_UNSIGNED, 2 },
	{ "i32", TRACE_TYPE_SIGNED, 4 },  { "u32", TRACE_TYPE_UNSIGNED, 4 },
	{ "i64", TRACE_TYPE_SIGNED, 8 },  { "u64", TRACE_TYPE_UNSIGNED, 8 },
	{ "float", TRACE_TYPE_FLOAT, 4 }, { "double", TRACE_TYPE_FLOAT, 8 },
	{ "bool", TRACE_TYPE_BOOL, 1 },   { "char", TRACE_TYPE_CHAR, 1 },
	{ "ptr", TRACE_TYPE_POINTER, 8 }, { "str", TRACE_TYPE_STRING, 8 },
};

const char *spec_find(const char *text)
{
	const char *sign = strrchr(text, '=');

	return sign && (isalpha((unsigned char)sign[1]) || sign[1] == '_') ? sign + 1 : NULL;
}

static bool parse_item(struct value *value, char *item)
{
	char *colon = strchr(item, ':');

	if (colon) {
		*colon = '\0';
		value->name = item;
		item = colon + 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (strcmp(item, types[i].word) != 0)
			continue;
		value->type = types[i].type;
		value->size = types[i].size;
		return true;
	}
	return false;
}

bool spec_parse(value_array *values, char *text)
{
	for (char *item; (item = strsep(&text, ","));)
		if (!parse_item(array_push(values, (struct value){ 0 }), item + strspn(item, " ")))
			return false;
	return true;
}

static struct shape shape_of(const struct value *value)
{
	return (struct shape){
		.size = value->size,
		.align = value->size,
		.count = 1,
		.pieces = { { value->type == TRACE_TYPE_FLOAT ? PIECE_FLOAT : PIECE_INTEGER, 0,
		              value->size } },
	};
}

void spec_place_arguments(value_array *values, const struct convention *convention)
{
	struct placement placement = { 0 };

	array_for_each(value, values) {
		struct shape shape = shape_of(value);

		value->source = convention->argument(&placement, &shape);
	}
}

void spec_place_result(struct value *value, const struct convention *convention)
{
	struct shape shape = shape_of(value);

	value->source = convention->result(&(struct placement){ 0 }, &shape);
}
