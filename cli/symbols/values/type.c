#include "cli/symbols/values/type.h"

#include <string.h>

#include "cli/symbols/values/scope.h"
#include "heap/memory.h"

static const struct {
	const char *word;
	enum trace_type shown;
	unsigned size;
} words[] = {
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

bool type_by_word(const char *word, struct type *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcmp(word, words[i].word) != 0)
			continue;
		*type = type_builtin(words[i].shown, words[i].size);
		return true;
	}
	return false;
}

struct type type_of(Dwarf_Die *entry)
{
	struct type type = { 0 };

	return entry_type(entry, &type.entry) ? type : (struct type){ 0 };
}

struct type type_builtin(enum trace_type shown, unsigned size)
{
	if (shown == TRACE_TYPE_STRING)
		return (struct type){ .builtin = TRACE_TYPE_CHAR, .size = 1, .pointers = 1 };
	if (shown == TRACE_TYPE_POINTER)
		return (struct type){ .pointers = 1 };
	return (struct type){ .builtin = shown, .size = (uint8_t)size };
}

struct type type_pointer_to(struct type type)
{
	type.pointers++;
	return type;
}

/* Finds the array's dimension with this @number, from 0. */
static bool find_dimension(Dwarf_Die *array, unsigned number, Dwarf_Die *found)
{
	for_each_child(child, array) {
		*found = child;
		if (dwarf_tag(&child) == DW_TAG_subrange_type && !number--)
			return true;
	}
	return false;
}

struct type type_target(struct type *type)
{
	struct type target = *type;
	Dwarf_Die next;

	if (type->pointers)
		target.pointers--;
	else if (type->dimension < UINT8_MAX && type_kind(type) == TYPE_ARRAY &&
	         find_dimension(&type->entry, type->dimension + 1U, &next))
		target.dimension++;
	else
		target = type_of(&type->entry);
	return target;
}

static enum trace_type base_type(Dwarf_Die *type, uint64_t size)
{
	/* Rust's has four bytes, and is shown as a number, like char32_t. */
	bool is_char = size == 1 && !strcmp(entry_name(type), "char");

	switch (entry_number(type, DW_AT_encoding, 0)) {
	case DW_ATE_boolean:
		return TRACE_TYPE_BOOL;
	case DW_ATE_float:
		return size >= sizeof(float) ? TRACE_TYPE_FLOAT : TRACE_TYPE_OPAQUE;
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return is_char ? TRACE_TYPE_CHAR : TRACE_TYPE_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		return is_char ? TRACE_TYPE_CHAR : TRACE_TYPE_UNSIGNED;
	default:
		return TRACE_TYPE_OPAQUE;
	}
}

static enum trace_type scalar_type(Dwarf_Die *type)
{
	uint64_t size = entry_size(type);

	/* The bits above a _BitInt's own are undefined, and DWARF need not say how many it has. */
	if (!size || size > sizeof(uint64_t) || size & (size - 1) ||
	    strstr(entry_name(type), "_BitInt"))
		return TRACE_TYPE_OPAQUE;
	return dwarf_tag(type) == DW_TAG_enumeration_type ? TRACE_TYPE_ENUM : base_type(type, size);
}

enum type_kind type_kind(struct type *type)
{
	if (type->pointers)
		return TYPE_POINTER;
	if (!type->entry.addr)
		return type->size ? TYPE_SCALAR : TYPE_VOID;
	switch (dwarf_tag(&type->entry)) {
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		return scalar_type(&type->entry) == TRACE_TYPE_OPAQUE ? TYPE_OTHER : TYPE_SCALAR;
	case DW_TAG_pointer_type:
		return TYPE_POINTER;
	case DW_TAG_array_type:
		return TYPE_ARRAY;
	default:
		return entry_is_reference(&type->entry) ? TYPE_REFERENCE
		       : entry_is_class(&type->entry)   ? TYPE_CLASS
		                                        : TYPE_OTHER;
	}
}

static uint64_t elements_in(Dwarf_Die *dimension)
{
	return entry_number(dimension, DW_AT_count,
	                    entry_number(dimension, DW_AT_upper_bound, UINT64_MAX) + 1);
}

