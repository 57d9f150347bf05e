#include "cli/symbols/values/type.h"

#include <dwarf.h>
#include <string.h>

#define POINTER_SIZE 8
/* Damaged types may refer to themselves. */
#define MAX_DEPTH 32
#define MAX_VISITS 65536 /* of types, members and methods, for one value */

bool entry_flag(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(entry, name, &attribute), &flag) && flag;
}

uint64_t entry_number(Dwarf_Die *entry, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) ? otherwise
	                                                                               : number;
}

bool entry_link(Dwarf_Die *entry, unsigned name, Dwarf_Die *to)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(entry, name, &attribute), to);
}

const char *entry_producer(Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	const char *producer = NULL;
	Dwarf_Die unit;

	if (dwarf_diecu(entry, &unit, NULL, NULL))
		producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
	return producer ?: "";
}

bool entry_is_by_gcc(Dwarf_Die *entry)
{
	return !strncmp(entry_producer(entry), "GNU ", strlen("GNU "));
}

/* The type of @entry, without typedefs and qualifiers. False for void. */
static bool bare_type(Dwarf_Die *entry, Dwarf_Die *type)
{
	Dwarf_Die whole;

	if (!entry_link(entry, DW_AT_type, type) || dwarf_peel_type(type, type))
		return false;
	if (entry_link(type, DW_AT_signature, &whole))
		*type = whole;
	return true;
}

