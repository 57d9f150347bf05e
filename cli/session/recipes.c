#include "cli/session/recipes.h"

#include <string.h>

static void add_program(struct recipe_book *book, struct recipe_program *program,
                        const struct bytecode *code)
{
	*program = (struct recipe_program){
		.steps = (uint16_t)code->steps.count,
		.fields = (uint8_t)code->fields.count,
		.depth = (uint8_t)min(code_depth(code), RECIPE_STACK),
		.loads = code_uses(code, STEP_LOAD) || code_uses(code, STEP_COMPARE),
	};
	array_for_each(field, &code->fields)
		program->texts = (uint8_t)(program->texts + (field->type == TRACE_TYPE_STRING));
	array_for_each(step, &code->steps)
		array_push(&book->words, *step);
}

/* Equal recipes share their place. UINT32_MAX if there is no room. */
static uint32_t place_recipe(struct recipe_book *book, const struct recipe_code *code)
{
	struct recipe recipe = { .flags = code->flags };
	size_t place = book->words.count, size, earlier;
	uint64_t hash = 0, *words;

	(void)array_at(&book->words, place + RECIPE_HEADER_WORDS - 1);
	add_program(book, &recipe.condition, &code->condition);
	add_program(book, &recipe.arguments, &code->arguments);
	add_program(book, &recipe.result, &code->result);
	words = memcpy(&book->words.items[place], &recipe, sizeof(recipe));
	size = (book->words.count - place) * sizeof(*words);
	for (size_t i = 0; i < size; i++)
		hash = (hash + ((const uint8_t *)words)[i] + 1) * UINT64_C(0x100000001b3);
	earlier = trace_map_get(&book->places, hash) - 1;
	if (earlier >= place || memcmp(&book->words.items[earlier], words, size) != 0)
		earlier = UINT32_MAX;
	if (earlier != UINT32_MAX || book->words.count > RECIPE_WORDS) {
		book->words.count = place;
		return (uint32_t)earlier;
	}
	memcpy(&book->shared->words[place], words, size);
	trace_map_put(&book->places, hash, place + 1);
	return (uint32_t)place;
}

static bool publish(struct recipe_book *book, uint32_t function, const struct recipe_code *code)
{
	uint32_t place = place_recipe(book, code);

	for (uint32_t attempt = 0; place != UINT32_MAX && attempt < RECIPE_ATTEMPTS; attempt++) {
		_Atomic uint64_t *slot = &book->shared->slots[recipe_slot(function, attempt)];

		if (*slot)
			continue;
		*slot = (uint64_t)function << 32 | place;
		return true;
	}
	return false;
}

/* Its enumerators are extended to 64 bits as its values are. */
static uint32_t enumeration_of(struct recipe_book *book, struct type *type)
{
	uint32_t id = (uint32_t)trace_map_get(&book->enumerations, (uintptr_t)type->entry.addr);
	uint64_t spare = 64 - 8 * type_size(type);
	struct enumeration *enumeration;

	if (id)
		return id;
	enumeration = array_push(&book->names, (struct enumeration){ 0 });
	id = (uint32_t)book->names.count;
	trace_map_put(&book->enumerations, (uintptr_t)type->entry.addr, id);
	for_each_child(child, &type->entry) {
		uint64_t high = entry_number(&child, DW_AT_const_value, 0) << spare;
		uint64_t value =
			type_is_signed(type) ? (uint64_t)((int64_t)high >> spare) : high >> spare;

		if (dwarf_tag(&child) == DW_TAG_enumerator)
			array_push(&enumeration->enumerators,
			           (struct trace_enumerator_def){ id, value,
			                                          xstrdup(entry_name(&child)) });
	}
	return id;
}

static field_array take_fields(struct recipe_book *book, struct bytecode *code)
{
	field_array fields = code->fields;

	array_for_each(field, &fields)
		if (field->type == TRACE_TYPE_ENUM)
			field->enumeration = enumeration_of(book, &field->source);
	code->fields = (field_array){ 0 };
	return fields;
}

bool recipes_publish(struct recipe_book *book, uint32_t function, struct recipe_code *code)
{
	if (!publish(book, function, code)) {
		book->full = true;
		return false;
	}
	array_push(&book->fields, (struct recipe_page){ take_fields(book, &code->arguments),
	                                                take_fields(book, &code->result),
	                                                code->flags & RECIPE_LATE });
	trace_map_put(&book->pages, function, book->fields.count);
	return true;
}

/* Moves @def on to the next position. @defined has the enumerations that the trace knows. */
static void define_field(const struct recipe_book *book, struct trace_writer *writer,
                         struct trace_field_def *def, const struct field *field,
                         struct trace_map *defined)
{
	def->type = field->type;
	def->size = field->size;
	def->name = field->name;
	def->whole = field->whole;
	def->enumeration = field->enumeration;
	trace_writer_field(writer, def);
	def->position++;
	if (!field->enumeration || trace_map_get(defined, field->enumeration))
		return;
	trace_map_put(defined, field->enumeration, true);
	array_for_each(enumerator, &book->names.items[field->enumeration - 1].enumerators)
		trace_writer_enumerator(writer, enumerator);
}

void recipes_define(const struct recipe_book *book, struct trace_writer *writer, uint32_t function)
{
	size_t number = trace_map_get(&book->pages, function);
	struct trace_field_def def = { .payload = TRACE_PAYLOAD_ARGUMENTS, .owner = function };
	struct trace_map defined = { 0 };
	const struct recipe_page *page;

	if (!number)
		return;
	page = &book->fields.items[number - 1];
	array_for_each(field, &page->arguments)
		define_field(book, writer, &def, field, &defined);
	def = (struct trace_field_def){ .payload = TRACE_PAYLOAD_RESULT, .owner = function };
	array_for_each(field, &page->result) {
		def.argument = field->argument;
		define_field(book, writer, &def, field, &defined);
	}
	def.late = true;
	for (def.argument = 1; page->late && def.argument <= page->arguments.count; def.argument++)
		define_field(book, writer, &def, &page->arguments.items[def.argument - 1],
		             &defined);
	trace_map_free(&defined);
}

void recipes_free(struct recipe_book *book)
{
	array_for_each(page, &book->fields) {
		code_free(&(struct bytecode){ .fields = page->arguments });
		code_free(&(struct bytecode){ .fields = page->result });
	}
	array_for_each(enumeration, &book->names) {
		array_for_each(enumerator, &enumeration->enumerators)
			free((char *)enumerator->name);
		array_free(&enumeration->enumerators);
	}
	array_free(&book->fields);
	array_free(&book->names);
	array_free(&book->words);
	trace_map_free(&book->places);
	trace_map_free(&book->pages);
	trace_map_free(&book->enumerations);
}
