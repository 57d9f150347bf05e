/*
 * Whether a C++ class travels by its address. clang says so itself, and gcc does not.
 *
 * It does if it has a virtual table, if its destructor or a constructor that copies or moves it is
 * not trivial, or if all those constructors are deleted. DWARF shows neither default arguments,
 * constraints nor methods that are deleted implicitly, so only the plain cases are certain.
 */
#include <string.h>

#include "cli/symbols/values/shape.h"

struct methods {
	unsigned provided, defaulted;
};

struct class_survey {
	struct methods destructors, copiers;
	bool assigns_by_move; /* which deletes the copiers that are not declared */
	bool unclear;
};

/* Counts the parameters that the programmer wrote, and finds the first. */
static unsigned parameters_of(Dwarf_Die *method, Dwarf_Die *first)
{
	unsigned count = 0;

	for_each_child(child, method) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
		    !entry_flag(&child, DW_AT_artificial) && !count++)
			*first = child;
		count += count && dwarf_tag(&child) == DW_TAG_unspecified_parameters;
	}
	return count;
}

static void count_method(struct class_survey *survey, struct methods *methods, Dwarf_Die *method)
{
	if (entry_flag(method, DW_AT_deleted))
		survey->unclear = true;
	else if (entry_number(method, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
		methods->defaulted++;
	else
		methods->provided++;
}

static void survey_method(struct class_survey *survey, Dwarf_Die *method, Dwarf_Die *class,
                          bool strict)
{
	const char *name = entry_name(method), *own = entry_name(class);
	size_t length = strcspn(name, "<");
	Dwarf_Die first, reference, target;
	unsigned count;

	/* What the compiler declares follows from the members. */
	if (entry_flag(method, DW_AT_artificial))
		return;
	if (*name == '~')
		return count_method(survey, &survey->destructors, method);
	count = parameters_of(method, &first);
	if (!count || !entry_type(&first, &reference) || !entry_is_reference(&reference) ||
	    !entry_type(&reference, &target) || strcmp(entry_name(&target), own) != 0)
		return;
	if (!strcmp(name, "operator="))
		survey->assigns_by_move |=
			strict || dwarf_tag(&reference) == DW_TAG_rvalue_reference_type;
	if (length != strcspn(own, "<") || strncmp(name, own, length) != 0)
		return;
	if (count > 1 || name[length] || target.addr != class->addr)
		survey->unclear = true;
	else
		count_method(survey, &survey->copiers, method);
}

static enum passing judge(const struct class_survey *survey, Dwarf_Die *class, bool strict)
{
	const struct methods *destructors = &survey->destructors, *copiers = &survey->copiers;
	bool may_be_constrained = strchr(entry_name(class), '<');

	if (!strict && destructors->provided && !destructors->defaulted)
		return PASS_BY_REFERENCE;
	if (!strict && copiers->provided && !copiers->defaulted && !may_be_constrained)
		return PASS_BY_REFERENCE;
	if (survey->unclear || destructors->provided || copiers->provided ||
	    (survey->assigns_by_move && !copiers->defaulted))
		return PASS_EITHER_WAY;
	return PASS_BY_VALUE;
}

enum passing class_passing(Dwarf_Die *class, const struct producer *producer, unsigned *visits)
{
	/* Only gcc marks the methods that are defaulted or deleted. */
	bool strict = !producer->gcc || producer_is_strict(producer);
	struct class_survey survey = { 0 };
	Dwarf_Die type;

	for_each_child(child, class) {
		if (++*visits > ENTRY_MAX_VISITS)
			return PASS_EITHER_WAY;
		if (entry_number(&child, DW_AT_virtuality, DW_VIRTUALITY_none))
			return PASS_BY_REFERENCE;
		if (dwarf_tag(&child) == DW_TAG_subprogram)
			survey_method(&survey, &child, class, strict);
		/* Such a member can be moved but not copied. */
		else if (entry_is_part(&child) && entry_type(&child, &type))
			survey.unclear |= strict ? entry_is_reference(&type)
			                         : dwarf_tag(&type) == DW_TAG_rvalue_reference_type;
	}
	return judge(&survey, class, strict);
}