static bool is_class(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_reference(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_reference_type ||
	       dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

static bool is_named(Dwarf_Die *entry, const char *name)
{
	return !strcmp(dwarf_diename(entry) ?: "", name);
}

static uint64_t size_of(Dwarf_Die *type)
{
	Dwarf_Word size;
	Dwarf_Die target;

	if (dwarf_tag(type) == DW_TAG_ptr_to_member_type)
		return bare_type(type, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type
		               ? 2 * POINTER_SIZE
		               : POINTER_SIZE;
	if (dwarf_tag(type) == DW_TAG_unspecified_type) /* nullptr_t */
		return POINTER_SIZE;
	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

struct walk {
	struct shape *shape;
	unsigned depth, visits;
};

static bool may_visit(struct walk *walk)
{
	walk->shape->unknown |= ++walk->visits > MAX_VISITS;
	return walk->visits <= MAX_VISITS;
}

/* Whether @method of @class is a constructor whose first parameter is a reference to @class. */
static bool copies(Dwarf_Die *method, Dwarf_Die *class)
{
	const char *name = dwarf_diename(method), *own = dwarf_diename(class);
	Dwarf_Die type, target;

	if (!name || !own || strlen(name) != strcspn(own, "<") ||
	    strncmp(name, own, strlen(name)) != 0)
		return false;
	for_each_child(child, method)
		if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
		    !entry_flag(&child, DW_AT_artificial))
			return bare_type(&child, &type) && is_reference(&type) &&
			       bare_type(&type, &target) && is_named(&target, own);
	return false;
}

/* Whether the methods of @class keep it out of registers. clang says so itself; gcc does not. */
static bool has_identity(struct walk *walk, Dwarf_Die *class)
{
	bool any_deleted = false, any_usable = false;

	for_each_child(child, class) {
		bool copier;

		if (!may_visit(walk))
			return false;
		if (entry_number(&child, DW_AT_virtuality, DW_VIRTUALITY_none))
			return true;
		if (dwarf_tag(&child) != DW_TAG_subprogram)
			continue;
		copier = copies(&child, class);
		if (entry_flag(&child, DW_AT_deleted))
			any_deleted |= copier;
		else if (entry_flag(&child, DW_AT_artificial) ||
		         entry_number(&child, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
			any_usable |= copier;
		else if (copier || *(dwarf_diename(&child) ?: "") == '~')
			return true;
	}
	return any_deleted && !any_usable;
}

static void add_type(struct walk *walk, Dwarf_Die *type, uint64_t offset);

static void add_piece(struct shape *shape, enum piece_kind kind, uint64_t offset, uint64_t size)
{
	if (!size || size & (size - 1)) {
		shape->unknown = true;
		return;
	}
	shape->align = max(shape->align, size);
	shape->misaligned |= offset % size != 0;
	if (shape->size > SHAPE_MAX_SIZE)
		return;
	if (shape->count == ARRAY_SIZE(shape->pieces) || offset >= shape->size ||
	    size > shape->size - offset)
		shape->unknown = true;
	else
		shape->pieces[shape->count++] =
			(struct piece){ kind, (uint32_t)offset, (uint32_t)size };
}

static void add_scalar(struct shape *shape, Dwarf_Die *type, uint64_t offset)
{
	uint64_t encoding = entry_number(type, DW_AT_encoding, 0), size = size_of(type);
	bool pair = encoding == DW_ATE_complex_float ||
	            (dwarf_tag(type) == DW_TAG_ptr_to_member_type && size > POINTER_SIZE);
	enum piece_kind kind = PIECE_INTEGER;

	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
	    encoding == DW_ATE_decimal_float)
		kind = size >> pair > sizeof(double) && !strstr(dwarf_diename(type) ?: "", "128")
		               ? PIECE_LONG_DOUBLE
		               : PIECE_FLOAT;
	add_piece(shape, kind, offset, size >> pair);
	if (pair)
		add_piece(shape, kind, offset + size / 2, size / 2);
}

static void add_member(struct walk *walk, Dwarf_Die *member, uint64_t offset)
{
	uint64_t bit = entry_number(member, DW_AT_data_bit_offset, 0);
	Dwarf_Die type;

	offset += entry_number(member, DW_AT_data_member_location, bit / 8);
	walk->shape->align = max(walk->shape->align, entry_number(member, DW_AT_alignment, 1));
	if (!bare_type(member, &type))
		walk->shape->unknown = true;
	else if (dwarf_hasattr(member, DW_AT_bit_size))
		add_piece(walk->shape, PIECE_INTEGER, offset, 1);
	else
		add_type(walk, &type, offset);
}

static void add_class(struct walk *walk, Dwarf_Die *class, uint64_t offset)
{
	uint64_t passing = entry_number(class, DW_AT_calling_convention, 0);
	bool before = walk->shape->by_reference;

	/* gcc leaves out only classes with a virtual table that lies elsewhere. */
	if (dwarf_hasattr(class, DW_AT_declaration)) {
		walk->shape->by_reference |= entry_is_by_gcc(class);
		walk->shape->unknown = true;
		return;
	}
	walk->shape->by_reference |=
		passing ? passing == DW_CC_pass_by_reference : has_identity(walk, class);
	for_each_child(child, class) {
		if (!may_visit(walk))
			break;
		if ((dwarf_tag(&child) == DW_TAG_member &&
		     !dwarf_hasattr(&child, DW_AT_declaration)) ||
		    dwarf_tag(&child) == DW_TAG_inheritance)
			add_member(walk, &child, offset);
	}
	if (passing == DW_CC_pass_by_value)
		walk->shape->by_reference = before;
}

static void add_array(struct walk *walk, Dwarf_Die *array, uint64_t offset)
{
	uint64_t size = size_of(array), step, at = 0;
	Dwarf_Die element;

	if (entry_flag(array, DW_AT_GNU_vector)) {
		add_piece(walk->shape, PIECE_VECTOR, offset, size);
		return;
	}
	step = bare_type(array, &element) ? size_of(&element) : 0;
	/* Of a large value, one element tells all that matters. */
	for (; step && at < size && (!at || walk->shape->size <= SHAPE_MAX_SIZE) &&
	       at < SHAPE_MAX_SIZE;
	     at += step)
		add_type(walk, &element, offset + at);
}

static void add_type(struct walk *walk, Dwarf_Die *type, uint64_t offset)
{
	if (walk->depth == MAX_DEPTH || !may_visit(walk)) {
		walk->shape->unknown = true;
		return;
	}
	walk->depth++;
	walk->shape->align = max(walk->shape->align, entry_number(type, DW_AT_alignment, 1));
	if (is_class(type))
		add_class(walk, type, offset);
	else if (dwarf_tag(type) == DW_TAG_array_type)
		add_array(walk, type, offset);
	else
		add_scalar(walk->shape, type, offset);
	walk->depth--;
}

static enum trace_type base_type(Dwarf_Die *type, uint64_t size)
{
	switch (entry_number(type, DW_AT_encoding, 0)) {
	case DW_ATE_boolean:
		return TRACE_TYPE_BOOL;
	case DW_ATE_float:
		return size >= sizeof(float) ? TRACE_TYPE_FLOAT : TRACE_TYPE_OPAQUE;
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return is_named(type, "char") ? TRACE_TYPE_CHAR : TRACE_TYPE_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		return is_named(type, "char") ? TRACE_TYPE_CHAR : TRACE_TYPE_UNSIGNED;
	default:
		return TRACE_TYPE_OPAQUE;
	}
}

static enum trace_type shown_as(Dwarf_Die *type, uint64_t size)
{
	Dwarf_Die target;

	if (!size || size > sizeof(uint64_t))
		return TRACE_TYPE_OPAQUE;
	switch (dwarf_tag(type)) {
	case DW_TAG_base_type:
		return base_type(type, size);
	case DW_TAG_enumeration_type:
		return TRACE_TYPE_ENUM;
	case DW_TAG_pointer_type:
		return bare_type(type, &target) && is_named(&target, "char") ? TRACE_TYPE_STRING
		                                                             : TRACE_TYPE_POINTER;
	default:
		return is_reference(type) ? TRACE_TYPE_POINTER : TRACE_TYPE_OPAQUE;
	}
}

bool type_describe(Dwarf_Die *entry, struct value *value, struct shape *shape)
{
	Dwarf_Die type;

	if (!bare_type(entry, &type))
		return false;
	*shape = (struct shape){ .size = size_of(&type), .align = 1, .aggregate = is_class(&type) };
	add_type(&(struct walk){ .shape = shape }, &type, 0);
	shape->unknown |= (shape->align & (shape->align - 1)) != 0;
	if (shape->misaligned)
		shape->align = 1;
	value->type = shown_as(&type, shape->size);
	value->size = value->type == TRACE_TYPE_OPAQUE ? 0 : (uint32_t)shape->size;
	value->enumeration = type;
	return true;
}
