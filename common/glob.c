#include "common/glob.h"

int hex_number(const char *digits, size_t count)
{
	int number = 0;

	for (; count--; digits++) {
		if (!is_one_of(*digits, "0123456789abcdef"))
			return -1;
		number = number * 16 + (*digits <= '9' ? *digits - '0' : *digits - 'a' + 10);
	}
	return number;
}

/* Reads one letter, which may be quoted, or written as \xNN. */
static unsigned char take_letter(const char **pattern, const char *end)
{
	if (end - *pattern >= 4 && starts_with(*pattern, "\\x") && hex_number(*pattern + 2, 2) >= 0)
		return (unsigned char)hex_number((*pattern += 4) - 2, 2);
	if (**pattern == '\\' && *pattern + 1 < end)
		++*pattern;
	return (unsigned char)*(*pattern)++;
}

/* @pattern follows a [. Returns what follows its ], or NULL if there is none. */
static const char *match_set(const char *pattern, const char *end, unsigned char letter, bool *hit)
{
	bool negated = pattern < end && (*pattern == '!' || *pattern == '^');
	bool found = false;
	const char *first;

	pattern += negated;
	for (first = pattern; pattern < end && (*pattern != ']' || pattern == first);) {
		unsigned char low = take_letter(&pattern, end), high = low;

		if (end - pattern > 1 && pattern[0] == '-' && pattern[1] != ']') {
			pattern++;
			high = take_letter(&pattern, end);
		}
		found |= low <= letter && letter <= high;
	}
	*hit = found != negated;
	return pattern < end ? pattern + 1 : NULL;
}

/* Returns the rest of @pattern if its first item matches @letter, or else NULL. */
static const char *match_one(const char *pattern, const char *end, unsigned char letter)
{
	const char *rest;
	bool hit;

	if (*pattern == '?')
		return pattern + 1;
	if (*pattern == '[' && (rest = match_set(pattern + 1, end, letter, &hit)))
		return hit ? rest : NULL;
	return take_letter(&pattern, end) == letter ? pattern : NULL;
}

static bool is_in_word(char letter)
{
	return (unsigned)(letter | 0x20) - 'a' < 26 || (unsigned)letter - '0' < 10 || letter == '_';
}

/* The length of the sign @at, if it follows the word "operator" and could pass for punctuation. */
static size_t sign_length(const char *name, const char *at)
{
	static const char signs[][4] = { "<=>", "<<", ">>", "->", "<", ">" };
	size_t word = sizeof("operator") - 1, before = (size_t)(at - name);

	if (before < word || !starts_with(at - word, "operator") ||
	    (before > word && is_in_word(*(at - word - 1))))
		return 0;
	for (size_t i = 0; i < sizeof(signs) / sizeof(*signs); i++)
		if (starts_with(at, signs[i]))
			return length_of(signs[i]);
	return 0;
}

/* Within other brackets, < and > may be comparisons. */
size_t name_token(const char *name, const char *at)
{
	const char *start = at;
	int angles = 0, others = 0;

	if (is_in_word(*at))
		return 1;
	do {
		size_t sign = starts_with(at, "->") ? 2 : sign_length(name, at);

		others += is_one_of(*at, "([{") - is_one_of(*at, ")]}");
		if (!others && !sign)
			angles += (*at == '<') - (*at == '>');
		at += sign ?: 1;
	} while (*at && (angles > 0 || others > 0));
	return (size_t)(at - start);
}

static size_t word_length(const char *at, const char *also)
{
	size_t length = 0;

	while (is_in_word(at[length]) ||
	       (is_one_of(at[length], also) && is_in_word(at[length + 1])))
		length++;
	return length;
}

/* The length of the part of @name that starts @at, if a pattern may leave it out; or else 0. */
static size_t optional_length(const char *name, const char *at)
{
	bool in_sign;

	switch (*at) {
	case ' ':
		return 1;
	case '<':
		in_sign = sign_length(name, at) || (at > name && sign_length(name, at - 1) > 1);
		return in_sign ? 0 : name_token(name, at);
	case ':': /* Rust writes name::<arguments> */
		return starts_with(at, "::<") ? 2 + name_token(name, at + 2) : 0;
	case '[':
		return starts_with(at, "[abi:") ? name_token(name, at) : 0;
	case '@':
		return 1 + word_length(at + 1, ".:");
	case '.':
		return name + word_length(name, "") == at ? length_of(at) : 0;
	default:
		return 0;
	}
}

/* One step for a shortened name, where a glob's would fail or could be wrong. */
static bool step_in_name(const char **pattern, const char *end, const char *name, size_t *at)
{
	size_t optional = optional_length(name, name + *at);
	bool emptied =
		optional && name[*at] == '<' && end - *pattern > 1 && starts_with(*pattern, "<>");

	if (!emptied && *pattern < end && **pattern == name[*at]) {
		++*pattern;
		++*at;
		return true;
	}
	if (!emptied && *pattern < end && match_one(*pattern, end, (unsigned char)name[*at]))
		return false;
	*pattern += emptied ? 2 : 0;
	*at += optional;
	return optional;
}

static size_t star_length(const char *pattern, const char *end, bool shortened)
{
	if (shortened && end - pattern >= 3 && starts_with(pattern, "..."))
		return 3;
	return pattern < end && *pattern == '*';
}

/* Only the latest star ever needs to take more: it can absorb whatever an earlier one could. */
static bool match(const char *pattern, const char *end, const char *text, size_t size,
                  bool shortened)
{
	const char *after_star = NULL, *rest;
	size_t at = 0, star_at = 0, star;

	while (pattern < end || at < size) {
		if ((star = star_length(pattern, end, shortened))) {
			after_star = pattern += star;
			star_at = at;
			if (pattern == end)
				return true;
		} else if (at < size && shortened && step_in_name(&pattern, end, text, &at)) {
			continue;
		} else if (at < size && pattern < end &&
		           (rest = match_one(pattern, end, (unsigned char)text[at]))) {
			pattern = rest;
			at++;
		} else if (after_star && star_at < size) {
			pattern = after_star;
			at = ++star_at;
		} else {
			return false;
		}
	}
	return true;
}

bool glob_match_sized(const char *pattern, size_t pattern_size, const char *text, size_t text_size)
{
	return match(pattern, pattern + pattern_size, text, text_size, false);
}

bool glob_match_name(const char *pattern, size_t pattern_size, const char *name)
{
	size_t size = length_of(name);

	return match(pattern, pattern + pattern_size, name, size, false) ||
	       match(pattern, pattern + pattern_size, name, size, true);
}

bool glob_match(const char *pattern, const char *text)
{
	return glob_match_sized(pattern, length_of(pattern), text, length_of(text));
}
