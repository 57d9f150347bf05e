/* Reads the <name> of the Itanium C++ ABI's mangling. Each step returns NULL when it is lost. */
#include "symbols/qualified.h"

#include "base/string.h"
#include "common/glob.h"
#include "common/macros.h"
#include "common/pattern.h"

#define RUST_HASH_LENGTH 17
#define LONGEST_NAME 2048
#define MAX_DEPTH 40

struct substring {
	const char *text;
	size_t length;
};

struct name_buffer {
	char *name;
	size_t length, size;    /* @length may pass @size */
	bool bare;              /* without template arguments and ABI tags */
	unsigned depth;         /* of types within template arguments */
	struct substring class; /* the latest component, after which constructors are named */
	size_t seen_count;
	struct {
		uint16_t start, end;
	} seen[36]; /* what a substitution can stand for */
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

/* A letter of code, then the spelling. */
static const char builtins[][20] = {
	"vvoid",        "wwchar_t",
	"bbool",        "cchar",
	"asigned char", "hunsigned char",
	"sshort",       "tunsigned short",
	"iint",         "junsigned int",
	"llong",        "munsigned long",
	"xlong long",   "yunsigned long long",
	"n__int128",    "ounsigned __int128",
	"ffloat",       "ddouble",
	"elong double", "g__float128",
	"z...",
};
static const char modifiers[][12] = { "P*",         "R&",         "O&&",       "K const",
	                              "V volatile", "r restrict", "C _Complex" };
static const char number_suffixes[][5] = { "i", "ju", "ll", "mul", "xll", "yull" };

#define spelling(table, code) \
	find_spelling((const char *)&(table), ARRAY_SIZE(table), sizeof(*(table)), code)

static const char *find_spelling(const char *table, size_t count, size_t size, char code)
{
	for (; count--; table += size)
		if (*table == code)
			return table + 1;
	return NULL;
}

static bool is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

static struct substring piece_of(const char *text)
{
	return (struct substring){ text, string_length(text) };
}

static void put(struct name_buffer *out, struct substring piece)
{
	if (out->bare && out->depth)
		return;
	if (out->length + piece.length <= out->size)
		bytes_copy(out->name + out->length, piece.text, piece.length);
	out->length += piece.length;
}

static void put_text(struct name_buffer *out, const char *text)
{
	put(out, piece_of(text));
}

static void put_bracket(struct name_buffer *out, const char *bracket)
{
	if (out->length && out->length <= out->size && out->name[out->length - 1] == *bracket)
		put_text(out, " ");
	put_text(out, bracket);
}

/* Adds to the name that began at @start. */
static void put_component(struct name_buffer *out, size_t start, const char *prefix,
                          struct substring piece)
{
	put_text(out, out->length > start ? "::" : "");
	put_text(out, prefix);
	put(out, piece);
	out->class = piece;
}

static void remember(struct name_buffer *out, size_t start)
{
	if (out->seen_count < ARRAY_SIZE(out->seen) &&
	    out->length <= min(out->size, UINT16_MAX + 0U)) {
		out->seen[out->seen_count].start = (uint16_t)start;
		out->seen[out->seen_count++].end = (uint16_t)out->length;
	}
}

/* A length, and that many letters. */
static const char *read_identifier(const char *at, struct substring *piece)
{
	uint64_t length;

	at = string_to_number(at, 10, &length);
	if (!at)
		return NULL;
	for (uint64_t i = 0; i < length; i++)
		if (!at[i])
			return NULL;
	*piece = (struct substring){ at, (size_t)length };
	return at + length;
}

static const char *skip_past(const char *at, char letter)
{
	at = string_find(at, letter);
	return at ? at + 1 : NULL;
}

static const char *read_name(const char *at, struct name_buffer *out);
static const char *read_type(const char *at, struct name_buffer *out);

/* Types or values, up to an E. */
static const char *read_list(const char *at, struct name_buffer *out)
{
	for (size_t start = out->length; at && *at != 'E';) {
		put_text(out, out->length > start && !starts_with(at, "JE") ? ", " : "");
		at = read_type(at, out);
	}
	return at ? at + 1 : NULL;
}

static const char *read_template_arguments(const char *at, struct name_buffer *out)
{
	struct substring class = out->class;

	out->depth++;
	put_bracket(out, "<");
	at = read_list(at, out);
	put_bracket(out, ">");
	out->depth--;
	out->class = class;
	return at;
}

static const char *read_literal(const char *at, struct name_buffer *out)
{
	const char *suffix = spelling(number_suffixes, *at), *end;

	if (starts_with(at, "b0E") || starts_with(at, "b1E")) {
		put_text(out, at[1] == '1' ? "true" : "false");
		return at + 3;
	}
	put_text(out, suffix ? "" : "(");
	at = suffix ? at + 1 : read_type(at, out);
	end = at ? skip_past(at, 'E') : NULL;
	if (!end)
		return NULL;
	put_text(out, suffix ? "" : ")");
	put_text(out, *at == 'n' ? "-" : "");
	at += *at == 'n';
	put(out, (struct substring){ at, (size_t)(end - 1 - at) });
	put_text(out, suffix ?: "");
	return end;
}

/* Functions, arrays and the like are read but not spelled, so only a wildcard matches them. */
static const char *read_compound(const char *at, struct name_buffer *out)
{
	const char *modifier = spelling(modifiers, *at);

	if (modifier) {
		at = read_type(at + 1, out);
		put_text(out, modifier);
		return at;
	}
	put_text(out, "?");
	if (*at == 'F')
		return read_list(at + 1, out);
	if (*at == 'M')
		at = read_type(at + 1, out);
	else if (*at == 'T')
		return skip_past(at, '_');
	else if (*at == 'A' || starts_with(at, "Dv"))
		at = skip_past(at, '_');
	else
		at = starts_with(at, "Dp") ? at + 2 : NULL;
	return at ? read_type(at, out) : NULL;
}

static const char *read_type(const char *at, struct name_buffer *out)
{
	const char *builtin = spelling(builtins, *at);
	size_t start = out->length;

	if (out->depth > MAX_DEPTH)
		return NULL;
	if (builtin || (*at == 'D' && is_one_of(at[1], "acdefhinsu"))) {
		put_text(out, builtin ?: "?");
		return at + (builtin ? 1 : 2);
	}
	out->depth++;
	if (*at == 'L') {
		at = read_literal(at + 1, out);
	} else if (*at == 'J' || *at == 'I') {
		at = read_list(at + 1, out);
	} else if (*at == 'N' || *at == 'S' || *at == 'W' || is_digit(*at)) {
		at = read_name(at, out);
	} else {
		at = read_compound(at, out);
		remember(out, start);
	}
	out->depth--;
	return at;
}

/* What follows an S. */
static const char *read_substitution(const char *at, struct name_buffer *out, size_t start)
{
	const char *class = spelling(abbreviations, *at), *end = skip_past(at, '_');
	size_t index = *at == '_' ? 0 : (size_t)(is_digit(*at) ? *at - '0' + 1 : *at - 'A' + 11);

	if (class || *at == 't') {
		put_component(out, start, "", piece_of("std"));
		if (class)
			put_component(out, start, "", piece_of(class));
		return at + 1;
	}
	if (end && end - at <= 2 && index < out->seen_count)
		put(out,
		    (struct substring){ out->name + out->seen[index].start,
		                        (size_t)(out->seen[index].end - out->seen[index].start) });
	else
		put_text(out, "?");
	return end;
}

static const char *read_operator(const char *at, struct name_buffer *out, size_t start)
{
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (at[0] == operators[i][0] && at[1] == operators[i][1]) {
			put_component(out, start, "operator", piece_of(operators[i] + 2));
			return at + 2;
		}
	}
	return NULL;
}

