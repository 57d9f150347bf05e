/* From an expression's text to its tree, by C's grammar. No type is known yet. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/base/text.h"
#include "cli/symbols/values/token.h"

#define MAX_STARS 8

static const struct binary_operator operators[] = {
	{ "||", 1, STEP_EITHER, 0 },
	{ "&&", 2, STEP_BOTH, 0 },
	{ "|", 3, STEP_OR, 0 },
	{ "^", 4, STEP_XOR, 0 },
	{ "&", 5, STEP_AND, 0 },
	{ "==", 6, STEP_RELATE, RELATION_EQUAL },
	{ "!=", 6, STEP_RELATE, RELATION_LESS | RELATION_GREATER },
	{ "<", 7, STEP_RELATE, RELATION_LESS },
	{ "<=", 7, STEP_RELATE, RELATION_LESS | RELATION_EQUAL },
	{ ">", 7, STEP_RELATE, RELATION_GREATER },
	{ ">=", 7, STEP_RELATE, RELATION_GREATER | RELATION_EQUAL },
	{ "@", 8, STEP_TEXT, 0 },
	{ "<<", 9, STEP_LEFT, 0 },
	{ ">>", 9, STEP_RIGHT, 0 },
	{ "+", 10, STEP_ADD, 0 },
	{ "-", 10, STEP_SUBTRACT, 0 },
	{ "*", 11, STEP_MULTIPLY, 0 },
	{ "/", 11, STEP_DIVIDE, 0 },
	{ "%", 11, STEP_REMAINDER, 0 },
};

/* The names that C's headers give to what a spec has words for. */
static const char *const aliases[][2] = {
	{ "int8_t", "i8" },   { "uint8_t", "u8" },   { "int16_t", "i16" },   { "uint16_t", "u16" },
	{ "int32_t", "i32" }, { "uint32_t", "u32" }, { "int64_t", "i64" },   { "uint64_t", "u64" },
	{ "size_t", "u64" },  { "ssize_t", "i64" },  { "uintptr_t", "u64" }, { "intptr_t", "i64" },
	{ "_Bool", "bool" },
};

struct expression_parser {
	struct expression *expression;
	struct token token;
	unsigned depth;
};

bool expression_fail(struct expression *expression, struct text_span span, const char *format, ...)
{
	char *before = xstrndup(expression->text, span.start), *shown = text_printable(before);
	char *whole = text_printable(expression->text), *message, marks[41] = "^";
	va_list arguments;
	int first;

	va_start(arguments, format);
	if (vasprintf(&message, format, arguments) < 0)
		message = xstrdup(format);
	va_end(arguments);
	first = (int)strcspn(message, "\n");
	memset(marks + 1, '~', min(max(span.length, (size_t)1), sizeof(marks) - 1) - 1);
	free(expression->error);
	expression->error = xasprintf("%.*s\n  %s\n  %*s%s%s", first, message, whole,
	                              (int)text_width(shown), "", marks, message + first);
	free(message);
	free(whole);
	free(shown);
	free(before);
	return false;
}

static void advance(struct expression_parser *parser)
{
	struct text_span span = parser->token.span;

	parser->token = token_at(parser->expression->text, span.start + span.length);
}

static bool at_word(const struct expression_parser *parser, const char *word)
{
	struct text_span span = parser->token.span;

	return span.length == strlen(word) &&
	       !strncmp(parser->expression->text + span.start, word, span.length);
}

static bool take(struct expression_parser *parser, const char *word)
{
	bool found = at_word(parser, word);

	if (found)
		advance(parser);
	return found;
}

static struct node *expected(struct expression_parser *parser, const char *what)
{
	const char *hint = at_word(parser, "=")   ? "\nTo compare, write ==."
	                   : at_word(parser, "(") ? "\nA function cannot be called here."
	                   : at_word(parser, ",") ? "\nGive each value an option of its own."
	                                          : "";

	expression_fail(parser->expression, parser->token.span, "expected %s%s", what, hint);
	return NULL;
}

/* At the token in hand, which it takes. */
static struct node *new_node(struct expression_parser *parser, enum node_kind kind,
                             struct node *first)
{
	struct node *node = *array_push(&parser->expression->nodes, xcalloc(1, sizeof(*node)));

	*node = (struct node){ .kind = kind, .span = parser->token.span, .operands = { first } };
	advance(parser);
	return node;
}

static char *text_of(const struct expression_parser *parser, struct text_span span)
{
	return xstrndup(parser->expression->text + span.start, span.length);
}

static struct node *parse_choice(struct expression_parser *parser);

