/* What the two halves of the expression compiler share: names and access, and operators. */
#ifndef CLI_SYMBOLS_VALUES_COMPILER_H
#define CLI_SYMBOLS_VALUES_COMPILER_H

#include "cli/symbols/values/expression.h"

struct expression_compiler {
	struct expression *expression;
	struct subject *subject;
	struct bytecode *code;
};

/* All of these add the steps for @node, and return false after setting the error. */
bool compile_node(struct expression_compiler *compiler, const struct node *node,
                  struct operand *result);
/* For a number or a pointer, which ends up IN_WORD. */
bool compile_word(struct expression_compiler *compiler, const struct node *node,
                  struct operand *result);
bool compile_integer(struct expression_compiler *compiler, const struct node *node,
                     struct operand *result);

bool compile_name(struct expression_compiler *compiler, const struct node *node,
                  struct operand *result);
bool compile_member(struct expression_compiler *compiler, const struct node *node,
                    struct operand *result);
bool compile_method(struct expression_compiler *compiler, const struct node *node,
                    struct operand *result);
bool compile_index(struct expression_compiler *compiler, const struct node *node,
                   struct operand *result);
bool compile_cast(struct expression_compiler *compiler, const struct node *node,
                  struct operand *result);
bool compile_buffer(struct expression_compiler *compiler, const struct node *node,
                    struct operand *result);

/* False, with no error, unless @node names an enumerator of the type of @opposite. */
bool compile_enumerator(struct expression_compiler *compiler, const struct node *node,
                        struct operand opposite, struct operand *result);

/* Brings the @operand that came of @node IN_WORD. */
bool compiler_load(struct expression_compiler *compiler, const struct node *node,
                   struct operand *operand);
/* From a pointer IN_WORD to what it points to. */
bool compiler_follow(struct expression_compiler *compiler, const struct node *node,
                     struct operand *operand);
/* The size of what @pointer points to, with 1 for void. 0 after setting the error. */
uint64_t compiler_stride(struct expression_compiler *compiler, const struct node *node,
                         struct type *pointer);

/* Fails with "TYPE @problem". */
bool compiler_refuse(struct expression_compiler *compiler, const struct node *node,
                     struct type *type, const char *problem);

/* N if @node is `argN` and no parameter has that name; else 0. */
unsigned compiler_argument_number(const struct expression_compiler *compiler,
                                  const struct node *node);

#endif
