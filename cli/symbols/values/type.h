/* What a DWARF type means for recording a value. */
#ifndef CLI_SYMBOLS_VALUES_TYPE_H
#define CLI_SYMBOLS_VALUES_TYPE_H

#include "cli/symbols/values/signature.h"

#define for_each_child(child, parent)                                                      \
	for (Dwarf_Die child, *more_ = dwarf_child(parent, &child) ? NULL : &child; more_; \
	     more_ = dwarf_siblingof(&child, &child) ? NULL : more_)

/* These follow an entry to the declaration or the abstract entry that it completes. */
bool entry_flag(Dwarf_Die *entry, unsigned name);
uint64_t entry_number(Dwarf_Die *entry, unsigned name, uint64_t otherwise);
bool entry_link(Dwarf_Die *entry, unsigned name, Dwarf_Die *to);

/* What compiled the unit of @entry, with its options; "" if that is not known. */
const char *entry_producer(Dwarf_Die *entry);
bool entry_is_by_gcc(Dwarf_Die *entry);

/* Describes the type of @entry, which is a parameter or a function. False for void. */
bool type_describe(Dwarf_Die *entry, struct value *value, struct shape *shape);

#endif
