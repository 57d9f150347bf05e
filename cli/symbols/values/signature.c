/*
 * A function's signature, from DWARF. There are two witnesses to where a parameter is.
 *
 * The calling convention places every one, but only up to the first type that is in doubt, and a
 * compiler that sees all the callers may drop, split or move some. DWARF's own locations are true
 * of such a function too, but in unoptimised code they hold only after the prologue, and some
 * compilers give a parameter the place of what the first statement assigns to it.
 *
 * So the convention is used as far as it is certain and no location speaks against it, and beyond
 * that the locations, if they can be trusted. What is left has no place. Rust has no fixed
 * convention, so in its unoptimised code the stores that fill a location tell what was passed.
 */
#include "cli/symbols/values/signature.h"

#include <string.h>

#include "cli/symbols/dwarf.h"
#include "cli/symbols/image.h"
#include "cli/symbols/values/location.h"
#include "cli/symbols/values/shape.h"
#include "trace/read/name.h"

/* A call keeps far fewer, and damaged entries could be endless. */
#define MAX_PARAMETERS 256
#define FIRST_CLANG_THAT_MARKS_CHANGES 15
#define LAST_GCC_WITH_TRUE_CONSTANTS 12

struct parameter {
	Dwarf_Die entry;
	struct value value; /* placed by the convention */
	struct location location;
	bool aggregate;
	struct value_place stored; /* as location_stored() */
	bool empty;                /* nothing is passed for it */
	uint64_t live;             /* as location_live_bytes(), for clang's structs and bools */
};

struct signature_draft {
	struct callee callee;
	const char *symbol;
	bool is_local; /* it is static, or link-time optimisation may have made it so */
	struct placement placement;
	ARRAY(struct parameter) parameters;
	bool contradicted;
	bool miscounted; /* by the compiler: its free registers */
	bool maybe_ms_abi;
	bool incomplete; /* DWARF lacks a parameter */
};

bool symbol_is_clone(const char *symbol)
{
	static const char *const renamings[] = { ".lto_priv.", ".localalias", ".llvm.",
		                                 ".__uniq." };

	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
		bool harmless = dot[1] >= '0' && dot[1] <= '9';

		for (size_t i = 0; i < ARRAY_SIZE(renamings); i++)
			harmless |= !strncmp(dot, renamings[i], strlen(renamings[i]));
		if (!harmless)
			return true;
	}
	return false;
}

/* Settles what the type leaves open, by the location or by the language. */
static void refine_shape(struct signature_draft *reading, struct parameter *parameter,
                         struct shape *shape)
{
	const struct producer *producer = &reading->callee.producer;
	const struct location *location = &parameter->location;
	struct type *type = &parameter->value.type;

	if (producer->language == LANGUAGE_FORTRAN) {
		shape->passing = PASS_EITHER_WAY;
		shape->doubtful |= shape->aggregate || type_kind(type) == TYPE_ARRAY;
	}
	/* A copy that needs more alignment than the stack has is reached through a pointer too. */
	if (shape->passing == PASS_EITHER_WAY && shape->max_align <= 16)
		shape->passing = location->passing;
	/* gcc gives an empty class no home, unless it has bit-fields without names. */
	if (producer->gcc && shape->size == 1 && !shape->count)
		shape->overlaid = producer->language == LANGUAGE_C ||
		                  (location->exists && location->slot < 0);
	/* clang counts no register for an atomic argument, and then splits a struct that lacks one.
	 */
	shape->doubtful |=
		reading->miscounted && shape->aggregate && shape->size <= 2 * POINTER_SIZE;
	reading->miscounted |=
		!producer->gcc && entry_qualified(&parameter->entry, DW_TAG_atomic_type);
	if (shape->maybe_quad && !producer->gcc && reading->callee.convention == &convention_x86_64)
		shape->maybe_quad =
			!quads_are_refuted(reading->callee.code, reading->callee.code_size);
	/* Without a prototype, C passes a float as a double. */
	if (producer->language == LANGUAGE_C && type_shown(type) == TRACE_TYPE_FLOAT &&
	    !entry_flag(&reading->callee.entry, DW_AT_prototyped))
		*type = type_builtin(TRACE_TYPE_FLOAT, sizeof(double));
}

