/* Seeing through inlined functions. */
#ifndef CLI_SYMBOLS_INLINING_H
#define CLI_SYMBOLS_INLINING_H

#include "cli/symbols/binary.h"
#include "heap/memory.h"

/*
 * As binary_source_line(), but for code that was inlined from the system's headers it gives the
 * line that the user wrote. Unless @function is NULL, it gets the allocated name of the function
 * with that line, or NULL; that needs no DWARF.
 */
bool binary_user_line(struct binary *binary, uint64_t address, struct source_line *source,
                      char **function);

/* Adds to @hosts, once each, the names of the functions that have @pattern's inlined in them. */
void binary_inlined_into(struct binary *binary, const char *pattern, string_array *hosts);

#endif
