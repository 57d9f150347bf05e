#include "cli/symbols/values/location.h"

#include <string.h>

#include "common/macros.h"

#define MAX_RANGES 1024 /* that are looked at, since damaged lists could be endless */
#define FRAME_RECORD 16 /* a saved frame pointer and a return address */

struct operations {
	Dwarf_Op *items;
	size_t count;
};

/* That is the first of a list. gcc gives it an empty range if it changes before any instruction. */
static struct operations first_location(const struct callee *callee, Dwarf_Die *parameter,
                                        bool *is_list)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	struct operations found;

	if (!dwarf_attr(parameter, DW_AT_location, &attribute) ||
	    dwarf_getlocations(&attribute, 0, &base, &start, &end, &found.items, &found.count) <= 0)
		return (struct operations){ 0 };
	*is_list = start || end != (Dwarf_Addr)-1;
	/* clang begins after the site. */
	if (start > (callee->producer.gcc ? callee->address : callee->body) ||
	    end < callee->address)
		return (struct operations){ 0 };
	return found;
}

/* The register that @operation names, counting from @first; else UINT64_MAX. */
static uint64_t register_of(const Dwarf_Op *operation, unsigned first, unsigned extended)
{
	if (operation->atom == extended)
		return operation->number;
	return operation->atom - first < 32 ? operation->atom - first : UINT64_MAX;
}

static bool take_register(const struct convention *convention, uint64_t number,
                          struct value_part *part)
{
	bool vector = number >= convention->first_vector;

	part->source = vector ? STEP_VECTOR : STEP_GENERAL;
	part->where = (int64_t)(vector ? number - convention->first_vector : number);
	return convention->turn(number);
}

unsigned part_register(const struct value_part *part, const struct convention *convention)
{
	return (unsigned)part->where + (part->source == STEP_VECTOR ? convention->first_vector : 0);
}

static unsigned __int128 named_registers(const struct convention *convention, struct operations all)
{
	unsigned __int128 named = 0;

	for (const Dwarf_Op *operation = all.items; operation < all.items + all.count;
	     operation++) {
		uint64_t number = min(register_of(operation, DW_OP_reg0, DW_OP_regx),
		                      register_of(operation, DW_OP_breg0, DW_OP_bregx));

		if (number < 8 * sizeof(named) && convention->turn(number))
			named |= (unsigned __int128)1 << number;
	}
	return named;
}

/* Keeps the pieces that are a register and no more. */
static struct value_place in_registers(const struct convention *convention, struct operations all)
{
	struct value_part part = { .size = sizeof(uint64_t) };
	struct value_place place = { 0 };

	if (all.count == 1 &&
	    take_register(convention, register_of(all.items, DW_OP_reg0, DW_OP_regx), &part))
		return place_in(part.source, part.where, 0);
	for (size_t i = 0, first = 0; i < all.count && place.count < PLACE_MAX_PARTS; i++) {
		if (all.items[i].atom == DW_OP_bit_piece)
			break;
		if (all.items[i].atom != DW_OP_piece)
			continue;
		if (all.items[i].number > SHAPE_MAX_SIZE)
			break;
		part.size = (uint32_t)all.items[i].number;
		if (i == first + 1 &&
		    take_register(convention,
		                  register_of(&all.items[first], DW_OP_reg0, DW_OP_regx), &part))
			place.parts[place.count++] = part;
		part.offset += part.size;
		first = i + 1;
	}
	return place;
}

static void read_frame(struct callee *callee, int64_t offset, struct location *location)
{
	const struct convention *convention = callee->convention;
	Dwarf_Attribute attribute;
	struct operations base;
	unsigned atom = 0;

	if (offset != (int32_t)offset || !dwarf_attr(&callee->entry, DW_AT_frame_base, &attribute))
		return;
	/* In DWARF 2, gcc spells out the call frame's address in a list. */
	if (dwarf_getlocation(&attribute, &base.items, &base.count))
		atom = callee->producer.gcc ? DW_OP_call_frame_cfa : 0;
	else if (base.count == 1)
		atom = base.items->atom;
	if (convention->frame_pointer && atom == DW_OP_reg0 + convention->frame_pointer)
		offset -= FRAME_RECORD;
	else if (atom != DW_OP_call_frame_cfa)
		return;
	location->in_frame = offset < 0;
	location->slot = offset < 0 ? -1 : offset + convention->first_slot;
}

static struct value_place constant_of(const Dwarf_Op *operation)
{
	if (operation->atom == DW_OP_addr)
		return place_in(STEP_SITE, (int64_t)operation->number, 0);
	if (operation->atom >= DW_OP_lit0 && operation->atom <= DW_OP_lit31)
		return place_in(STEP_CONSTANT, operation->atom - DW_OP_lit0, 0);
	if (operation->atom >= DW_OP_const1u && operation->atom <= DW_OP_consts)
		return place_in(STEP_CONSTANT, (int64_t)operation->number, 0);
	return (struct value_place){ 0 };
}

static struct value_place constant_attribute(Dwarf_Attribute *attribute)
{
	Dwarf_Word number = 0;
	Dwarf_Block block;

	/* A fixed-size form is unsigned here, since a negative number is a DW_FORM_sdata. */
	if (dwarf_formudata(attribute, &number)) {
		if (dwarf_formblock(attribute, &block) || block.length > sizeof(number))
			return (struct value_place){ 0 };
		memcpy(&number, block.data, block.length);
	}
	return place_in(STEP_CONSTANT, (int64_t)number, 0);
}