static void add_parameter(struct signature_draft *reading, Dwarf_Die *entry)
{
	struct parameter parameter = {
		.entry = *entry,
		.value = { .name = dwarf_diename(entry), .type = type_of(entry) },
		.location = location_at_entry(&reading->callee, entry),
	};
	struct placement *placement = &reading->placement;
	struct value_place place;
	struct shape shape;

	if (reading->parameters.count == MAX_PARAMETERS ||
	    !shape_describe(&shape, entry, &reading->callee.producer)) {
		placement->lost = true;
		return;
	}
	refine_shape(reading, &parameter, &shape);
	place = reading->callee.convention->argument(placement, &shape);
	if (!placement->lost && !location_allows(&parameter.location, &place))
		placement->lost = reading->contradicted = true;
	if (!placement->lost && (!placement->only_general || place.parts->source == STEP_GENERAL))
		parameter.value.place = place;
	parameter.empty = shape.size <= 1 && !shape.count && !shape.doubtful;
	parameter.aggregate = shape.aggregate;
	if (!reading->callee.producer.gcc &&
	    (shape.aggregate || type_shown(&parameter.value.type) == TRACE_TYPE_BOOL))
		parameter.live = location_live_bytes(entry);
	array_push(&reading->parameters, parameter);
}

static void add_parameters(struct signature_draft *reading)
{
	for_each_child(child, &reading->callee.entry) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			add_parameter(reading, &child);
		if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack)
			continue;
		for_each_child(packed, &child)
			add_parameter(reading, &packed);
	}
}

static struct value read_result(struct signature_draft *reading)
{
	struct callee *callee = &reading->callee;
	const struct producer *producer = &callee->producer;
	struct value result = { .type = type_of(&callee->entry) };
	struct shape shape;

	if (!shape_describe(&shape, &callee->entry, producer))
		return result;
	/* Before DWARF 5, nothing shows the atomic members that make clang return it in memory. */
	shape.doubtful |= shape.aggregate && shape.size <= 2 * POINTER_SIZE &&
	                  (producer_may_have(producer, "-fpcc-struct-return") ||
	                   (!producer->gcc && producer->dwarf_version < 5));
	if (producer->language == LANGUAGE_FORTRAN && type_kind(&result.type) != TYPE_SCALAR)
		reading->placement.lost = true;
	else
		result.place = callee->convention->result(&reading->placement, &shape);
	return result;
}

static bool is_called_normally(struct signature_draft *reading)
{
	const struct producer *producer = &reading->callee.producer;

	return producer->language != LANGUAGE_OTHER && producer->language != LANGUAGE_RUST &&
	       (producer->gcc || producer->language != LANGUAGE_FORTRAN) &&
	       !producer_has(producer, "-mabi=ms") &&
	       entry_number(&reading->callee.entry, DW_AT_calling_convention, DW_CC_normal) ==
	               DW_CC_normal;
}

static bool is_stored_elsewhere(struct signature_draft *reading, struct parameter *parameter)
{
	struct location stored = {
		.registers = location_stored(&reading->callee, &parameter->location,
		                             &parameter->value.type),
		.slot = -1,
	};

	return parameter->value.place.count && !location_allows(&stored, &parameter->value.place);
}

/* Unless it optimises, clang leaves out an unused parameter that is passed by its address. */
static bool lacks_parameter(struct signature_draft *reading)
{
	const struct producer *producer = &reading->callee.producer;
	int listed = 0, declared;
	bool shifted = false;

	if (producer->gcc || producer->language != LANGUAGE_CXX)
		return false;
	declared = symbol_parameter_count(reading->symbol);
	array_for_each(parameter, &reading->parameters) {
		listed += !entry_flag(&parameter->entry, DW_AT_artificial);
		shifted |= declared < 0 && is_stored_elsewhere(reading, parameter);
	}
	return shifted || listed < declared;
}

/* gcc renames a function whose parameters it changes. clang does not, and only lately marks it. */
static bool follows_convention(struct signature_draft *reading)
{
	if (!is_called_normally(reading) || symbol_is_clone(reading->symbol))
		return false;
	if (reading->callee.producer.gcc)
		return !reading->contradicted;
	if (!reading->is_local)
		return true;
	array_for_each(parameter, &reading->parameters)
		if ((parameter->location.computed && !parameter->location.named) ||
		    (!parameter->location.exists && !parameter->live && !parameter->empty))
			return false;
	return !reading->contradicted;
}

