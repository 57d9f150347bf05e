/* The C expressions of --value and --when: read once, and compiled for each function. */
#ifndef CLI_SYMBOLS_VALUES_EXPRESSION_H
#define CLI_SYMBOLS_VALUES_EXPRESSION_H

#include "cli/symbols/values/code.h"
#include "cli/symbols/values/scope.h"

#define EXPRESSION_MAX_LENGTH 1024
#define EXPRESSION_MAX_DEPTH 64

enum node_kind {
	NODE_INTEGER,
	NODE_REAL,
	NODE_STRING,
	NODE_NAME,
	NODE_MEMBER, /* by . or -> */
	NODE_METHOD, /* a member with () after it */
	NODE_INDEX,
	NODE_CAST,
	NODE_UNARY,
	NODE_BINARY,
	NODE_BUFFER, /* address@length */
	NODE_CHOICE,
};

/* Part of an expression's text. */
struct text_span {
	size_t start, length;
};

struct binary_operator {
	const char *sign;
	unsigned precedence;
	enum step_op op;
	unsigned relations; /* for STEP_RELATE */
};

struct node {
	enum node_kind kind;
	struct text_span span; /* of its name, literal or sign */
	struct node *operands[3];
	const struct binary_operator *binary;
	char *text;       /* a name, or the bytes of a string or a character */
	size_t length;    /* of those bytes */
	uint64_t integer; /* or the stars of a cast */
	double real;
	struct type type; /* of an integer, or of a cast that has no @text */
	bool arrow;       /* a member follows -> */
	bool tagged;      /* the cast's type follows `struct` or the like */
};

struct expression {
	char *text;
	struct node *root;
	ARRAY(struct node *) nodes;
	char *error; /* the latest: what is wrong, a line that marks where, and maybe a hint */
};

/* These return false after setting the error. The expression is to be freed either way. */
bool expression_parse(struct expression *expression, const char *text);

/* The function that an expression is about. */
struct subject {
	struct scope *scope;
	struct viewpoint viewpoint;
	const struct convention *convention;
	value_array *arguments; /* NULL if they are not known */
	bool is_clone;
	bool is_import; /* its site is in the caller's module, so its globals cannot be reached */
};

/* Adds the fields that show the expression's value. On failure the code is as it was. */
bool expression_compile_value(struct expression *expression, struct subject *subject,
                              struct bytecode *code);
/* The same for steps that leave a word, which is not 0 if the expression holds. */
bool expression_compile_condition(struct expression *expression, struct subject *subject,
                                  struct bytecode *code);

/* Sets the error, and returns false. Lines after the first of @format come after the mark. */
bool expression_fail(struct expression *expression, struct text_span span, const char *format, ...)
	PRINTF_LIKE(3, 4);

void expression_free(struct expression *expression);

/* Where the expression in "PATTERN=EXPRESSION" starts, or NULL. A pattern may name an operator=. */
const char *expression_find(const char *text);

#endif
