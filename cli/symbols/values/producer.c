#include "cli/symbols/values/producer.h"

#include <stdlib.h>
#include <string.h>

/* Newer than some versions of <dwarf.h>. */
#define LANG_CXX_17 0x2a
#define LANG_CXX_20 0x2b
#define LANG_C17 0x2c

#define CLANG "clang version "

static enum language language_of(Dwarf_Die *unit)
{
	switch (dwarf_srclang(unit)) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case LANG_C17:
		return LANGUAGE_C;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case LANG_CXX_17:
	case LANG_CXX_20:
		return LANGUAGE_CXX;
	case DW_LANG_Fortran77:
	case DW_LANG_Fortran90:
	case DW_LANG_Fortran95:
	case DW_LANG_Fortran03:
	case DW_LANG_Fortran08:
		return LANGUAGE_FORTRAN;
	case DW_LANG_Rust:
		return LANGUAGE_RUST;
	default:
		return LANGUAGE_OTHER;
	}
}

/* Leaves @producer alone if the unit does not say, like those that dwz makes. */
static void read_unit(struct producer *producer, Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Half version;
	const char *text;
	Dwarf_Die unit;

	if (!dwarf_cu_die(entry->cu, &unit, &version, NULL, NULL, NULL, NULL, NULL))
		return;
	text = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
	if (!text)
		return;
	producer->text = text;
	producer->language = language_of(&unit);
	producer->dwarf_version = version;
	producer->gcc = !strncmp(text, "GNU ", strlen("GNU "));
	producer->linked |= !strncmp(text, "GNU GIMPLE", strlen("GNU GIMPLE"));
	/* As in "GNU C17 12.2.0". */
	text = producer->gcc ? strchr(text + strlen("GNU "), ' ') : NULL;
	producer->gcc_major = text ? (unsigned)strtoul(text, NULL, 10) : 0;
	text = strstr(producer->text, CLANG);
	producer->clang_major = text ? (unsigned)strtoul(text + strlen(CLANG), NULL, 10) : 0;
}

struct producer producer_of(Dwarf_Die *function)
{
	struct producer producer = { .text = "" };
	Dwarf_Die origin = *function;

	read_unit(&producer, function);
	/* The language and the options are those of the unit with the source. */
	for (int i = 0; producer.linked && i < ENTRY_MAX_DEPTH &&
	                entry_link(&origin, DW_AT_abstract_origin, &origin);
	     i++)
		read_unit(&producer, &origin);
	return producer;
}

bool producer_has(const struct producer *producer, const char *prefix)
{
	for (const char *at = producer->text; (at = strstr(at, " -")); at++)
		if (!strncmp(at + 1, prefix, strlen(prefix)))
			return true;
	return false;
}

bool producer_may_have(const struct producer *producer, const char *prefix)
{
	return producer_has(producer, prefix) || (producer->gcc && !producer_has(producer, "-"));
}

bool producer_is_strict(const struct producer *producer)
{
	return producer->dwarf_version < 5 &&
	       (!producer->gcc || producer_may_have(producer, "-gstrict-dwarf"));
}

bool producer_tracks_variables(const struct producer *producer)
{
	return !producer->gcc || (producer_has(producer, "-O") && !producer_has(producer, "-O0") &&
	                          !producer_has(producer, "-fno-var-tracking"));
}

bool producer_has_views(const struct producer *producer)
{
	return producer->gcc_major >= 8 && producer_tracks_variables(producer) &&
	       !producer_has(producer, "-gno-variable-location-views") &&
	       !producer_has(producer, "-gstrict-dwarf");
}