static struct node *parse_name(struct expression_parser *parser)
{
	bool truth = at_word(parser, "true") || at_word(parser, "false");
	bool null = at_word(parser, "NULL") || at_word(parser, "nullptr");
	struct node *node = new_node(parser, truth || null ? NODE_INTEGER : NODE_NAME, NULL);

	if (node->kind == NODE_NAME)
		node->text = text_of(parser, node->span);
	node->integer = truth && parser->expression->text[node->span.start] == 't';
	node->type = type_builtin(truth ? TRACE_TYPE_BOOL : TRACE_TYPE_POINTER, 1);
	return node;
}

static struct node *parse_primary(struct expression_parser *parser)
{
	enum token_kind kind = parser->token.kind;
	struct node *node;

	if (kind == TOKEN_NAME)
		return parse_name(parser);
	if (take(parser, "(")) {
		node = parse_choice(parser);
		return !node || take(parser, ")") ? node : expected(parser, "')'");
	}
	if (kind != TOKEN_NUMBER && kind != TOKEN_QUOTED)
		return expected(parser, "a name, a number or a string");
	node = new_node(parser, NODE_INTEGER, NULL);
	return (kind == TOKEN_NUMBER ? token_read_number : token_read_quoted)(parser->expression,
	                                                                      node)
	               ? node
	               : NULL;
}

static bool take_empty_call(struct expression_parser *parser)
{
	struct expression_parser ahead = *parser;

	if (!take(&ahead, "(") || !take(&ahead, ")"))
		return false;
	*parser = ahead;
	return true;
}

static struct node *parse_postfix(struct expression_parser *parser)
{
	struct node *node = parse_primary(parser);

	while (node) {
		bool arrow = take(parser, "->");

		if (arrow || take(parser, ".")) {
			if (parser->token.kind != TOKEN_NAME)
				return expected(parser, "the name of a member");
			node = new_node(parser, NODE_MEMBER, node);
			node->text = text_of(parser, node->span);
			node->arrow = arrow;
			if (take_empty_call(parser))
				node->kind = NODE_METHOD;
		} else if (at_word(parser, "[")) {
			node = new_node(parser, NODE_INDEX, node);
			if (!(node->operands[1] = parse_choice(parser)))
				return NULL;
			if (!take(parser, "]"))
				return expected(parser, "']'");
		} else {
			break;
		}
	}
	return node;
}

static void skip_qualifiers(struct expression_parser *parser)
{
	while (take(parser, "const") || take(parser, "volatile"))
		;
}

/* Such as "unsigned long int". */
static bool take_integer_type(struct expression_parser *parser, struct type *type)
{
	enum trace_type shown = TRACE_TYPE_CHAR;
	size_t start = parser->token.span.start;
	unsigned size = 4;

	for (;; skip_qualifiers(parser)) {
		if (take(parser, "unsigned"))
			shown = TRACE_TYPE_UNSIGNED;
		else if (take(parser, "signed"))
			shown = TRACE_TYPE_SIGNED;
		else if (take(parser, "char"))
			size = 1;
		else if (take(parser, "short"))
			size = 2;
		else if (take(parser, "long"))
			size = 8;
		else if (!take(parser, "int"))
			break;
	}
	*type = type_builtin(shown == TRACE_TYPE_CHAR && size > 1 ? TRACE_TYPE_SIGNED : shown,
	                     size);
	return parser->token.span.start != start;
}

static bool take_builtin_type(struct expression_parser *parser, struct type *type)
{
	const char *name;
	char *word;
	bool found;

	if (take_integer_type(parser, type))
		return true;
	*type = (struct type){ 0 };
	word = text_of(parser, parser->token.span);
	name = strncmp(word, "std::", strlen("std::")) ? word : word + strlen("std::");
	found = type_by_word(word, type) || at_word(parser, "void");
	for (size_t i = 0; i < ARRAY_SIZE(aliases) && !found; i++)
		found = !strcmp(name, aliases[i][0]) && type_by_word(aliases[i][1], type);
	free(word);
	if (found)
		advance(parser);
	return found;
}

static bool at_one_of(const struct expression_parser *parser, const char *signs)
{
	return parser->token.span.length == 1 &&
	       strchr(signs, parser->expression->text[parser->token.span.start]);
}

