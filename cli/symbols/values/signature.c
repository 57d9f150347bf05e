/*
 * A function's signature, from DWARF.
 *
 * The calling convention places every parameter, but a compiler that sees all the callers may drop,
 * split or move some. DWARF's own locations are true of such a function, but in unoptimised code
 * they hold only after the prologue. So the convention is used where nothing speaks against it, and
 * otherwise only the parameters that DWARF finds in a register at the first instruction.
 */
#include "cli/symbols/values/signature.h"

#include <dwarf.h>
#include <string.h>

#include "cli/symbols/dwarf.h"
#include "cli/symbols/values/type.h"

/* Those after so many are not read. A call keeps far fewer, and damaged entries could be endless.
 */
#define MAX_PARAMETERS 256

struct parameter {
	Dwarf_Die entry;
	struct value value;          /* placed by the convention */
	struct value_source located; /* by DWARF */
	bool unused;                 /* it has no location anywhere */
};

struct reading {
	const struct convention *convention;
	const struct function *function;
	uint64_t body;
	Dwarf_Die entry;
	struct placement placement;
	ARRAY(struct parameter) parameters;
	bool contradicted;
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

/*
 * Where @entry is on arrival, if that takes @wanted operations to say. That is its first location,
 * which gcc gives an empty range if the parameter is assigned to before any instruction.
 */
static const Dwarf_Op *first_location(const struct reading *reading, Dwarf_Die *entry,
                                      size_t wanted)
{
	Dwarf_Addr base, start, end, address = reading->function->address;
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	if (!dwarf_attr(entry, DW_AT_location, &attribute) ||
	    dwarf_getlocations(&attribute, 0, &base, &start, &end, &operations, &count) <= 0 ||
	    count != wanted)
		return NULL;
	/* clang begins after the site. */
	if (start > address && (start > reading->body || entry_is_by_gcc(entry)))
		return NULL;
	return end >= address ? operations : NULL;
}

static bool same_source(struct value_source a, struct value_source b)
{
	return a.kind == b.kind && a.where == b.where;
}

static void locate(struct reading *reading, struct parameter *parameter)
{
	const Dwarf_Op *location = first_location(reading, &parameter->entry, 1);
	struct value_source expected = parameter->value.source;

	parameter->unused = !dwarf_hasattr(&parameter->entry, DW_AT_location);
	if (!location || parameter->value.type == TRACE_TYPE_OPAQUE)
		return;
	if (location->atom == DW_OP_regx)
		parameter->located = reading->convention->by_number(location->number);
	else if (location->atom >= DW_OP_reg0 && location->atom <= DW_OP_reg31)
		parameter->located = reading->convention->by_number(location->atom - DW_OP_reg0);
	if (expected.kind == SOURCE_NONE || expected.kind == SOURCE_STACK) {
		reading->contradicted |= expected.kind && parameter->located.kind;
		return;
	}
	if (parameter->located.kind)
		reading->contradicted |= !same_source(expected, parameter->located);
	/* gcc counts from the caller's stack, where no argument from a register is kept. */
	else if (location->atom == DW_OP_fbreg && entry_is_by_gcc(&reading->entry))
		reading->contradicted |= (int64_t)location->number >= 0;
}

/* Without a prototype, C passes a float as a double. */
static bool promotes_floats(Dwarf_Die *function)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

	return (language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	        language == DW_LANG_C11) &&
	       !entry_flag(function, DW_AT_prototyped);
}

static void add_parameter(struct reading *reading, Dwarf_Die *entry)
{
	struct parameter parameter = { .entry = *entry, .value.name = dwarf_diename(entry) };
	struct value *value = &parameter.value;
	struct shape shape;

	if (reading->parameters.count == MAX_PARAMETERS || !type_describe(entry, value, &shape)) {
		reading->placement.lost = true;
		return;
	}
	if (value->type == TRACE_TYPE_FLOAT && promotes_floats(&reading->entry))
		value->size = sizeof(double);
	value->source = reading->convention->argument(&reading->placement, &shape);
	if (reading->placement.lost)
		value->source.kind = SOURCE_NONE;
	locate(reading, &parameter);
	array_push(&reading->parameters, parameter);
}

static void add_parameters(struct reading *reading)
{
	for_each_child(child, &reading->entry) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			add_parameter(reading, &child);
		if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack)
			continue;
		for_each_child(packed, &child)
			add_parameter(reading, &packed);
	}
}