/* Whether it is the lowest bit of a register, which is how optimised Rust has a bool. */
static bool is_lowest_bit(struct operations all)
{
	uint64_t mask = UINT64_MAX;

	if (all.count % 2 || all.items->number ||
	    all.items[all.count - 1].atom != DW_OP_stack_value)
		return false;
	for (size_t i = 1; i + 1 < all.count; i += 2) {
		struct value_place constant = constant_of(&all.items[i]);

		if (!constant.count || all.items[i + 1].atom != DW_OP_and)
			return false;
		mask &= (uint64_t)constant.parts->where;
	}
	return mask == 1;
}

static void read_operations(struct callee *callee, struct operations all, struct location *location)
{
	const Dwarf_Op *first = all.items, *last = first + all.count - 1;
	struct value_part part;

	location->named = named_registers(callee->convention, all);
	if (first->atom == DW_OP_fbreg &&
	    (all.count == 1 || (all.count == 2 && last->atom == DW_OP_deref))) {
		location->passing = all.count == 1 ? PASS_BY_VALUE : PASS_BY_REFERENCE;
		location->in_memory = true;
		location->home = first->number;
		read_frame(callee, (int64_t)first->number, location);
	} else if (all.count == 1 && first->atom != DW_OP_bregx && !first->number &&
	           take_register(callee->convention, register_of(first, DW_OP_breg0, 0), &part)) {
		location->passing = PASS_BY_REFERENCE;
		location->registers = place_in(part.source, part.where, 1);
	} else if (callee->producer.language == LANGUAGE_RUST && is_lowest_bit(all) &&
	           take_register(callee->convention, register_of(first, DW_OP_breg0, 0), &part)) {
		location->passing = PASS_BY_VALUE;
		location->registers = place_in(part.source, part.where, 0);
	} else if (last->atom == DW_OP_stack_value) {
		location->computed = first->atom != DW_OP_GNU_parameter_ref;
		if (all.count == 2)
			location->constant = constant_of(first);
	} else {
		location->registers = in_registers(callee->convention, all);
		if (location->registers.count)
			location->passing = PASS_BY_VALUE;
		for (const Dwarf_Op *at = first; at < last && !location->registers.count; at++)
			location->computed |= at->atom == DW_OP_stack_value;
	}
}

struct location location_at_entry(struct callee *callee, Dwarf_Die *parameter)
{
	struct location location = { .passing = PASS_EITHER_WAY, .slot = -1 };
	struct operations all = first_location(callee, parameter, &location.is_list);
	Dwarf_Attribute attribute;

	location.exists = all.count;
	if (all.count)
		read_operations(callee, all, &location);
	else if (dwarf_attr(parameter, DW_AT_const_value, &attribute))
		location.constant = constant_attribute(&attribute);
	return location;
}

static uint64_t live_bytes(struct operations all)
{
	uint64_t live = 0, offset = 0;
	size_t first = 0;

	for (size_t i = 0; i < all.count && offset < SHAPE_MAX_SIZE; i++) {
		uint64_t size = all.items[i].number;

		if (all.items[i].atom == DW_OP_bit_piece)
			return live;
		if (all.items[i].atom != DW_OP_piece)
			continue;
		if (size >= SHAPE_MAX_SIZE)
			return live;
		if (i > first && !constant_of(&all.items[first]).count)
			live |= ((UINT64_C(1) << size) - 1) << offset;
		offset += size;
		first = i + 1;
	}
	return first || !all.count || constant_of(all.items).count ? live : UINT64_MAX;
}

uint64_t location_live_bytes(Dwarf_Die *parameter)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	struct operations all;
	uint64_t live = 0;
	ptrdiff_t at = 0;

	if (!dwarf_attr(parameter, DW_AT_location, &attribute))
		return 0;
	for (int i = 0;
	     i < MAX_RANGES && (at = dwarf_getlocations(&attribute, at, &base, &start, &end,
	                                                &all.items, &all.count)) > 0;
	     i++)
		live |= live_bytes(all);
	return live;
}

struct value_place location_stored(struct callee *callee, const struct location *location,
                                   struct type *type)
{
	struct home home = { .offset = (int64_t)location->home,
		             .size = type_size(type),
		             .is_bool = type_shown(type) == TRACE_TYPE_BOOL };
	Dwarf_Attribute attribute;
	struct operations base;

	if (!callee->convention->stored || !location->in_memory || location->is_list ||
	    location->passing != PASS_BY_VALUE || home.offset != (int32_t)home.offset ||
	    !dwarf_attr(&callee->entry, DW_AT_frame_base, &attribute) ||
	    dwarf_getlocation(&attribute, &base.items, &base.count) || base.count != 1)
		return (struct value_place){ 0 };
	home.base = (unsigned)register_of(base.items, DW_OP_reg0, DW_OP_regx);
	return callee->convention->stored(callee->code, callee->code_size, &home);
}

static bool has_part(const struct value_place *place, const struct value_part *part)
{
	for (const struct value_part *own = place->parts; own < place->parts + place->count; own++)
		if (own->source == part->source && own->where == part->where &&
		    own->offset == part->offset)
			return true;
	return false;
}

bool location_allows(const struct location *location, const struct value_place *place)
{
	const struct value_place *registers = &location->registers;
	bool on_stack = place->count && place->parts->source == STEP_STACK;

	if (location->slot >= 0 && place->count)
		return on_stack && place->parts->where == location->slot &&
		       place->loads == 1U + (location->passing == PASS_BY_REFERENCE);
	for (size_t i = 0; i < registers->count; i++)
		if (registers->loads != place->loads || !has_part(place, &registers->parts[i]))
			return false;
	return location->passing != PASS_BY_REFERENCE || place->loads > on_stack;
}