/* A name in parentheses is a type if stars follow it, or if an operand follows them. */
static bool take_cast(struct expression_parser *parser, struct node *cast)
{
	bool builtin, operand_follows;

	if (!take(parser, "("))
		return false;
	skip_qualifiers(parser);
	cast->tagged = take(parser, "struct") || take(parser, "union") || take(parser, "class") ||
	               take(parser, "enum");
	cast->span = parser->token.span;
	if (parser->token.kind != TOKEN_NAME)
		return false;
	builtin = !cast->tagged && take_builtin_type(parser, &cast->type);
	if (!builtin)
		advance(parser);
	for (skip_qualifiers(parser); cast->integer < MAX_STARS && take(parser, "*");
	     skip_qualifiers(parser))
		cast->integer++;
	if (!take(parser, ")"))
		return false;
	operand_follows =
		parser->token.kind != TOKEN_END &&
		(parser->token.kind != TOKEN_SIGN || at_one_of(parser, builtin ? "(~!*&-" : "(~!"));
	if (!operand_follows && !cast->integer && !cast->tagged)
		return false;
	cast->text = builtin ? NULL : text_of(parser, cast->span);
	return true;
}

static struct node *parse_unary(struct expression_parser *parser)
{
	struct node cast = { .kind = NODE_CAST }, *node;
	struct expression_parser ahead = *parser;

	if (++parser->depth > EXPRESSION_MAX_DEPTH) {
		expression_fail(parser->expression, parser->token.span,
		                "this is nested too deeply");
		return NULL;
	}
	if (take_cast(&ahead, &cast)) {
		node = new_node(parser, NODE_CAST, NULL);
		*node = cast;
		parser->token = ahead.token;
	} else if (at_one_of(parser, "*&-+~!")) {
		node = new_node(parser, NODE_UNARY, NULL);
	} else {
		node = parse_postfix(parser);
		parser->depth--;
		return node;
	}
	node->operands[0] = parse_unary(parser);
	parser->depth--;
	return node->operands[0] ? node : NULL;
}

static const struct binary_operator *operator_at(const struct expression_parser *parser)
{
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
		if (at_word(parser, operators[i].sign))
			return &operators[i];
	return NULL;
}

static struct node *parse_binary(struct expression_parser *parser, unsigned above)
{
	struct node *node = parse_unary(parser);
	const struct binary_operator *binary;

	while (node && (binary = operator_at(parser)) && binary->precedence > above) {
		node = new_node(parser, binary->op == STEP_TEXT ? NODE_BUFFER : NODE_BINARY, node);
		node->binary = binary;
		if (!(node->operands[1] = parse_binary(parser, binary->precedence)))
			return NULL;
	}
	return node;
}

static struct node *parse_choice(struct expression_parser *parser)
{
	struct node *node = parse_binary(parser, 0);

	if (!node || !at_word(parser, "?"))
		return node;
	node = new_node(parser, NODE_CHOICE, node);
	if (!(node->operands[1] = parse_choice(parser)))
		return NULL;
	if (!take(parser, ":"))
		return expected(parser, "':'");
	node->operands[2] = parse_choice(parser);
	return node->operands[2] ? node : NULL;
}

bool expression_parse(struct expression *expression, const char *text)
{
	struct expression_parser parser = { .expression = expression };
	size_t length;

	text += strspn(text, " \t\r\n");
	for (length = strlen(text); length && strchr(" \t\r\n", text[length - 1]);)
		length--;
	*expression = (struct expression){ .text = xstrndup(text, length) };
	if (length > EXPRESSION_MAX_LENGTH) {
		expression->error =
			xasprintf("an expression has at most %d bytes", EXPRESSION_MAX_LENGTH);
		return false;
	}
	advance(&parser);
	expression->root = parse_choice(&parser);
	if (expression->root && parser.token.kind != TOKEN_END)
		expression->root = expected(&parser, "an operator or the end");
	return expression->root;
}

void expression_free(struct expression *expression)
{
	array_for_each(node, &expression->nodes) {
		free((*node)->text);
		free(*node);
	}
	array_free(&expression->nodes);
	free(expression->text);
	free(expression->error);
}

const char *expression_find(const char *text)
{
	const char *sign = strchr(text, '='), *name = strstr(text, "operator"), *end;

	if (!sign || !name || name > sign)
		return sign ? sign + 1 : NULL;
	name += strlen("operator");
	end = name + strspn(name, "+-*/%^&|<>!=");
	if (sign >= end)
		return sign + 1;
	/* The last "=" among the signs parts the two, unless a module or parameters come first. */
	sign = *end == '@' || (*end == '(' && strstr(end, ")="))
	               ? strchr(end, '=')
	               : memrchr(name, '=', (size_t)(end - name));
	return sign ? sign + 1 : NULL;
}
