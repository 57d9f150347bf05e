#include "cli/symbols/values/shape.h"

#include <string.h>

#include "common/macros.h"

#define WIDE 16 /* bytes of a long double, an __int128 or an ordinary vector */

struct type_walk {
	struct shape *shape;
	const struct producer *producer;
	unsigned depth, visits;
};

static void add_type(struct type_walk *walk, Dwarf_Die *type, uint64_t offset);

/* Compilers disagree on a piece that is misaligned only because the member around it is. */
static void check_alignment(struct type_walk *walk, uint64_t offset, uint64_t size)
{
	struct shape *shape = walk->shape;

	shape->max_align = max(shape->max_align, size);
	if (offset % size == 0)
		return;
	shape->misaligned = true;
	shape->doubtful |= walk->depth > 2 && shape->size <= WIDE;
}

static void add_piece(struct shape *shape, enum piece_kind kind, uint64_t offset, uint64_t size)
{
	if (shape->size > SHAPE_MAX_SIZE)
		return;
	if (shape->count == ARRAY_SIZE(shape->pieces) || offset >= shape->size ||
	    size > shape->size - offset)
		shape->doubtful = true;
	else
		shape->pieces[shape->count++] =
			(struct scalar){ kind, (uint32_t)offset, (uint32_t)size };
}

static void add_aligned(struct type_walk *walk, enum piece_kind kind, uint64_t offset,
                        uint64_t size)
{
	const struct producer *producer = walk->producer;

	if (!size || size & (size - 1)) {
		walk->shape->doubtful = true;
		return;
	}
	check_alignment(walk, offset, size);
	add_piece(walk->shape, kind, offset, size);
	walk->shape->doubtful |=
		kind != PIECE_INTEGER &&
		(producer_has(producer, "-mgeneral-regs-only") ||
	         producer_has(producer, "-msoft-float") || producer_has(producer, "-mno-sse "));
	walk->shape->maybe_quad |=
		kind == PIECE_LONG_DOUBLE &&
		(!producer->gcc || producer_may_have(producer, "-mlong-double-128"));
}

static void add_scalar(struct type_walk *walk, Dwarf_Die *type, uint64_t offset)
{
	uint64_t encoding = entry_number(type, DW_AT_encoding, 0), size = entry_size(type);
	bool pair = encoding == DW_ATE_complex_float ||
	            (dwarf_tag(type) == DW_TAG_ptr_to_member_type && size > POINTER_SIZE);
	enum piece_kind kind = PIECE_INTEGER;

	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
	    encoding == DW_ATE_decimal_float)
		kind = size >> pair > sizeof(double) && !strstr(entry_name(type), "128")
		               ? PIECE_LONG_DOUBLE
		               : PIECE_FLOAT;
	walk->shape->doubtful |= encoding >= DW_ATE_lo_user ||
	                         (size > POINTER_SIZE && strstr(entry_name(type), "_BitInt")) ||
	                         /* clang has one name for all complex types. */
	                         (pair && size > WIDE && !strstr(entry_name(type), "long double"));
	add_aligned(walk, kind, offset, size >> pair);
	if (pair)
		add_aligned(walk, kind, offset + size / 2, size / 2);
}

static void add_bit_field(struct type_walk *walk, Dwarf_Die *type, uint64_t base,
                          struct member_position at)
{
	uint64_t unit = entry_size(type);

	walk->shape->max_align = max(walk->shape->max_align, unit);
	walk->shape->doubtful |= !unit || base % unit;
	add_piece(walk->shape, PIECE_INTEGER, base + at.offset, (at.bit + at.bits + 7) / 8);
}

/* clang keeps atomic members out of registers, and pads them. gcc does neither. */
static bool is_doubtful(Dwarf_Die *entry)
{
	return entry_qualified(entry, DW_TAG_atomic_type);
}

/* An alignment can be given to a member, to a type, and to each typedef between the two. */
static void add_alignments(struct shape *shape, Dwarf_Die *entry)
{
	Dwarf_Die at = *entry;

	for (int i = 0; i < ENTRY_MAX_DEPTH; i++) {
		shape->max_align = max(shape->max_align, entry_number(&at, DW_AT_alignment, 1));
		if (dwarf_tag(&at) == DW_TAG_pointer_type || entry_is_reference(&at) ||
		    !entry_link(&at, DW_AT_type, &at))
			break;
	}
}

static void add_member(struct type_walk *walk, Dwarf_Die *member, uint64_t base)
{
	struct shape *shape = walk->shape;
	bool misaligned = shape->misaligned;
	struct member_position at;
	Dwarf_Die type;

	add_alignments(shape, member);
	shape->doubtful |= is_doubtful(member);
	if (!entry_type(member, &type) || !entry_position(member, &at))
		shape->doubtful = true;
	else if (at.bits)
		add_bit_field(walk, &type, base, at);
	else
		add_type(walk, &type, base + at.offset);
	/* A typedef can lower the alignment, which DWARF need not say. */
	shape->doubtful |= shape->misaligned != misaligned && !walk->producer->gcc &&
	                   entry_qualified(member, DW_TAG_typedef);
}

