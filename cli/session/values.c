#include "cli/session/values.h"

#include <dwarf.h>
#include <string.h>

#include "cli/session/planner.h"
#include "cli/symbols/scanner.h"
#include "cli/symbols/values/spec.h"
#include "cli/symbols/values/type.h"
#include "trace/read/name.h"

#define PLANNED 1U

static const char *add_pattern(value_patterns *patterns, const char *text, size_t most)
{
	struct value_pattern *added =
		array_push(patterns, (struct value_pattern){ .pattern = xstrdup(text) });
	char *spec = (char *)spec_find(added->pattern);

	if (!spec)
		return NULL;
	spec[-1] = '\0';
	if (spec_parse(&added->spec, spec) && added->spec.count <= most)
		return NULL;
	return most == 1
	               ? "PATTERN or PATTERN=TYPE, where TYPE is " SPEC_TYPES
	               : "PATTERN or PATTERN=[NAME:]TYPE,... with up to 32 types, each " SPEC_TYPES;
}

const char *option_set_arguments(const struct option_spec *option, void *field, const char *text)
{
	(void)option;
	return add_pattern(field, text, RECIPE_MAX_ARGUMENTS);
}

const char *option_set_result(const struct option_spec *option, void *field, const char *text)
{
	(void)option;
	return add_pattern(field, text, 1);
}

/* A function whose values are asked for. */
struct subject {
	struct candidate candidate;
	const struct convention *convention;
	bool typed; /* @known says what it takes and returns */
	struct signature known;
};

static bool matches(const struct value_pattern *pattern, const struct subject *subject)
{
	const struct candidate *candidate = &subject->candidate;

	return candidate_matches(pattern->pattern, candidate);
}

/* Whether any pattern matches. Sets @spec to the last spec among those that do. */
static bool choose(value_patterns *patterns, const struct subject *subject,
                   const value_array **spec)
{
	bool any = false;

	*spec = NULL;
	array_for_each(pattern, patterns) {
		if (!matches(pattern, subject))
			continue;
		any = pattern->matched = true;
		/* A spec tells of the function as it was written. */
		if (pattern->spec.count && !symbol_is_clone(subject->candidate.symbol))
			*spec = &pattern->spec;
	}
	return any;
}

static void note_typed(value_patterns *patterns, const struct subject *subject)
{
	array_for_each(pattern, patterns)
		pattern->typed = pattern->typed || matches(pattern, subject);
}

static void parse_builtin(struct values *values, value_array *parsed, const char *text)
{
	if (text)
		spec_parse(parsed, *array_push(&values->texts, xstrdup(text)));
}

static bool from_prototype(struct values *values, struct subject *subject)
{
	const struct prototype *prototype = prototype_find(subject->candidate.symbol);
	value_array result = { 0 };

	if (!prototype)
		return false;
	parse_builtin(values, &subject->known.arguments, prototype->arguments);
	spec_place_arguments(&subject->known.arguments, subject->convention);
	parse_builtin(values, &result, prototype->result);
	if (result.count) {
		subject->known.result = result.items[0];
		spec_place_result(&subject->known.result, subject->convention);
	}
	array_free(&result);
	return true;
}

static void look_up_types(struct values *values, struct subject *subject,
                          const struct code_file *file, uint32_t index)
{
	const struct function *function = code_file_function(file, index);
	uint64_t body = file->file_start + file->offsets[index];

	if (!file->exports)
		body += scanner_by_machine(binary_machine(file->binary))->site_size;
	subject->typed = (file->exports && from_prototype(values, subject)) ||
	                 (function && function->address &&
	                  signature_from_dwarf(&subject->known, file->binary, function, body));
}

