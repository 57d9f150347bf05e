#include "cli/symbols/values/scope.h"

#include <string.h>

#include "cli/symbols/dwarf.h"

/* The first letter of a search's key. */
enum sought {
	SOUGHT_VARIABLE = 'v', /* or an enumerator */
	SOUGHT_TYPE = 't',
	SOUGHT_TAG = 's',
};

struct variable_search {
	struct binary *binary;
	enum sought sought;
	struct search_result result;
	uint64_t identity; /* of what was found: an address, a number or a size */
	bool external;
	unsigned imports;
};

static bool is_sought(const struct variable_search *search, Dwarf_Die *entry)
{
	int tag = dwarf_tag(entry);

	if (search->sought == SOUGHT_VARIABLE)
		return tag == DW_TAG_variable || tag == DW_TAG_enumerator ||
		       (tag == DW_TAG_member && !entry_is_part(entry));
	if (entry_is_class(entry) || tag == DW_TAG_enumeration_type)
		return !dwarf_hasattr(entry, DW_AT_declaration);
	return search->sought == SOUGHT_TYPE && (tag == DW_TAG_typedef || tag == DW_TAG_base_type);
}

static struct type type_named_by(Dwarf_Die *entry)
{
	return dwarf_tag(entry) == DW_TAG_typedef ? type_of(entry)
	                                          : (struct type){ .entry = *entry };
}

/* A variable that the whole program shares goes before those that a source file keeps to itself. */
static void consider(struct variable_search *search, Dwarf_Die *entry)
{
	struct search_result *result = &search->result;
	bool external = entry_flag(entry, DW_AT_external);
	struct type type = type_named_by(entry);
	enum lookup outcome = LOOKUP_FOUND;
	struct value_place place = { 0 };
	uint64_t identity;

	if (search->sought == SOUGHT_VARIABLE)
		outcome = global_from_entry(search->binary, entry, &place);
	identity = place.count ? (uint64_t)place.parts->where : type_size(&type);
	if (outcome != LOOKUP_FOUND) {
		if (result->outcome == LOOKUP_NONE)
			*result =
				(struct search_result){ .outcome = outcome, .elsewhere = external };
	} else if (!result->entry.addr || external > search->external ||
	           (!search->identity && !place.count)) {
		*result = (struct search_result){ .outcome = LOOKUP_FOUND, .entry = *entry };
		search->identity = identity;
		search->external = external;
	} else if (external == search->external && identity != search->identity &&
	           (identity || place.count)) {
		result->outcome = LOOKUP_AMBIGUOUS;
	}
}

static bool is_transparent(Dwarf_Die *entry)
{
	return dwarf_tag(entry) == DW_TAG_enumeration_type
	               ? !entry_flag(entry, DW_AT_enum_class)
	               : dwarf_tag(entry) == DW_TAG_namespace &&
	                         (!*entry_name(entry) || entry_flag(entry, DW_AT_export_symbols));
}

/* A path may begin with a function's scopes, as the demangler spells them. */
static const char *name_in_path(Dwarf_Die *entry)
{
	const char *name = entry_name(entry);

	return !*name && dwarf_tag(entry) == DW_TAG_namespace ? "(anonymous namespace)" : name;
}

/* What follows "NAME::" in @path, or "" if the path is the name; else NULL. */
static const char *after_name(const char *path, const char *name)
{
	size_t length = strlen(name);

	if (!length || strncmp(path, name, length) != 0)
		return NULL;
	if (!strncmp(path + length, "::", 2) && path[length + 2])
		return path + length + 2;
	return path[length] ? NULL : "";
}

static void search_in(struct variable_search *search, Dwarf_Die *parent, const char *path,
                      unsigned depth)
{
	Dwarf_Die imported;

	if (depth == ENTRY_MAX_DEPTH / 4)
		return;
	for_each_child(child, parent) {
		const char *rest = after_name(path, name_in_path(&child));

		if (rest && *rest && dwarf_tag(&child) != DW_TAG_subprogram)
			search_in(search, &child, rest, depth + 1);
		else if (rest && !*rest && is_sought(search, &child) &&
		         !dwarf_hasattr(&child, DW_AT_specification))
			consider(search, &child);
		else if (is_transparent(&child))
			search_in(search, &child, path, depth + 1);
		else if (dwarf_tag(&child) == DW_TAG_imported_unit &&
		         search->imports++ < ENTRY_MAX_VISITS &&
		         entry_link(&child, DW_AT_import, &imported))
			search_in(search, &imported, path, depth + 1);
	}
}

static struct variable_search begin_search(const struct scope *scope, enum sought sought)
{
	return (struct variable_search){ scope->binary, sought, .result.outcome = LOOKUP_NONE };
}

static struct search_result search_everywhere(struct scope *scope, enum sought sought,
                                              const char *path)
{
	struct variable_search search = begin_search(scope, sought);
	Dwarf *dwarf = binary_dwarf(scope->binary);
	Dwarf_CU *unit = NULL;
	Dwarf_Die top, split;
	uint8_t type;

	array_for_each(result, &scope->results)
		if (result->name[0] == (char)sought && !strcmp(result->name + 1, path))
			return *result;
	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &top, &split))
		search_in(&search, type == DW_UT_skeleton && split.addr ? &split : &top, path, 0);
	search.result.name = xasprintf("%c%s", sought, path);
	return *array_push(&scope->results, search.result);
}

