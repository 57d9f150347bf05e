/* Types written out by hand, such as "path:str,int", for functions without DWARF. */
#ifndef CLI_SYMBOLS_VALUES_SPEC_H
#define CLI_SYMBOLS_VALUES_SPEC_H

#include "cli/symbols/values/signature.h"

/* Where the types in "PATTERN=TYPES" start, or NULL. The "=" of an operator's name starts none. */
const char *spec_find(const char *text);

/* Appends the values that @text lists, cutting it into their names. False if it is no such list. */
bool spec_parse(value_array *values, char *text);

/* Places arguments, and a result, as a call by @convention has them. */
void spec_place_arguments(value_array *values, const struct convention *convention);
void spec_place_result(struct value *value, const struct convention *convention);

/* For one of libc's commonest functions. It borrows from *@texts, which the caller frees. */
bool signature_from_prototype(struct signature *signature, const char *symbol,
                              const struct convention *convention, char **texts);

#endif
