/* From a value to the fields that show it: one for a number or a text, several for a struct. */
#ifndef CLI_SYMBOLS_VALUES_FIELDS_H
#define CLI_SYMBOLS_VALUES_FIELDS_H

#include "cli/symbols/values/code.h"
#include "cli/symbols/values/scope.h"

/* As many as fit, leaving @spare fields. What has no known place is left out. */
void fields_add_arguments(struct scope *scope, struct bytecode *code, value_array *arguments,
                          size_t spare);
void fields_add_result(struct scope *scope, struct bytecode *code, struct value *result);
/* The buffers that the function fills, for the fields that fields_add_arguments() left absent. */
void fields_add_filled(struct bytecode *code, const struct bytecode *entry,
                       struct signature *signature);

/* What the user has asked for by this @name. False if it cannot be shown; the code is then spoilt.
 */
bool fields_add_operand(struct scope *scope, struct bytecode *code, const char *name,
                        struct operand operand);

#endif
