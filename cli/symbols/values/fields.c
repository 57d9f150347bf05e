#include "cli/symbols/values/fields.h"

#include <inttypes.h>
#include <string.h>

#include "cli/symbols/values/container.h"
#include "cli/symbols/values/text.h"

/* A struct that nobody has asked for by name is shown if it is this small. */
#define SMALL_FIELDS 8
#define SMALL_SIZE 64
#define MAX_NESTING 8
#define SLICE_ELEMENTS 4

struct showing {
	struct scope *scope;
	struct bytecode *code;
	size_t limit; /* of the code's fields */
	bool asked;   /* by an expression */
	unsigned depth, visits;
	/* The struct or array in hand. */
	const struct operand *whole;
	const char *name;
};

static bool show(struct showing *showing, const char *name, struct operand operand);

static struct field *add_field(struct bytecode *code, const char *name, enum trace_type type)
{
	return array_push(&code->fields,
	                  (struct field){ .name = name ? xstrdup(name) : NULL, .type = type });
}

static void add_opaque(struct bytecode *code, const char *name)
{
	code_constant(code, 0);
	code_add(code, STEP_NUMBER, 0, 0);
	add_field(code, name, TRACE_TYPE_OPAQUE);
}

static void add_text(struct bytecode *code, const char *name, enum text_kind kind)
{
	code_add(code, STEP_TEXT, kind, 0);
	add_field(code, name, TRACE_TYPE_STRING);
	if (kind == TEXT_OR_ADDRESS)
		add_field(code, name, TRACE_TYPE_POINTER);
}

/* Programs keep text behind a `void *`, as Redis does. A cast says what is meant. */
static bool may_hold_text(const struct showing *showing, struct type *type)
{
	struct type target;

	if (!showing->asked || showing->depth || type->pointers || type_kind(type) != TYPE_POINTER)
		return false;
	target = type_target(type);
	return type_kind(&target) == TYPE_VOID ||
	       (type_kind(&target) == TYPE_SCALAR && type_size(&target) == 1);
}

static bool show_word(struct showing *showing, const char *name, struct operand operand)
{
	struct bytecode *code = showing->code;
	struct field *field;

	if (!operand_load(code, &operand))
		return false;
	if (may_hold_text(showing, &operand.type)) {
		code_constant(code, UINT64_MAX);
		add_text(code, name, TEXT_OR_ADDRESS);
		return true;
	}
	code_add(code, STEP_NUMBER, 0, 0);
	field = add_field(code, name, type_shown(&operand.type));
	field->source = operand.type;
	/* An enum is extended by its own sign, which the trace does not know. */
	if (field->type != TRACE_TYPE_ENUM)
		field->size = (uint32_t)type_size(&operand.type);
	return true;
}

/* Takes @name over. A part that is in no known register is left out. False if there is no room. */
static bool show_part(struct showing *showing, char *name, struct operand part)
{
	struct bytecode *code = showing->code;
	size_t steps = code->steps.count, fields = code->fields.count;

	if (part.storage == IN_MEMORY)
		code_add(code, STEP_COPY, 0, 0);
	showing->depth++;
	if (!show(showing, name, part) && code->fields.count <= showing->limit) {
		code_cut(code, steps, fields);
		if (type_shown(&part.type) == TRACE_TYPE_OPAQUE)
			add_opaque(code, name);
	}
	showing->depth--;
	free(name);
	return code->fields.count <= showing->limit && ++showing->visits < ENTRY_MAX_VISITS;
}

/* The standard library's members, and the compiler's, tell a reader nothing. */
static bool is_reserved(const char *name)
{
	return name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
}

static bool fails_on_member(void *context, const struct member *member)
{
	struct showing *showing = context;

	if (!*member->name || member->unplaced || !strncmp(member->name, "_vptr", strlen("_vptr")))
		return false;
	return (is_reserved(member->name) && !showing->asked) ||
	       !show_part(showing, xasprintf("%s.%s", showing->name, member->name),
	                  operand_part(showing->whole, member->type, member->at));
}

static bool show_elements(struct showing *showing, struct type *array)
{
	struct type element = type_target(array);
	uint64_t step = type_size(&element), count = step ? type_size(array) / step : 0;

	for (uint64_t i = 0; i < count; i++)
		if (!show_part(showing, xasprintf("%s[%" PRIu64 "]", showing->name, i),
		               operand_part(showing->whole, element,
		                            (struct member_position){ .offset = i * step })))
			return false;
	return true;
}

