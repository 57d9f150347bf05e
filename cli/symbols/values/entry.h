/* Reading DWARF's entries. */
#ifndef CLI_SYMBOLS_VALUES_ENTRY_H
#define CLI_SYMBOLS_VALUES_ENTRY_H

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

#define POINTER_SIZE 8
/* Damaged types may hold themselves. */
#define ENTRY_MAX_DEPTH 32
#define ENTRY_MAX_VISITS 65536 /* of types, members and methods, for one value */

#define for_each_child(child, parent)                                                      \
	for (Dwarf_Die child, *more_ = dwarf_child(parent, &child) ? NULL : &child; more_; \
	     more_ = dwarf_siblingof(&child, &child) ? NULL : more_)

/* These follow an entry to the declaration or the abstract entry that it completes. */
bool entry_flag(Dwarf_Die *entry, unsigned name);
uint64_t entry_number(Dwarf_Die *entry, unsigned name, uint64_t otherwise);
bool entry_link(Dwarf_Die *entry, unsigned name, Dwarf_Die *to);
/* "" if it has none. */
const char *entry_name(Dwarf_Die *entry);
/* The class, namespace or unit around its declaration; zeroed if that is not known. */
Dwarf_Die entry_declared_in(Dwarf_Die entry);

/* The type of @entry, without typedefs and qualifiers. False for void. */
bool entry_type(Dwarf_Die *entry, Dwarf_Die *type);
/* Whether a qualifier or typedef with this @tag lies between @entry and that type. */
bool entry_qualified(Dwarf_Die *entry, int tag);

/* Of a type. 0 if it is not known. */
uint64_t entry_size(Dwarf_Die *type);
bool entry_is_class(Dwarf_Die *type);
bool entry_is_reference(Dwarf_Die *type);
/* Whether it is a base class, or a member that is not static. */
bool entry_is_part(Dwarf_Die *entry);

/* Where such a part lies in its class. @bits is 0 unless it is a bit-field. */
struct member_position {
	uint64_t offset;
	uint32_t bit, bits;
};

/* False if that is only known at run time, as for a virtual base. */
bool entry_position(Dwarf_Die *part, struct member_position *position);

#endif
