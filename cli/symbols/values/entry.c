#include "cli/symbols/values/entry.h"

#include <stdlib.h>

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

const char *entry_name(Dwarf_Die *entry)
{
	return dwarf_diename(entry) ?: "";
}

Dwarf_Die entry_declared_in(Dwarf_Die entry)
{
	Dwarf_Die *around = NULL, parent = { 0 };

	if (!entry_link(&entry, DW_AT_specification, &entry))
		entry_link(&entry, DW_AT_abstract_origin, &entry);
	if (dwarf_getscopes_die(&entry, &around) > 1)
		parent = around[1];
	free(around);
	return parent;
}

bool entry_type(Dwarf_Die *entry, Dwarf_Die *type)
{
	Dwarf_Die whole;

	if (!entry_link(entry, DW_AT_type, type) || dwarf_peel_type(type, type))
		return false;
	if (entry_link(type, DW_AT_signature, &whole))
		*type = whole;
	return true;
}

bool entry_qualified(Dwarf_Die *entry, int tag)
{
	Dwarf_Die at = *entry, bare;

	if (!entry_link(entry, DW_AT_type, &bare) || dwarf_peel_type(&bare, &bare))
		return false;
	while (entry_link(&at, DW_AT_type, &at) && at.addr != bare.addr)
		if (dwarf_tag(&at) == tag)
			return true;
	return false;
}

uint64_t entry_size(Dwarf_Die *type)
{
	Dwarf_Word size;
	Dwarf_Die target;

	if (dwarf_tag(type) == DW_TAG_ptr_to_member_type)
		return entry_type(type, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type
		               ? 2 * POINTER_SIZE
		               : POINTER_SIZE;
	if (dwarf_tag(type) == DW_TAG_unspecified_type) /* nullptr_t */
		return POINTER_SIZE;
	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

bool entry_is_class(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool entry_is_reference(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_reference_type ||
	       dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

bool entry_is_part(Dwarf_Die *entry)
{
	return dwarf_tag(entry) == DW_TAG_inheritance ||
	       (dwarf_tag(entry) == DW_TAG_member && !dwarf_hasattr(entry, DW_AT_declaration));
}

/* DWARF 2 has an expression where later versions have a number. */
static bool read_offset(Dwarf_Die *part, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	*offset = 0;
	if (!dwarf_attr(part, DW_AT_data_member_location, &attribute) ||
	    !dwarf_formudata(&attribute, offset))
		return true;
	if (dwarf_getlocation(&attribute, &operations, &count) || count != 1 ||
	    operations->atom != DW_OP_plus_uconst)
		return false;
	*offset = operations->number;
	return true;
}

bool entry_position(Dwarf_Die *part, struct member_position *position)
{
	uint64_t bit = entry_number(part, DW_AT_data_bit_offset, 0);
	uint64_t bits = entry_number(part, DW_AT_bit_size, 0), offset;
	Dwarf_Die type;

	if (!read_offset(part, &offset) || bits > 128)
		return false;
	/* The older form counts down from the top of a unit of storage, and may be negative. */
	if (dwarf_hasattr(part, DW_AT_bit_offset) && entry_type(part, &type))
		bit = 8 * entry_number(part, DW_AT_byte_size, entry_size(&type)) -
		      entry_number(part, DW_AT_bit_offset, 0) - bits;
	bit += 8 * offset;
	*position = (struct member_position){ bit / 8, bit % 8, (uint32_t)bits };
	return true;
}
