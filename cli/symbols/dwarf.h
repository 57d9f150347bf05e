/* A binary's debugging information, for those who read it through libdw. */
#ifndef CLI_SYMBOLS_DWARF_H
#define CLI_SYMBOLS_DWARF_H

#include <elfutils/libdw.h>

#include "cli/symbols/binary.h"

/* NULL if it has none. That may happen later, if a large file is overwritten: ask before each use.
 */
Dwarf *binary_dwarf(struct binary *binary);

/* The entry of the function that starts at @address, from the file or its separate debug file. */
bool binary_function_entry(struct binary *binary, uint64_t address, Dwarf_Die *entry);

#endif