/* Tries "a::b::NAME", "a::NAME" and "NAME" for a function "a::b::f". A NULL @unit is all units. */
static struct search_result search_outwards(struct scope *scope, Dwarf_Die *unit,
                                            const char *function, enum sought sought,
                                            const char *name)
{
	struct variable_search search = begin_search(scope, sought);
	bool rooted = !strncmp(name, "::", 2);

	for (size_t length = rooted ? 1 : strlen(function) + 1;
	     length-- && search.result.outcome == LOOKUP_NONE;) {
		char *path;

		if (length && (length < 2 || strncmp(function + length - 2, "::", 2) != 0))
			continue;
		path = xasprintf("%.*s%s", (int)length, function, name + (rooted ? 2 : 0));
		if (unit)
			search_in(&search, unit, path, 0);
		else
			search.result = search_everywhere(scope, sought, path);
		free(path);
	}
	return search.result;
}

static struct search_result search_from(struct scope *scope, struct viewpoint *from,
                                        enum sought sought, const char *name)
{
	struct search_result result = { .outcome = LOOKUP_NONE };
	Dwarf_Die unit;

	if (from->entry.addr && dwarf_diecu(&from->entry, &unit, NULL, NULL))
		result = search_outwards(scope, &unit, from->name, sought, name);
	if (result.outcome != LOOKUP_NONE && !result.elsewhere)
		return result;
	return search_outwards(scope, NULL, from->name, sought, name);
}

/* The function's own variables hide all others. Only the static ones have a value at entry. */
static enum lookup search_function(struct scope *scope, Dwarf_Die function, const char *name,
                                   struct value *value)
{
	enum lookup outcome = LOOKUP_NONE;

	for (int i = 0; function.addr && i < 2; i++) {
		for_each_child(child, &function) {
			if (dwarf_tag(&child) != DW_TAG_variable ||
			    strcmp(entry_name(&child), name) != 0)
				continue;
			value->type = type_of(&child);
			outcome = global_from_entry(scope->binary, &child, &value->place);
			if (outcome == LOOKUP_FOUND && value->place.loads)
				return outcome;
			outcome = outcome == LOOKUP_THREAD_LOCAL ? outcome : LOOKUP_LOCAL;
		}
		if (!entry_link(&function, DW_AT_abstract_origin, &function))
			break;
	}
	return outcome;
}

enum lookup scope_variable(struct scope *scope, struct viewpoint *from, const char *name,
                           struct value *value)
{
	enum lookup outcome = search_function(scope, from->entry, name, value);
	struct search_result result;
	uint64_t size = 0;

	if (outcome != LOOKUP_NONE)
		return outcome;
	result = search_from(scope, from, SOUGHT_VARIABLE, name);
	if (result.outcome == LOOKUP_FOUND) {
		value->type = dwarf_tag(&result.entry) == DW_TAG_enumerator
		                      ? type_builtin(TRACE_TYPE_SIGNED, sizeof(int64_t))
		                      : type_of(&result.entry);
		return global_from_entry(scope->binary, &result.entry, &value->place);
	}
	if (result.outcome != LOOKUP_NONE)
		return result.outcome;
	outcome = global_from_symbol(scope->binary, name, &value->place, &size);
	value->type = type_builtin(TRACE_TYPE_SIGNED, size == 1 || size == 2 || size == 4
	                                                      ? (unsigned)size
	                                                      : sizeof(int64_t));
	return outcome;
}

enum lookup scope_type(struct scope *scope, struct viewpoint *from, const char *name, bool tagged,
                       struct type *type)
{
	struct search_result result =
		search_from(scope, from, tagged ? SOUGHT_TAG : SOUGHT_TYPE, name);

	if (result.outcome == LOOKUP_FOUND)
		*type = type_named_by(&result.entry);
	return result.outcome;
}

void scope_complete(struct scope *scope, struct type *type)
{
	struct search_result result;

	if (type_kind(type) != TYPE_CLASS || !dwarf_hasattr(&type->entry, DW_AT_declaration))
		return;
	result = search_everywhere(scope, SOUGHT_TAG, scope_full_name(scope, &type->entry));
	if (result.outcome == LOOKUP_FOUND)
		type->entry = result.entry;
}

static char *make_full_name(Dwarf_Die *entry)
{
	Dwarf_Die declaration = *entry, *around = NULL;
	char *name = xstrdup(entry_name(entry));
	int count;

	entry_link(entry, DW_AT_specification, &declaration);
	count = dwarf_getscopes_die(&declaration, &around);
	/* The first is the entry itself, and the last its unit. */
	for (int i = 1; i < count - 1; i++) {
		char *inner = name;

		if (!*entry_name(&around[i]))
			continue;
		name = xasprintf("%s::%s", entry_name(&around[i]), inner);
		free(inner);
	}
	free(around);
	return name;
}

const char *scope_full_name(struct scope *scope, Dwarf_Die *entry)
{
	size_t number = trace_map_get(&scope->name_numbers, (uintptr_t)entry->addr);

	if (number)
		return scope->names.items[number - 1];
	trace_map_put(&scope->name_numbers, (uintptr_t)entry->addr, scope->names.count + 1);
	return *array_push(&scope->names, make_full_name(entry));
}

void scope_free(struct scope *scope)
{
	array_for_each(result, &scope->results)
		free(result->name);
	array_for_each(name, &scope->names)
		free(*name);
	array_free(&scope->results);
	array_free(&scope->names);
	trace_map_free(&scope->name_numbers);
}
