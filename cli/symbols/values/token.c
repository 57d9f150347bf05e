#include "cli/symbols/values/token.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

static bool is_letter(char c)
{
	return isalpha((unsigned char)c) || c == '_' || c == '$' || c & 0x80;
}

static bool is_digit(char c)
{
	return isdigit((unsigned char)c);
}

static size_t name_length(const char *text)
{
	size_t length = 0;

	for (;;) {
		if (is_letter(text[length]) || (length && is_digit(text[length])))
			length++;
		else if (!strncmp(text + length, "::", 2) && is_letter(text[length + 2]))
			length += 2;
		else
			return length;
	}
}

static size_t number_length(const char *text)
{
	bool hex = !strncasecmp(text, "0x", 2);
	size_t length = 1;

	while (is_letter(text[length]) || is_digit(text[length]) || text[length] == '.' ||
	       (!hex && text[length] && strchr("+-", text[length]) &&
	        strchr("eE", text[length - 1])))
		length++;
	return length;
}

/* To the end of @text, if the quote is not closed. */
static size_t quoted_length(const char *text)
{
	size_t length = 1;

	while (text[length] && text[length] != *text)
		length += text[length] == '\\' && text[length + 1] ? 2 : 1;
	return length + !!text[length];
}

static size_t sign_length(const char *text)
{
	static const char *const pairs[] = { "->", "<<", ">>", "<=", ">=", "==",
		                             "!=", "&&", "||", "++", "--" };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (!strncmp(text, pairs[i], 2))
			return 2;
	return 1;
}

struct token token_at(const char *text, size_t at)
{
	at += strspn(text + at, " \t\r\n");
	text += at;
	if (!*text)
		return (struct token){ TOKEN_END, { at, 0 } };
	if (name_length(text))
		return (struct token){ TOKEN_NAME, { at, name_length(text) } };
	if (is_digit(*text) || (*text == '.' && is_digit(text[1])))
		return (struct token){ TOKEN_NUMBER, { at, number_length(text) } };
	if (*text == '"' || *text == '\'')
		return (struct token){ TOKEN_QUOTED, { at, quoted_length(text) } };
	return (struct token){ TOKEN_SIGN, { at, sign_length(text) } };
}

/* The first type that holds the number, as in C. */
static struct type literal_type(uint64_t number, bool decimal, const char *suffix, size_t length)
{
	bool wide = memchr(suffix, 'l', length) || memchr(suffix, 'L', length);
	bool without_sign = memchr(suffix, 'u', length) || memchr(suffix, 'U', length);

	wide |= number > (decimal && !without_sign ? INT32_MAX : UINT32_MAX);
	without_sign |= number > (wide ? INT64_MAX : INT32_MAX);
	return type_builtin(without_sign ? TRACE_TYPE_UNSIGNED : TRACE_TYPE_SIGNED, wide ? 8 : 4);
}

bool token_read_number(struct expression *expression, struct node *node)
{
	const char *start = expression->text + node->span.start, *end = start + node->span.length;
	bool binary = !strncasecmp(start, "0b", 2) && is_digit(start[2]);
	char *rest;

	errno = 0;
	node->integer = strtoull(start + (binary ? 2 : 0), &rest, binary ? 2 : 0);
	if (rest + strspn(rest, "uUlL") == end) {
		node->type = literal_type(node->integer, *start != '0', rest, (size_t)(end - rest));
		return !errno ||
		       expression_fail(expression, node->span, "this does not fit in 64 bits");
	}
	node->kind = NODE_REAL;
	node->real = strtod(start, &rest);
	if (rest + (*rest == 'f') != end || !isfinite(node->real) ||
	    strspn(start, "0123456789") == (size_t)(rest - start))
		return expression_fail(expression, node->span, "this is not a number");
	return true;
}

/* Reads what follows a backslash, and moves on. -1 if C has no such escape. */
static int read_escape(const char **at)
{
	static const char letters[] = "abefnrtv\\'\"?", meanings[] = "\a\b\033\f\n\r\t\v\\'\"?";
	const char *letter = **at ? strchr(letters, **at) : NULL;
	bool hex = **at == 'x';
	char digits[4] = "";
	size_t count;

	*at += hex || letter;
	if (letter)
		return meanings[letter - letters];
	count = min(strspn(*at, hex ? "0123456789abcdefABCDEF" : "01234567"), hex ? 2U : 3U);
	memcpy(digits, *at, count);
	*at += count;
	return count ? (uint8_t)strtoul(digits, NULL, hex ? 16 : 8) : -1;
}

/* Single quotes make a string too, unless they hold one byte: the shell may need the others. */
bool token_read_quoted(struct expression *expression, struct node *node)
{
	const char *start = expression->text + node->span.start, *at = start + 1;

	node->text = xcalloc(node->span.length, 1);
	while (*at != *start) {
		struct text_span span = { (size_t)(at - expression->text), 2 };
		int byte = (uint8_t)*at++;

		if (!byte || (byte == '\\' && !*at))
			return expression_fail(expression, node->span, "this quote is not closed");
		if (byte == '\\' && (byte = read_escape(&at)) < 0)
			return expression_fail(expression, span, "C has no such escape");
		node->text[node->length++] = (char)byte;
	}
	node->kind = *start == '\'' && node->length == 1 ? NODE_INTEGER : NODE_STRING;
	node->integer = (uint64_t)(int8_t)*node->text;
	node->type = type_builtin(TRACE_TYPE_CHAR, 1);
	return true;
}
