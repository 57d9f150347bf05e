/* What a calling convention needs to know of a DWARF type, with all that is in doubt. */
#ifndef CLI_SYMBOLS_VALUES_SHAPE_H
#define CLI_SYMBOLS_VALUES_SHAPE_H

#include "cli/symbols/convention.h"
#include "cli/symbols/values/producer.h"

/* Describes the type of @entry, which is a parameter or a function. False for void. */
bool shape_describe(struct shape *shape, Dwarf_Die *entry, const struct producer *producer);

/* How the methods that @class itself declares make it travel. Counts them in @visits. */
enum passing class_passing(Dwarf_Die *class, const struct producer *producer, unsigned *visits);

#endif
