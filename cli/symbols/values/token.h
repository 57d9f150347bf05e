/* The words, literals and signs of an expression. */
#ifndef CLI_SYMBOLS_VALUES_TOKEN_H
#define CLI_SYMBOLS_VALUES_TOKEN_H

#include "cli/symbols/values/expression.h"

enum token_kind {
	TOKEN_END,
	TOKEN_NAME, /* with its namespaces */
	TOKEN_NUMBER,
	TOKEN_QUOTED,
	TOKEN_SIGN,
};

struct token {
	enum token_kind kind;
	struct text_span span;
};

/* The first token of @text from @at on. */
struct token token_at(const char *text, size_t at);

/* Fills in the @node whose span is a number, or is in quotes. Fails as expression_fail() does. */
bool token_read_number(struct expression *expression, struct node *node);
bool token_read_quoted(struct expression *expression, struct node *node);

#endif
