#include "common/glob.h"

/* Reads one letter, which may be quoted. */
static unsigned char take_letter(const char **pattern, const char *end)
{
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

/* Only the latest star ever needs to take more: it can absorb whatever an earlier one could. */
bool glob_match_sized(const char *pattern, size_t pattern_size, const char *text, size_t text_size)
{
	const char *end = pattern + pattern_size, *after_star = NULL;
	size_t at = 0, star_at = 0;

	while (at < text_size) {
		const char *rest;

		if (pattern < end && *pattern == '*') {
			after_star = ++pattern;
			star_at = at;
			if (pattern == end)
				return true;
		} else if (pattern < end &&
		           (rest = match_one(pattern, end, (unsigned char)text[at]))) {
			pattern = rest;
			at++;
		} else if (after_star) {
			pattern = after_star;
			at = ++star_at;
		} else {
			return false;
		}
	}
	while (pattern < end && *pattern == '*')
		pattern++;
	return pattern == end;
}

bool glob_match(const char *pattern, const char *text)
{
	return glob_match_sized(pattern, length_of(pattern), text, length_of(text));
}
