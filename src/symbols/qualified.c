/* Reads the <name> of the Itanium C++ ABI's mangling. Each step returns NULL when it is lost. */
#include "symbols/qualified.h"

#include "base/string.h"
#include "common/macros.h"

#define RUST_HASH_LENGTH 17

struct piece {
	const char *text;
	size_t length;
};

struct output {
	char *name;
	size_t length, size; /* @length may pass @size */
	struct piece class;  /* the latest component, after which constructors are named */
};

/* Two letters of code, then the spelling. */
static const char operators[][12] = {
	"nw new", "na new[]", "dl delete", "da delete[]", "ps+",   "ng-",   "ad&",  "de*",
	"co~",    "pl+",      "mi-",       "ml*",         "dv/",   "rm%",   "an&",  "or|",
	"eo^",    "aS=",      "pL+=",      "mI-=",        "mL*=",  "dV/=",  "rM%=", "aN&=",
	"oR|=",   "eO^=",     "ls<<",      "rs>>",        "lS<<=", "rS>>=", "eq==", "ne!=",
	"lt<",    "gt>",      "le<=",      "ge>=",        "ss<=>", "nt!",   "aa&&", "oo||",
	"pp++",   "mm--",     "cm,",       "pm->*",       "pt->",  "cl()",  "ix[]",
};

/* What follows the S of an abbreviation, then the class in std. */
static const char abbreviations[][16] = {
	"aallocator",     "bbasic_string",  "sbasic_string",
	"ibasic_istream", "obasic_ostream", "dbasic_iostream",
};

static bool is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

static struct piece piece_of(const char *text)
{
	return (struct piece){ text, string_length(text) };
}

static void put(struct output *out, struct piece piece)
{
	if (out->length + piece.length <= out->size)
		bytes_copy(out->name + out->length, piece.text, piece.length);
	out->length += piece.length;
}

static void put_component(struct output *out, const char *prefix, struct piece piece)
{
	if (out->length)
		put(out, piece_of("::"));
	put(out, piece_of(prefix));
	put(out, piece);
	out->class = piece;
}

/* A length, and that many letters. */
static const char *read_identifier(const char *at, struct piece *piece)
{
	uint64_t length;

	at = string_to_number(at, 10, &length);
	if (!at)
		return NULL;
	for (uint64_t i = 0; i < length; i++)
		if (!at[i])
			return NULL;
	*piece = (struct piece){ at, (size_t)length };
	return at + length;
}

static const char *skip_past(const char *at, char letter)
{
	at = string_find(at, letter);
	return at ? at + 1 : NULL;
}

/* Skips one token of a template argument, and counts the brackets that E closes. */
static const char *skip_token(const char *at, int *depth)
{
	struct piece unused;

	if (!at[0] || !at[1])
		return at[0] == 'E' && !--*depth ? at + 1 : NULL;
	if (is_digit(*at))
		return read_identifier(at, &unused);
	switch (*at) {
	case 'E':
		--*depth;
		return at + 1;
	case 'L': /* a number of a built-in type, or else something with names inside */
		if (at[1] >= 'a' && at[1] <= 'z')
			return skip_past(at, 'E');
		return NULL;
	case 'F':
	case 'I':
	case 'J':
	case 'N':
		++*depth;
		return at + 1;
	case 'S':
		return at[1] >= 'a' && at[1] <= 'z' ? at + 2 : skip_past(at, '_');
	case 'A':
	case 'T':
		return skip_past(at, '_');
	case 'D':
		if (at[1] == 't' || at[1] == 'T')
			return NULL;
		return at[1] == 'v' ? skip_past(at, '_') : at + 2;
	case 'U':
	case 'X':
	case 'Z':
		return NULL;
	default:
		return at + 1;
	}
}

static const char *skip_template_arguments(const char *at)
{
	int depth = 0;

	do
		at = skip_token(at, &depth);
	while (at && depth);
	return at;
}

static const char *read_standard(const char *at, struct output *out)
{
	put_component(out, "", piece_of("std"));
	if (*at == 't')
		return at + 1;
	for (size_t i = 0; i < ARRAY_SIZE(abbreviations); i++) {
		if (*at == abbreviations[i][0]) {
			put_component(out, "", piece_of(abbreviations[i] + 1));
			return at + 1;
		}
	}
	return NULL;
}

static const char *read_operator(const char *at, struct output *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (at[0] == operators[i][0] && at[1] == operators[i][1]) {
			put_component(out, "operator", piece_of(operators[i] + 2));
			return at + 2;
		}
	}
	return NULL;
}

static const char *read_component(const char *at, struct output *out)
{
	struct piece piece;

	if (*at == 'L') /* internal linkage */
		at++;
	if (*at == 'S')
		return read_standard(at + 1, out);
	if ((*at == 'C' || *at == 'D') && is_digit(at[1]) && out->length) {
		put_component(out, *at == 'D' ? "~" : "", out->class);
		return at + 2;
	}
	if (!is_digit(*at))
		return read_operator(at, out);

	at = read_identifier(at, &piece);
	if (!at)
		return NULL;
	if (string_after(piece.text, "_GLOBAL__N"))
		piece = piece_of("(anonymous namespace)");
	/* Rust's older mangling ends in a hash, and has no parameters after it. */
	if (piece.length != RUST_HASH_LENGTH || *piece.text != 'h' || *at != 'E' ||
	    (at[1] && at[1] != '.'))
		put_component(out, "", piece);
	return at;
}

static const char *read_nested(const char *at, struct output *out)
{
	struct piece unused;

	while (*at && string_find("rVKRO", *at))
		at++;
	while (at && *at != 'E') {
		if (*at == 'B') /* an ABI tag */
			at = read_identifier(at + 1, &unused);
		else if (*at == 'I')
			at = skip_template_arguments(at);
		else
			at = read_component(at, out);
	}
	return at;
}

size_t qualified_name(const char *symbol, char *name, size_t size)
{
	struct output out = { .name = name, .size = size };
	const char *at = string_after(symbol, "_Z");

	if (!at)
		return 0;
	if (*at == 'N') {
		at = read_nested(at + 1, &out);
	} else {
		if (string_after(at, "St"))
			at = read_component(at, &out);
		at = read_component(at, &out);
	}
	return at && out.length <= size ? out.length : 0;
}
