#include "cli/symbols/values/spec.h"

#include <ctype.h>
#include <string.h>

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
	return type_by_word(item, &value->type);
}

bool spec_parse(value_array *values, char *text)
{
	for (char *item; (item = strsep(&text, ","));)
		if (!parse_item(array_push(values, (struct value){ 0 }), item + strspn(item, " ")))
			return false;
	return true;
}

static struct shape shape_of(struct value *value)
{
	uint32_t size = (uint32_t)type_size(&value->type);
	bool real = type_shown(&value->type) == TRACE_TYPE_FLOAT;

	return (struct shape){
		.size = size,
		.align = size,
		.max_align = size,
		.count = 1,
		.pieces = { { real ? PIECE_FLOAT : PIECE_INTEGER, 0, size } },
	};
}

void spec_place_arguments(value_array *values, const struct convention *convention)
{
	struct placement placement = { 0 };

	array_for_each(value, values) {
		struct shape shape = shape_of(value);

		value->place = convention->argument(&placement, &shape);
	}
}

void spec_place_result(struct value *value, const struct convention *convention)
{
	struct shape shape = shape_of(value);

	value->place = convention->result(&(struct placement){ 0 }, &shape);
}