/* An assignment that takes no instruction shows as an expression, or as registers out of turn. */
static bool looks_unassigned(const struct signature_draft *reading, bool conventional)
{
	const struct convention *convention = reading->callee.convention;
	unsigned last[2] = { 0 };

	array_for_each(parameter, &reading->parameters) {
		const struct location *location = &parameter->location;
		const struct value_part *parts = location->registers.parts;
		enum trace_type shown = type_shown(&parameter->value.type);

		if (location->constant.count ? conventional : location->computed)
			return false;
		/* A scalar goes on the stack only once its kind of registers has run out. */
		if (location->in_memory && !location->in_frame && shown != TRACE_TYPE_OPAQUE)
			last[shown == TRACE_TYPE_FLOAT] = UINT32_MAX;
		for (size_t i = 0; i < location->registers.count; i++) {
			unsigned turn = convention->turn(part_register(&parts[i], convention));
			unsigned *before = &last[parts[i].source == STEP_VECTOR];

			if (turn <= *before)
				return false;
			*before = turn;
		}
	}
	return true;
}

static bool locations_hold(const struct signature_draft *reading, bool conventional)
{
	const struct producer *producer = &reading->callee.producer;
	bool tracked = producer_tracks_variables(producer);

	array_for_each(parameter, &reading->parameters)
		tracked |= parameter->location.is_list;
	if (producer_has_views(producer))
		return true;
	return tracked && !(conventional && reading->contradicted) &&
	       looks_unassigned(reading, conventional);
}

/* The value that gcc has specialised a clone for, unless it may be one that was assigned since. */
static struct value_place constant(const struct signature_draft *reading,
                                   struct parameter *parameter)
{
	const struct producer *producer = &reading->callee.producer;

	if (!strstr(reading->symbol, ".constprop."))
		return (struct value_place){ 0 };
	if (entry_qualified(&parameter->entry, DW_TAG_const_type) ||
	    (producer_has_views(producer) && !producer->linked &&
	     producer->gcc_major <= LAST_GCC_WITH_TRUE_CONSTANTS))
		return parameter->location.constant;
	return (struct value_place){ 0 };
}

static bool share_a_register(const struct value_place *a, const struct value_place *b)
{
	for (size_t i = 0; i < a->count; i++)
		for (size_t j = 0; j < b->count; j++)
			if (a->parts[i].source == b->parts[j].source &&
			    a->parts[i].where == b->parts[j].where)
				return true;
	return false;
}

static bool is_nowhere(const struct location *location)
{
	return !location->exists || (location->computed && !location->named);
}

/* Whether `to = from` could be done without an instruction. */
static bool copies_freely(struct parameter *to, struct parameter *from)
{
	struct type *type = &to->value.type, *source = &from->value.type;

	if (to->aggregate || from->aggregate)
		return !from->empty;
	return (type_shown(type) == TRACE_TYPE_FLOAT) == (type_shown(source) == TRACE_TYPE_FLOAT) &&
	       type_size(type) <= max(type_size(source), (uint64_t)sizeof(int));
}

/*
 * After `a = b`, a has b's register. That shows if b has it too, or is stored from it, but not if b
 * has moved on to a constant or to nowhere. Then a looks just as it does if b was never passed.
 */
static bool may_be_copy(struct signature_draft *reading, struct parameter *parameter)
{
	bool may_hide = !producer_has_views(&reading->callee.producer) &&
	                !entry_qualified(&parameter->entry, DW_TAG_const_type);

	array_for_each(other, &reading->parameters) {
		const struct location *location = &other->location;
		struct value_place passed = location->registers;

		if (other == parameter)
			continue;
		if (may_hide && location->in_memory)
			passed = location_stored(&reading->callee, location, &other->value.type);
		if (share_a_register(&passed, &parameter->location.registers) ||
		    (may_hide && is_nowhere(location) && copies_freely(parameter, other)))
			return true;
	}
	return false;
}

/* If an address comes on the stack, gcc names the register that it is loaded into later. */
static struct value_place as_located(struct signature_draft *reading, struct parameter *parameter)
{
	const struct location *location = &parameter->location;
	bool may_be_late =
		reading->callee.producer.gcc && location->registers.loads && !location->is_list;

	return may_be_late || may_be_copy(reading, parameter) ? (struct value_place){ 0 }
	                                                      : location->registers;
}