/* gcc renames a function whose parameters it changes. clang does not, and only lately marks it. */
static bool follows_convention(struct reading *reading)
{
	if (reading->contradicted || symbol_is_clone(reading->function->symbol) ||
	    entry_number(&reading->entry, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal)
		return false;
	if (entry_is_by_gcc(&reading->entry) || entry_flag(&reading->entry, DW_AT_external))
		return true;
	array_for_each(parameter, &reading->parameters)
		if (parameter->unused && parameter->value.type != TRACE_TYPE_OPAQUE)
			return false;
	return true;
}

static struct value_source constant_attribute(Dwarf_Attribute *attribute)
{
	struct value_source source = { .kind = SOURCE_CONSTANT };
	Dwarf_Block block;
	Dwarf_Word number;

	/* A fixed-size form is unsigned here, since a negative number is a DW_FORM_sdata. */
	if (!dwarf_formudata(attribute, &number))
		source.where = (int64_t)number;
	else if (!dwarf_formblock(attribute, &block) && block.length <= sizeof(source.where))
		memcpy(&source.where, block.data, block.length);
	else
		source.kind = SOURCE_NONE;
	return source;
}

/* Elsewhere, a constant that the first statement assigns looks like one that was passed. */
static bool tells_first_values(Dwarf_Die *entry)
{
	const char *producer = entry_producer(entry);

	return !strstr(producer, "GNU GIMPLE") &&
	       !strstr(producer, "-gno-variable-location-views") &&
	       !strstr(producer, "-gstrict-dwarf");
}

/* The value that gcc has specialised a clone for. */
static struct value_source constant(const struct reading *reading, struct parameter *parameter)
{
	const char *symbol = reading->function->symbol;
	const Dwarf_Op *location = first_location(reading, &parameter->entry, 2);
	Dwarf_Attribute attribute;

	if (!strstr(symbol, ".constprop.") || !tells_first_values(&parameter->entry))
		return (struct value_source){ .kind = SOURCE_NONE };
	if (dwarf_attr(&parameter->entry, DW_AT_const_value, &attribute))
		return constant_attribute(&attribute);
	if (!location || location[1].atom != DW_OP_stack_value)
		return (struct value_source){ .kind = SOURCE_NONE };
	if (location->atom == DW_OP_addr)
		return (struct value_source){ .kind = SOURCE_ADDRESS,
			                      .where = (int64_t)location->number };
	if (location->atom >= DW_OP_lit0 && location->atom <= DW_OP_lit31)
		return (struct value_source){ .kind = SOURCE_CONSTANT,
			                      .where = location->atom - DW_OP_lit0 };
	if (location->atom >= DW_OP_const1u && location->atom <= DW_OP_consts)
		return (struct value_source){ .kind = SOURCE_CONSTANT,
			                      .where = (int64_t)location->number };
	return (struct value_source){ .kind = SOURCE_NONE };
}

/* Two parameters in one register: one of them has been assigned to already. */
static struct value_source located_alone(const struct reading *reading, struct parameter *parameter)
{
	if (parameter->located.kind == SOURCE_NONE)
		return constant(reading, parameter);
	array_for_each(other, &reading->parameters)
		if (other != parameter && same_source(other->located, parameter->located))
			return (struct value_source){ .kind = SOURCE_NONE };
	return parameter->located;
}

static struct value_source choose_source(struct reading *reading, struct parameter *parameter,
                                         bool conventional)
{
	if (parameter->value.type == TRACE_TYPE_OPAQUE)
		return (struct value_source){ .kind = SOURCE_CONSTANT };
	if (!conventional || parameter->value.source.kind == SOURCE_NONE)
		return located_alone(reading, parameter);
	/* clang's callers pass anything at all for a parameter that they know to be unused. */
	if (parameter->unused && !entry_is_by_gcc(&reading->entry))
		return (struct value_source){ .kind = SOURCE_NONE };
	return parameter->value.source;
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

bool signature_from_dwarf(struct signature *signature, struct binary *binary,
                          const struct function *function, uint64_t body)
{
	struct reading reading = { .convention = convention_by_machine(binary_machine(binary)),
		                   .function = function,
		                   .body = body };
	struct value result = { 0 };
	struct shape shape;
	bool conventional;

	if (!reading.convention ||
	    !binary_function_entry(binary, function->address, &reading.entry))
		return false;
	if (type_describe(&reading.entry, &result, &shape))
		result.source = reading.convention->result(&reading.placement, &shape);
	add_parameters(&reading);
	conventional = follows_convention(&reading);
	if (symbol_is_clone(function->symbol))
		array_sort(&reading.parameters, compare_declarations);
	array_for_each(parameter, &reading.parameters) {
		struct value value = parameter->value;

		value.source = choose_source(&reading, parameter, conventional);
		if (value.source.kind != SOURCE_NONE)
			array_push(&signature->arguments, value);
	}
	if (conventional || only_propagates(function->symbol))
		signature->result = result;
	array_free(&reading.parameters);
	return true;
}