/* Nothing says which member of a union is in use. */
static bool has_union(Dwarf_Die *class)
{
	Dwarf_Die type;

	for_each_child(child, class)
		if (entry_is_part(&child) && !*entry_name(&child) && entry_type(&child, &type) &&
		    dwarf_tag(&type) == DW_TAG_union_type)
			return true;
	return dwarf_tag(class) == DW_TAG_union_type;
}

static bool show_aggregate(struct showing *outer, const char *name, struct operand whole)
{
	struct showing inner = *outer;
	struct bytecode *code = inner.code;
	size_t before = code->fields.count;
	struct type *type = &whole.type;
	bool shown;

	inner.whole = &whole;
	inner.name = name ?: "";
	if (inner.depth == MAX_NESTING ||
	    (!inner.asked && (type_size(type) > SMALL_SIZE || has_union(&type->entry))))
		return false;
	if (inner.asked)
		scope_complete(inner.scope, type);
	shown = type_kind(type) == TYPE_ARRAY
	                ? show_elements(&inner, type)
	                : !class_each_declared(inner.asked ? inner.scope : NULL, &type->entry,
	                                       fails_on_member, &inner);
	outer->visits = inner.visits;
	if (whole.storage == IN_MEMORY)
		code_add(code, STEP_DROP, 0, 0);
	return shown && code->fields.count > before;
}

static bool load_view_member(struct bytecode *code, const struct operand *whole,
                             const struct member *member)
{
	struct operand part = operand_part(whole, member->type, member->at);

	return operand_load(code, &part);
}

/* Its length and its first elements. Those past the end get no address, and so are absent. */
static bool show_slice(struct showing *showing, const char *name, const struct operand *slice,
                       struct view *view)
{
	struct bytecode *code = showing->code;
	struct type element = type_target(&view->address.type);
	bool is_simple =
		type_shown(&element) != TRACE_TYPE_OPAQUE || type_is_text(showing->scope, &element);
	bool fits = show_part(showing, xasprintf("%s.length", name),
	                      operand_part(slice, view->length.type, view->length.at));

	for (unsigned i = 0;
	     fits && is_simple && i < SLICE_ELEMENTS && code->fields.count < showing->limit; i++) {
		size_t steps = code->steps.count;

		code_constant(code, i);
		if (!load_view_member(code, slice, &view->length))
			return false;
		code_add(code, STEP_RELATE, 0, RELATION_LESS);
		if (!load_view_member(code, slice, &view->address)) {
			code_cut(code, steps, code->fields.count);
			break;
		}
		code_add(code, STEP_MISSING, 0, 0);
		code_add(code, STEP_CHOOSE, 0, 0);
		fits = show_part(showing, xasprintf("%s.%u", name, i),
		                 (struct operand){ .type = element,
		                                   .storage = IN_MEMORY,
		                                   .at.offset = i * type_size(&element) });
		code_add(code, STEP_DROP, 0, 0);
	}
	return fits;
}

/* A reference that is not const is often for a result, and holds nothing yet. */
static bool stands_for_value(const struct showing *showing, struct type *reference)
{
	struct type target = type_target(reference);

	return !showing->depth &&
	       (entry_qualified(&reference->entry, DW_TAG_const_type) ||
	        (type_kind(&target) == TYPE_CLASS && type_is_text(showing->scope, &target)));
}

static bool show_reference(struct showing *showing, const char *name, struct operand operand)
{
	struct bytecode *code = showing->code;
	size_t steps, fields = code->fields.count;
	struct operand target;

	if (!operand_load(code, &operand))
		return false;
	steps = code->steps.count;
	target = operand;
	operand_follow(&target);
	if (stands_for_value(showing, &operand.type) && type_kind(&target.type) != TYPE_REFERENCE &&
	    show(showing, name, target))
		return true;
	code_cut(code, steps, fields);
	return show_word(showing, name, operand);
}

static bool show(struct showing *showing, const char *name, struct operand operand)
{
	enum type_kind kind;
	struct view view;
	bool letters;

	if (showing->asked)
		operand_unwrap(showing->scope, &operand);
	kind = type_kind(&operand.type);
	letters = kind == TYPE_ARRAY && operand.storage == IN_PLACE;
	if (operand.storage == IN_TEXT ||
	    (!letters && type_is_text(showing->scope, &operand.type))) {
		if (!operand_to_text(showing->scope, showing->code, &operand))
			return false;
		add_text(showing->code, name, operand.terminated ? TEXT_TERMINATED : TEXT_COUNTED);
		return true;
	}
	if (operand.storage == IN_PLACE && type_is_slice(&operand.type, &view))
		return show_slice(showing, name ?: "", &operand, &view);
	if (kind == TYPE_CLASS || kind == TYPE_ARRAY)
		return show_aggregate(showing, name, operand);
	return (kind == TYPE_REFERENCE ? show_reference : show_word)(showing, name, operand);
}