/* Whether it is where only the usual convention has it. Under ms_abi, homes are in no frame. */
static bool refutes_ms_abi(const struct parameter *parameter, bool shifted)
{
	const struct location *location = &parameter->location;
	const struct value_place *place = &parameter->value.place;

	if (!place->count)
		return false;
	if (place->parts->source == STEP_VECTOR)
		return location->in_frame ||
		       (shifted && location->registers.count && !place->parts->where);
	return location->in_frame || location->slot >= 0 || location->registers.count;
}

/* gcc does not mark `ms_abi`, under which nearly everything travels otherwise. */
static bool may_be_ms_abi(const struct signature_draft *reading, uint64_t struct_size)
{
	const struct callee *callee = &reading->callee;

	if (!callee->producer.gcc || callee->convention != &convention_x86_64)
		return false;
	array_for_each(parameter, &reading->parameters)
		if (refutes_ms_abi(parameter, !ms_abi_returns_in_rax(struct_size)))
			return false;
	return !ms_abi_is_refuted(callee->code, callee->code_size, struct_size);
}

/* clang often says where a struct or a bool is only once it has been taken apart. */
static bool is_used(const struct signature_draft *reading, const struct parameter *parameter,
                    const struct value_part *part)
{
	const struct location *location = &parameter->location;

	if (parameter->live)
		return parameter->value.place.loads ||
		       !reading->callee.convention->splits_structs ||
		       (uint8_t)(parameter->live >> part->offset) &
		               ((1U << min(part->size, 8U)) - 1);
	if (!location->named)
		return location->exists && !location->computed;
	return part->source != STEP_STACK &&
	       location->named >> part_register(part, reading->callee.convention) & 1;
}

/* After `a = b`, a is where b was passed. On the stack, that is seldom known well enough to show.
 */
static bool may_have_home_of(struct parameter *parameter, struct parameter *other)
{
	const struct location *own = &parameter->location, *theirs = &other->location;
	const struct value_place *place = &other->value.place;

	if (!own->in_memory || other->empty)
		return false;
	if (theirs->in_memory)
		return theirs->home == own->home;
	return !own->in_frame && own->slot < 0 && is_nowhere(theirs) &&
	       copies_freely(parameter, other) &&
	       (!place->count || place->parts->source == STEP_STACK);
}

/* clang's callers pass anything at all for a parameter, or a part, that they know to be unused. */
static struct value_place as_passed(struct signature_draft *reading, struct parameter *parameter)
{
	const struct value_place *place = &parameter->value.place;
	struct value_place used = { .loads = place->loads };

	if (reading->callee.producer.gcc)
		return *place;
	array_for_each(other, &reading->parameters)
		if (other != parameter && may_have_home_of(parameter, other))
			return used;
	for (const struct value_part *part = place->parts; part < place->parts + place->count;
	     part++)
		if (is_used(reading, parameter, part))
			used.parts[used.count++] = *part;
	return used;
}

/* A clone lists its parameters in its own order. */
static int compare_declarations(const void *a, const void *b)
{
	Dwarf_Die left = ((const struct parameter *)a)->entry;
	Dwarf_Die right = ((const struct parameter *)b)->entry;

	entry_link(&left, DW_AT_abstract_origin, &left);
	entry_link(&right, DW_AT_abstract_origin, &right);
	return (left.addr > right.addr) - (left.addr < right.addr);
}

/* gcc drops a result that no caller uses, but the pass that does so adds ".isra" to the name. */
static bool only_propagates(const char *symbol)
{
	const char *dot = strchr(symbol, '.');

	return dot && !strncmp(dot, ".constprop.", strlen(".constprop.")) &&
	       !symbol_is_clone(dot + 1);
}

/*
 * Optimised code may store one parameter in the home of another that it assigns to. So the stores
 * count only if all parameters have homes, and take the registers in turn. An aggregate, or a
 * result that is one, may have taken some unseen.
 */