/* Equal recipes share their place. UINT32_MAX if there is no room. */
static uint32_t place_recipe(struct values *values, const struct value_source *recipe, size_t count)
{
	size_t size = count * sizeof(*recipe), place;
	uint64_t hash = 0;

	for (size_t i = 0; i < size; i++)
		hash = (hash + ((const uint8_t *)recipe)[i] + 1) * UINT64_C(0x100000001b3);
	place = trace_map_get(&values->places, hash) - 1;
	if (place < values->sources.count && count <= values->sources.count - place &&
	    !memcmp(&values->sources.items[place], recipe, size))
		return (uint32_t)place;
	place = values->sources.count;
	if (place >= RECIPE_SOURCES - RECIPE_MAX_ARGUMENTS - 2)
		return UINT32_MAX;
	for (size_t i = 0; i < count; i++)
		values->recipes->sources[place + i] = *array_push(&values->sources, recipe[i]);
	trace_map_put(&values->places, hash, place + 1);
	return (uint32_t)place;
}

static struct value_source source_of(const struct value *value)
{
	struct value_source source = value->source;

	source.is_string = value->type == TRACE_TYPE_STRING;
	return source;
}

static bool publish(struct values *values, uint32_t function, const struct signature *signature)
{
	struct value_source recipe[RECIPE_MAX_ARGUMENTS + 2] = { source_of(&signature->result) };
	uint32_t place;

	for (size_t i = 0; i < signature->arguments.count; i++)
		recipe[1 + i] = source_of(&signature->arguments.items[i]);
	place = place_recipe(values, recipe, signature->arguments.count + 2);
	for (uint32_t attempt = 0; place != UINT32_MAX && attempt < RECIPE_ATTEMPTS; attempt++) {
		_Atomic uint64_t *slot = &values->recipes->slots[recipe_slot(function, attempt)];

		if (*slot)
			continue;
		*slot = (uint64_t)function << 32 | place;
		return true;
	}
	values->full = true;
	return false;
}

static uint32_t keep(struct values *values, uint32_t function, struct signature *signature)
{
	uint32_t plan = (signature->arguments.count ? PLAN_ARGUMENTS : 0) |
	                (signature->result.source.kind ? PLAN_RESULT : 0);

	signature->arguments.count = min(signature->arguments.count, (size_t)RECIPE_MAX_ARGUMENTS);
	if (!plan || !publish(values, function, signature)) {
		array_free(&signature->arguments);
		return 0;
	}
	trace_map_put(
		&values->signatures, function,
		(uintptr_t)memcpy(xmalloc(sizeof(*signature)), signature, sizeof(*signature)));
	return plan;
}

static void add_argument(struct signature *signature, struct value value, uint64_t site)
{
	if (value.source.kind == SOURCE_ADDRESS)
		value.source.where -= (int64_t)site;
	array_push(&signature->arguments, value);
}

static uint32_t plan_function(struct values *values, const struct code_file *file, uint32_t index)
{
	struct nameless room;
	struct subject subject = {
		.candidate = code_file_candidate(file, index, &room),
		.convention =
			file->binary ? convention_by_machine(binary_machine(file->binary)) : NULL,
	};
	const value_array *argument_spec, *result_spec;
	bool arguments = choose(&values->arguments, &subject, &argument_spec);
	bool result = choose(&values->results, &subject, &result_spec);
	struct signature chosen = { 0 };

	if (!subject.convention)
		return 0;
	if ((arguments && !argument_spec) || (result && !result_spec))
		look_up_types(values, &subject, file, index);
	if (arguments && (argument_spec || subject.typed)) {
		note_typed(&values->arguments, &subject);
		array_for_each(value, argument_spec ?: &subject.known.arguments)
			add_argument(&chosen, *value, code_file_site(file, index));
	}
	if (argument_spec)
		spec_place_arguments(&chosen.arguments, subject.convention);
	if (result && (result_spec || subject.typed)) {
		note_typed(&values->results, &subject);
		chosen.result = result_spec ? result_spec->items[0] : subject.known.result;
	}
	if (result_spec)
		spec_place_result(&chosen.result, subject.convention);
	array_free(&subject.known.arguments);
	return keep(values, file->first_function + index, &chosen);
}