static const char *read_component(const char *at, struct name_buffer *out, size_t start)
{
	struct substring piece;

	while (at && *at == 'W') { /* a C++20 module, or a partition */
		at = read_identifier(at + 1 + (at[1] == 'P'), &piece);
		remember(out, out->length);
	}
	if (!at)
		return NULL;
	if (*at == 'L') /* internal linkage */
		at++;
	if ((*at == 'C' || *at == 'D') && is_digit(at[1]) && out->length) {
		put_component(out, start, *at == 'D' ? "~" : "", out->class);
		return at + 2;
	}
	if (!is_digit(*at))
		return read_operator(at, out, start);

	at = read_identifier(at, &piece);
	if (!at)
		return NULL;
	if (string_after(piece.text, "_GLOBAL__N"))
		piece = piece_of("(anonymous namespace)");
	/* Rust's older mangling ends in a hash, and has no parameters after it. */
	if (piece.length != RUST_HASH_LENGTH || *piece.text != 'h' || *at != 'E' ||
	    (at[1] && at[1] != '.'))
		put_component(out, start, "", piece);
	return at;
}

static const char *read_abi_tags(const char *at, struct name_buffer *out)
{
	struct substring tag;

	while (at && *at == 'B') {
		at = read_identifier(at + 1, &tag);
		if (at && !out->bare) {
			put_text(out, "[abi:");
			put(out, tag);
			put_text(out, "]");
		}
	}
	return at;
}

/* Outside N and E, a name is one component, perhaps in std, and its template arguments. */
static const char *read_name(const char *at, struct name_buffer *out)
{
	bool nested = *at == 'N', in_std;
	size_t start = out->length;

	for (at += nested; nested && is_one_of(*at, "rVKRO");)
		at++;
	do {
		char kind = *at;

		in_std = starts_with(at, "St");
		if (kind == 'S')
			at = read_substitution(at + 1, out, start);
		else if (kind == 'I')
			at = read_template_arguments(at + 1, out);
		else
			at = read_abi_tags(read_component(at, out, start), out);
		if (kind != 'S')
			remember(out, start);
		if (kind == 'I' && !nested)
			break;
	} while (at &&
	         (nested ? *at != 'E' : in_std || (*at == 'I' && (out->depth || !out->bare))));
	return at ? at + nested : NULL;
}

static size_t spell(const char *symbol, char *name, size_t size, bool bare)
{
	const char *at = string_after(symbol, "_Z");
	struct name_buffer out;

	if (!at)
		return 0;
	bytes_fill(&out, 0, sizeof(out));
	out.name = name;
	out.size = size;
	out.bare = bare;
	return read_name(at, &out) && out.length <= size ? out.length : 0;
}

size_t qualified_name(const char *symbol, char *name, size_t size)
{
	return spell(symbol, name, size, true);
}

bool symbol_matches(const char *pattern, const char *symbol, const char *path)
{
	/* The thread that loads a module may have little stack. */
	static char name[LONGEST_NAME + 1];
	size_t length =
		spell(symbol, name, LONGEST_NAME, false) ?: spell(symbol, name, LONGEST_NAME, true);

	name[length] = '\0';
	return pattern_matches(pattern, length ? name : symbol, symbol, path);
}
