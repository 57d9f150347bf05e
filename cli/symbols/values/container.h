/* C++'s smart pointers, atomics, arrays and vectors, in libstdc++ and libc++. */
#ifndef CLI_SYMBOLS_VALUES_CONTAINER_H
#define CLI_SYMBOLS_VALUES_CONTAINER_H

#include "cli/symbols/values/code.h"
#include "cli/symbols/values/scope.h"

/* From one of the first three to the pointer, number or array in it. It adds no step. */
bool operand_unwrap(struct scope *scope, struct operand *operand);

/* These take a vector or a string too, and return false for all else. */

/* To a pointer to its first element, if it is not an array. */
bool operand_to_elements(struct scope *scope, struct bytecode *code, struct operand *operand);
bool operand_to_size(struct scope *scope, struct bytecode *code, struct operand *operand);

#endif
