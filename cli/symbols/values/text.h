/* Finding the characters of a C string, a char array, a std::string or a std::string_view. */
#ifndef CLI_SYMBOLS_VALUES_TEXT_H
#define CLI_SYMBOLS_VALUES_TEXT_H

#include "cli/symbols/values/code.h"
#include "cli/symbols/values/scope.h"

bool type_is_text(struct scope *scope, struct type *type);

/*
 * Brings @operand IN_TEXT. Any pointer is taken for a C string. False if it is of another type, or
 * lies in no known place.
 */
bool operand_to_text(struct scope *scope, struct bytecode *code, struct operand *operand);

/* The members of something that refers to a run of elements. */
struct view {
	struct member address, length;
};

/* Whether it is one of Rust's, such as &[u32]. */
bool type_is_slice(struct type *type, struct view *view);

#endif