uint32_t values_plan(struct values *values, const struct code_file *file, uint32_t index)
{
	uint32_t function = file->first_function + index;

	if (file->plans[index] != PLAN_TIMED && file->plans[index] != PLAN_UNTIMED)
		return 0;
	if (!*array_at(&values->plans, function))
		values->plans.items[function] =
			(uint8_t)(PLANNED | plan_function(values, file, index));
	return values->plans.items[function] & ~PLANNED;
}

static uint32_t define_enumeration(struct values *values, struct trace_writer *writer,
                                   const struct value *value)
{
	Dwarf_Die type = value->enumeration;
	uint32_t id = (uint32_t)trace_map_get(&values->enumerations, (uintptr_t)type.addr);
	unsigned spare = 64 - 8 * value->size;

	if (id)
		return id;
	id = (uint32_t)values->enumerations.count + 1;
	trace_map_put(&values->enumerations, (uintptr_t)type.addr, id);
	for_each_child(child, &type) {
		uint64_t number = entry_number(&child, DW_AT_const_value, 0);

		if (dwarf_tag(&child) == DW_TAG_enumerator)
			trace_writer_enumerator(
				writer, &(struct trace_enumerator_def){
						id, (uint64_t)((int64_t)(number << spare) >> spare),
						dwarf_diename(&child) });
	}
	return id;
}

static void define_field(struct values *values, struct trace_writer *writer,
                         struct trace_field_def field, const struct value *value)
{
	field.type = value->type;
	field.size = value->size;
	field.name = value->name;
	if (value->type == TRACE_TYPE_ENUM)
		field.enumeration = define_enumeration(values, writer, value);
	trace_writer_field(writer, &field);
}

void values_define(struct values *values, struct trace_writer *writer, uint32_t function)
{
	const struct signature *signature = (void *)trace_map_get(&values->signatures, function);
	struct trace_field_def field = { .payload = TRACE_PAYLOAD_RESULT, .owner = function };

	if (!signature)
		return;
	if (signature->result.source.kind)
		define_field(values, writer, field, &signature->result);
	field.payload = TRACE_PAYLOAD_ARGUMENTS;
	for (; field.position < signature->arguments.count; field.position++)
		define_field(values, writer, field, &signature->arguments.items[field.position]);
}

static void warn_of(const value_patterns *patterns, const char *option, const char *example)
{
	array_for_each(pattern, patterns) {
		if (!pattern->matched)
			print_warning(
				"%s '%s' matches no recorded function\n"
				"`latent list PROGRAM` shows the names. Those in libraries without sites need --libcalls.",
				option, pattern->pattern);
		else if (!pattern->typed)
			print_warning("%s '%s' found no types, so it recorded nothing\n"
			              "Build with -g, or give them, as in %s '%s=%s'.",
			              option, pattern->pattern, option, pattern->pattern, example);
	}
}

void values_warn(const struct values *values)
{
	warn_of(&values->arguments, "-A", "path:str,flags:int");
	warn_of(&values->results, "-R", "int");
}

static void free_patterns(value_patterns *patterns)
{
	array_for_each(pattern, patterns) {
		free(pattern->pattern);
		array_free(&pattern->spec);
	}
	array_free(patterns);
}

void values_free(struct values *values)
{
	for (size_t function = 0; function < values->plans.count; function++) {
		struct signature *signature = (void *)trace_map_get(&values->signatures, function);

		if (signature)
			array_free(&signature->arguments);
		free(signature);
	}
	array_for_each(text, &values->texts)
		free(*text);
	free_patterns(&values->arguments);
	free_patterns(&values->results);
	array_free(&values->texts);
	array_free(&values->sources);
	array_free(&values->plans);
	trace_map_free(&values->places);
	trace_map_free(&values->signatures);
	trace_map_free(&values->enumerations);
}