static void add_members(struct type_walk *walk, Dwarf_Die *class, uint64_t offset)
{
	size_t before = walk->shape->count;

	for_each_child(child, class) {
		if (++walk->visits > ENTRY_MAX_VISITS)
			break;
		if (entry_is_part(&child))
			add_member(walk, &child, offset);
	}
	walk->shape->overlaid |= dwarf_tag(class) == DW_TAG_union_type ||
	                         (walk->depth > 1 && walk->shape->count == before);
}

/* gcc leaves out the classes whose virtual table lies elsewhere, and others only on request. */
static enum passing declared_passing(Dwarf_Die *class, const struct producer *producer)
{
	bool string = !strncmp(entry_name(class), "basic_string<", strlen("basic_string<"));

	return string || (producer->gcc && !producer_may_have(producer, "-femit-struct-debug"))
	               ? PASS_BY_REFERENCE
	               : PASS_EITHER_WAY;
}

static void add_class(struct type_walk *walk, Dwarf_Die *class, uint64_t offset)
{
	uint64_t stated = entry_number(class, DW_AT_calling_convention, 0);
	struct shape *shape = walk->shape;
	enum passing outer = shape->passing, own = PASS_BY_VALUE;

	shape->passing = PASS_BY_VALUE;
	if (dwarf_hasattr(class, DW_AT_declaration)) {
		own = declared_passing(class, walk->producer);
		shape->doubtful = true;
	} else if (!stated) {
		own = class_passing(class, walk->producer, &walk->visits);
	}
	add_members(walk, class, offset);
	/* A union does not use its members' special methods: it loses its own. */
	if (dwarf_tag(class) == DW_TAG_union_type)
		shape->passing = shape->passing ? PASS_EITHER_WAY : PASS_BY_VALUE;
	own = max(own, shape->passing);
	if (stated)
		own = stated == DW_CC_pass_by_reference ? PASS_BY_REFERENCE : PASS_BY_VALUE;
	shape->passing = max(outer, own);
}

static void add_array(struct type_walk *walk, Dwarf_Die *array, uint64_t offset)
{
	uint64_t size = entry_size(array), step;
	Dwarf_Die element;

	step = entry_type(array, &element) ? entry_size(&element) : 0;
	walk->shape->doubtful |= !step || !size || is_doubtful(array);
	if (entry_flag(array, DW_AT_GNU_vector)) {
		walk->shape->doubtful |= size < POINTER_SIZE || step == size;
		add_aligned(walk, PIECE_VECTOR, offset, size);
		return;
	}
	/* Of a large value, one element tells all that matters. */
	if (walk->shape->size > SHAPE_MAX_SIZE || !size)
		size = step;
	for (uint64_t at = 0; step && at < min(size, (uint64_t)SHAPE_MAX_SIZE); at += step)
		add_type(walk, &element, offset + at);
}

static void add_type(struct type_walk *walk, Dwarf_Die *type, uint64_t offset)
{
	if (walk->depth == ENTRY_MAX_DEPTH || ++walk->visits > ENTRY_MAX_VISITS) {
		walk->visits = ENTRY_MAX_VISITS + 1;
		return;
	}
	walk->depth++;
	if (entry_is_class(type))
		add_class(walk, type, offset);
	else if (dwarf_tag(type) == DW_TAG_array_type)
		add_array(walk, type, offset);
	else
		add_scalar(walk, type, offset);
	walk->depth--;
}

/* A type is aligned to at most the largest power of two that divides its size. */
static void bound_alignment(struct shape *shape, const struct producer *producer)
{
	uint64_t most = shape->size ? shape->size & -shape->size : 1;

	if (shape->aggregate && (shape->doubtful || producer_is_strict(producer)))
		shape->max_align = most;
	shape->max_align = min(shape->max_align, most);
	shape->doubtful |= (shape->max_align & (shape->max_align - 1)) != 0;
	shape->align = shape->aggregate || shape->doubtful ? 1 : shape->max_align;
}

bool shape_describe(struct shape *shape, Dwarf_Die *entry, const struct producer *producer)
{
	struct type_walk walk = { .shape = shape, .producer = producer };
	Dwarf_Die type;

	if (!entry_type(entry, &type))
		return false;
	*shape = (struct shape){ .size = entry_size(&type),
		                 .max_align = 1,
		                 .aggregate = entry_is_class(&type) };
	add_type(&walk, &type, 0);
	if (shape->aggregate)
		add_alignments(shape, entry);
	if (walk.visits > ENTRY_MAX_VISITS)
		*shape = (struct shape){ .passing = PASS_EITHER_WAY, .doubtful = true };
	shape->doubtful |= (is_doubtful(entry) &&
	                    (shape->aggregate || shape->size > POINTER_SIZE || shape->count > 1)) ||
	                   (shape->aggregate && producer_has(producer, "-fabi-version"));
	if (shape->passing == PASS_BY_REFERENCE && producer_has(producer, "-fabi-version"))
		shape->passing = PASS_EITHER_WAY;
	bound_alignment(shape, producer);
	return true;
}