uint64_t type_size(struct type *type)
{
	enum type_kind kind = type_kind(type);
	Dwarf_Die inner;
	uint64_t size;

	if (kind == TYPE_POINTER || kind == TYPE_REFERENCE)
		return POINTER_SIZE;
	if (!type->entry.addr)
		return type->size;
	if (!type->dimension)
		return entry_size(&type->entry);
	size = entry_type(&type->entry, &inner) ? entry_size(&inner) : 0;
	for (unsigned i = type->dimension; i < UINT8_MAX && find_dimension(&type->entry, i, &inner);
	     i++)
		size *= elements_in(&inner);
	return size;
}

static enum trace_type shown_scalar(struct type *type)
{
	return type->entry.addr ? scalar_type(&type->entry) : type->builtin;
}

enum trace_type type_shown(struct type *type)
{
	struct type target;

	switch (type_kind(type)) {
	case TYPE_SCALAR:
		return shown_scalar(type);
	case TYPE_POINTER:
		target = type_target(type);
		return type_kind(&target) == TYPE_SCALAR && shown_scalar(&target) == TRACE_TYPE_CHAR
		               ? TRACE_TYPE_STRING
		               : TRACE_TYPE_POINTER;
	case TYPE_REFERENCE:
		return TRACE_TYPE_POINTER;
	default:
		return TRACE_TYPE_OPAQUE;
	}
}

bool type_is_signed(struct type *type)
{
	Dwarf_Die base = type->entry;
	uint64_t encoding;

	if (type_kind(type) != TYPE_SCALAR)
		return false;
	if (!base.addr)
		return type->builtin == TRACE_TYPE_SIGNED || type->builtin == TRACE_TYPE_CHAR;
	if (dwarf_tag(&base) == DW_TAG_enumeration_type && !entry_type(&type->entry, &base))
		return true;
	encoding = entry_number(&base, DW_AT_encoding, 0);
	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static const char *builtin_name(const struct type *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (words[i].shown == type->builtin && words[i].size == type->size)
			return words[i].word;
	return "void";
}

char *type_text(struct type *type)
{
	static const char stars[] = " ********";
	struct type base = *type;
	const char *name;
	int count = 0;

	for (; count < 8 && type_kind(&base) == TYPE_POINTER; count++)
		base = type_target(&base);
	name = base.entry.addr ? entry_name(&base.entry) : builtin_name(&base);
	if (!*name)
		name = type_kind(&base) == TYPE_ARRAY ? "an array" : "a type without a name";
	return xasprintf("%s%.*s", name, count ? count + 1 : 0, stars);
}

struct member_walk {
	bool (*visit)(void *context, const struct member *member);
	void *context;
	struct scope *scope; /* if all that is declared is wanted */
	unsigned visits;
};

static bool walk_members(struct member_walk *walk, struct member whole, unsigned depth);

static bool walk_member(struct member_walk *walk, const struct member *whole, Dwarf_Die *entry,
                        unsigned depth)
{
	struct member member = { .type = type_of(entry),
		                 .name = entry_name(entry),
		                 .entry = *entry };
	bool is_base = dwarf_tag(entry) == DW_TAG_inheritance;

	member.unplaced =
		whole->unplaced || !entry_is_part(entry) || !entry_position(entry, &member.at);
	member.at.offset += whole->at.offset;
	if (member.unplaced && !walk->scope)
		return false;
	if (*member.name)
		return walk->visit(walk->context, &member);
	if (is_base && walk->scope) {
		scope_complete(walk->scope, &member.type);
		if (walk->visit(walk->context, &member))
			return true;
	}
	return type_kind(&member.type) == TYPE_CLASS && walk_members(walk, member, depth + 1);
}

static bool walk_members(struct member_walk *walk, struct member whole, unsigned depth)
{
	for (int bases = 0; bases < 2 && depth < ENTRY_MAX_DEPTH; bases++) {
		for_each_child(child, &whole.type.entry) {
			int tag = dwarf_tag(&child);

			if (++walk->visits > ENTRY_MAX_VISITS)
				return false;
			if ((bases ? tag == DW_TAG_inheritance
			           : tag == DW_TAG_member || tag == DW_TAG_variable) &&
			    walk_member(walk, &whole, &child, depth))
				return true;
		}
	}
	return false;
}

bool class_each_declared(struct scope *scope, Dwarf_Die *class,
                         bool (*visit)(void *context, const struct member *member), void *context)
{
	return walk_members(&(struct member_walk){ visit, context, scope, 0 },
	                    (struct member){ .type.entry = *class }, 0);
}

bool class_each_member(Dwarf_Die *class, bool (*visit)(void *context, const struct member *member),
                       void *context)
{
	return class_each_declared(NULL, class, visit, context);
}