static bool find_stores(struct signature_draft *reading, bool may_skip)
{
	struct callee *callee = &reading->callee;
	unsigned last[2] = { 0, callee->convention->turn(callee->convention->first_vector) - 1 };

	array_for_each(parameter, &reading->parameters) {
		const struct location *location = &parameter->location;
		struct value_place *place = &parameter->stored;

		if (!parameter->empty && !location->in_memory && !location->registers.loads)
			return false;
		*place = location_stored(callee, location, &parameter->value.type);
		for (const struct value_part *part = place->parts;
		     part < place->parts + place->count; part++) {
			unsigned turn =
				callee->convention->turn(part_register(part, callee->convention));
			unsigned *before = &last[part->source == STEP_VECTOR];

			if (turn <= *before || (turn > *before + 1 && !may_skip))
				return false;
			*before = turn;
		}
		may_skip |= !place->count && type_kind(&parameter->value.type) == TYPE_CLASS;
	}
	return entry_number(&callee->entry, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal;
}

static void place_arguments(struct signature *signature, struct signature_draft *reading,
                            bool conventional)
{
	bool located, stored;

	if (symbol_is_clone(reading->symbol))
		array_sort(&reading->parameters, compare_declarations);
	located = locations_hold(reading, conventional);
	stored = (reading->callee.producer.language == LANGUAGE_RUST || reading->incomplete) &&
	         find_stores(reading, reading->incomplete ||
	                                      type_kind(&signature->result.type) == TYPE_CLASS);
	array_for_each(parameter, &reading->parameters) {
		struct value *value = array_push(&signature->arguments, parameter->value);

		if (conventional && value->place.count)
			value->place = as_passed(reading, parameter);
		else if (located && parameter->location.registers.count)
			value->place = as_located(reading, parameter);
		else if (stored && parameter->stored.count)
			value->place = parameter->stored;
		else
			value->place = constant(reading, parameter);
	}
}

/* 0 if the result is no struct. */
static uint64_t struct_size_of(struct value *result)
{
	return type_kind(&result->type) == TYPE_CLASS ? type_size(&result->type) : 0;
}

static bool ms_abi_returns_alike(struct value *result)
{
	const struct value_place *place = &result->place;

	if (ms_abi_returns_in_rax(struct_size_of(result)))
		return !place->loads && place->parts->source == STEP_GENERAL;
	return place->loads;
}

static bool is_optimised(struct signature_draft *reading)
{
	Dwarf_Die *entry = &reading->callee.entry;

	array_for_each(parameter, &reading->parameters)
		if (parameter->location.is_list)
			return true;
	return dwarf_hasattr(entry, DW_AT_call_all_calls) ||
	       dwarf_hasattr(entry, DW_AT_GNU_all_call_sites) ||
	       reading->callee.producer.dwarf_version < 4;
}

/* clang drops a result that is constant or that no caller uses. */
static bool may_drop_result(struct signature_draft *reading)
{
	const struct producer *producer = &reading->callee.producer;

	return !producer->gcc && producer->clang_major < FIRST_CLANG_THAT_MARKS_CHANGES &&
	       reading->is_local && is_optimised(reading);
}

static bool result_holds(struct signature_draft *reading, struct value *result, bool conventional)
{
	if (may_drop_result(reading))
		return false;
	if (type_kind(&result->type) == TYPE_CLASS)
		return conventional && !reading->contradicted &&
		       (!reading->maybe_ms_abi || ms_abi_returns_alike(result));
	return conventional || (is_called_normally(reading) && only_propagates(reading->symbol));
}

bool signature_from_dwarf(struct signature *signature, struct binary *binary,
                          const struct function *function, uint64_t body)
{
	struct signature_draft reading = {
		.callee = { convention_by_machine(binary_machine(binary)),
		            .address = function->address, .body = body },
		.symbol = function->symbol,
	};
	struct callee *callee = &reading.callee;
	bool conventional;

	if (!callee->convention || !binary_function_entry(binary, callee->address, &callee->entry))
		return false;
	callee->producer = producer_of(&callee->entry);
	callee->code = image_rest(binary_image(binary), callee->address, &callee->code_size);
	callee->code_size = callee->code ? min(callee->code_size, function->size) : 0;
	callee->code = callee->code ?: (const uint8_t *)""; /* offsets are added to it */
	reading.is_local = function->is_local || !entry_flag(&callee->entry, DW_AT_external);
	signature->entry = callee->entry;
	signature->result = read_result(&reading);
	add_parameters(&reading);
	if (!reading.parameters.count && producer_has(&callee->producer, "-g1"))
		return false;
	conventional = follows_convention(&reading);
	reading.maybe_ms_abi = may_be_ms_abi(&reading, struct_size_of(&signature->result));
	reading.incomplete = lacks_parameter(&reading);
	place_arguments(signature, &reading,
	                conventional && !reading.maybe_ms_abi && !reading.incomplete);
	if (!result_holds(&reading, &signature->result, conventional))
		signature->result.place = (struct value_place){ 0 };
	array_free(&reading.parameters);
	return true;
}