/* Has each field that came of a member say how much of its name is the whole's. */
static bool show_whole(struct showing *showing, const char *name, struct operand operand)
{
	struct bytecode *code = showing->code;
	size_t first = code->fields.count;

	if (!show(showing, name, operand) || !code_fits(code))
		return false;
	for (struct field *field = code->fields.items + first;
	     field < code->fields.items + code->fields.count; field++)
		if (strlen(field->name ?: "") > strlen(name ?: ""))
			field->whole = (uint32_t)strlen(name ?: "") + 1;
	return true;
}

static void add_value(struct scope *scope, struct bytecode *code, struct value *value, size_t limit)
{
	size_t steps = code->steps.count, fields = code->fields.count;
	struct showing showing = { scope, code, .limit = min(limit, fields + SMALL_FIELDS) };

	if (value->place.count &&
	    show_whole(&showing, value->name, operand_at(code, value->type, &value->place)))
		return;
	code_cut(code, steps, fields);
	if (type_shown(&value->type) == TRACE_TYPE_OPAQUE &&
	    (value->place.count || !type_is_text(scope, &value->type)))
		add_opaque(code, value->name);
}

static void push_value(struct bytecode *code, struct value *value)
{
	struct operand operand = operand_at(code, value->type, &value->place);

	operand_load(code, &operand);
}

static void add_buffer(struct bytecode *code, struct value *buffer)
{
	if (buffer->role == VALUE_SENT)
		push_value(code, buffer);
	else
		code_add(code, STEP_MISSING, 0, 0);
	push_value(code, buffer + 1);
	add_text(code, buffer->name, TEXT_COUNTED);
}

/* Tables need a key for each: some parameters have no name, and those of a pack all have one. */
static char *distinct_name(value_array *arguments, size_t index)
{
	const struct value *value = &arguments->items[index];
	size_t namesakes = 0;

	if (!value->name)
		return value->type.entry.addr ? xasprintf("arg%zu", index + 1) : NULL;
	for (size_t i = 0; i < index; i++)
		namesakes += !strcmp(arguments->items[i].name ?: "", value->name);
	return namesakes ? xasprintf("%s#%zu", value->name, namesakes) : xstrdup(value->name);
}

void fields_add_arguments(struct scope *scope, struct bytecode *code, value_array *arguments,
                          size_t spare)
{
	size_t limit = TRACE_MAX_FIELDS - spare;

	for (size_t i = 0; i < arguments->count && code->fields.count < limit; i++) {
		size_t later = min(arguments->count - i - 1, limit - code->fields.count - 1);
		struct value value = arguments->items[i];
		char *name = distinct_name(arguments, i);

		value.name = name;
		if (value.role)
			add_buffer(code, &arguments->items[i]);
		else
			add_value(scope, code, &value, limit - later);
		free(name);
	}
}

void fields_add_result(struct scope *scope, struct bytecode *code, struct value *result)
{
	if (result->place.count || type_kind(&result->type) == TYPE_CLASS)
		add_value(scope, code, result, TRACE_MAX_FIELDS);
}

/* It has as many bytes as the result says, but recv() may say more than there was room for. */
static void add_filled(struct bytecode *code, struct value *buffer, struct value *result)
{
	code->for_entry = true;
	push_value(code, buffer);
	push_value(code, buffer + 1);
	code->for_entry = false;
	push_value(code, result);
	code_add(code, STEP_COPY, 0, 1);
	code_add(code, STEP_COPY, 0, 1);
	code_add(code, STEP_RELATE, 1, RELATION_LESS);
	code_add(code, STEP_COPY, 0, 2);
	code_add(code, STEP_COPY, 0, 2);
	code_add(code, STEP_CHOOSE, 0, 0);
	code_add(code, STEP_DROP, 0, 1);
	code_add(code, STEP_DROP, 0, 1);
	add_text(code, buffer->name, TEXT_COUNTED);
}

/* Each argument of a prototype takes one field. */
void fields_add_filled(struct bytecode *code, const struct bytecode *entry,
                       struct signature *signature)
{
	for (size_t i = 0; i < min(signature->arguments.count, entry->fields.count); i++) {
		if (signature->arguments.items[i].role != VALUE_FILLED)
			continue;
		add_filled(code, &signature->arguments.items[i], &signature->result);
		array_last(&code->fields)->argument = (uint32_t)i + 1;
	}
}

bool fields_add_operand(struct scope *scope, struct bytecode *code, const char *name,
                        struct operand operand)
{
	struct showing showing = { scope, code, .limit = TRACE_MAX_FIELDS, .asked = true };

	return show_whole(&showing, name, operand);
}
