#include "common/pattern.h"

#include "common/glob.h"

struct pattern_item {
	const char *start, *sign, *end; /* @sign is the first @, or @end */
};

/* Names hold commas too: within brackets, before a space, and in "operator,". */
static bool ends_item(const char *start, const char *at)
{
	size_t word = sizeof("operator") - 1;

	if (*at != ',' || at[1] == ' ')
		return !*at;
	return (size_t)(at - start) < word || !starts_with(at - word, "operator") ||
	       (at[1] && !is_one_of(at[1], ",@<"));
}

static const char *find_sign(const char *at, const char *end)
{
	while (at < end && *at != '@')
		at += 1 + (*at == '\\' && at + 1 < end);
	return at;
}

size_t pattern_item_length(const char *pattern)
{
	const char *at = pattern;

	while (!ends_item(pattern, at))
		at += *at == '\\' && at[1] ? 2 : name_token(pattern, at);
	return (size_t)(at - pattern);
}

/* Reads the item at *@list, and moves on to the next or to NULL. */
static bool next_item(const char **list, struct pattern_item *item)
{
	if (!*list)
		return false;
	item->start = *list;
	item->end = *list + pattern_item_length(*list);
	item->sign = find_sign(item->start, item->end);
	*list = *item->end ? item->end + 1 : NULL;
	return true;
}

static bool holds(const char *at, const char *end, const char *letters)
{
	while (at < end && !is_one_of(*at, letters))
		at++;
	return at < end;
}

/* "libz", "libz.so" and "libz.so.1" all stand for libz.so.1.2. */
static bool module_matches(const char *glob, const char *end, const char *path)
{
	const char *name = path;
	bool in_ending = false;

	for (const char *at = holds(glob, end, "/") ? "" : path; *at; at++)
		if (*at == '/')
			name = at + 1;
	for (const char *at = name;; at++) {
		in_ending |= starts_with(at, ".so") && (!at[3] || at[3] == '.');
		if ((!*at || (in_ending && *at == '.')) &&
		    glob_match_sized(glob, (size_t)(end - glob), name, (size_t)(at - name)))
			return true;
		if (!*at)
			return false;
	}
}

static bool reaches(const char *sign, const char *end, const char *path)
{
	return end - sign <= 1 || module_matches(sign + 1, end, path);
}

static bool takes_all(const struct pattern_item *item)
{
	return item->start < item->end && item->sign - item->start == (*item->start == '*' ? 1 : 0);
}

uint16_t name_digest(const char *name)
{
	uint32_t hash = 2166136261U;

	while (*name)
		hash = (hash ^ (uint8_t)*name++) * 16777619U;
	return (uint16_t)(hash ^ hash >> 16);
}

static bool name_matches(const char *glob, const char *end, const char *name)
{
	if (end - glob > DIGEST_LENGTH && end[-DIGEST_LENGTH] == '#' &&
	    hex_number(end - DIGEST_LENGTH + 1, DIGEST_LENGTH - 1) >= 0) {
		end -= DIGEST_LENGTH;
		return glob_match_name(glob, (size_t)(end - glob), name) &&
		       hex_number(end + 1, DIGEST_LENGTH - 1) == name_digest(name);
	}
	return glob_match_name(glob, (size_t)(end - glob), name);
}

/*
 * A wildcard would find parameter types and clones' suffixes in a symbol. So it must be meant for
 * one, as in "_ZN2db*", "*.isra.*" or "*5parse*".
 */
static bool means_symbol(const char *glob, const char *end)
{
	const char *at = glob + 1;
	size_t length = 0;

	if (*glob == '_' || holds(glob, end, ".") || !holds(glob, end, "*?["))
		return true;
	for (; *glob == '*' && at < end && is_one_of(*at, "0123456789"); at++)
		length = length * 10 + (size_t)(*at - '0');
	return length && length <= (size_t)(end - at) && !holds(at, at + length, "*?[");
}

static bool function_matches(const char *glob, const char *end, const char *name,
                             const char *symbol)
{
	return name_matches(glob, end, name) ||
	       (symbol && symbol != name && means_symbol(glob, end) &&
	        glob_match_name(glob, (size_t)(end - glob), symbol));
}

/* An @ may also be part of the name, where it comes before a C++20 module or a symbol's version. */
static bool item_matches(const struct pattern_item *item, const char *name, const char *symbol,
                         const char *path)
{
	if (takes_all(item) && reaches(item->sign, item->end, path))
		return true;
	for (const char *sign = item->sign;; sign = find_sign(sign + 1, item->end)) {
		if (sign > item->start && function_matches(item->start, sign, name, symbol) &&
		    reaches(sign, item->end, path))
			return true;
		if (sign == item->end)
			return false;
	}
}

bool pattern_matches(const char *pattern, const char *name, const char *symbol, const char *path)
{
	for (struct pattern_item item; next_item(&pattern, &item);)
		if (item_matches(&item, name, symbol, path))
			return true;
	return false;
}

bool pattern_is_valid(const char *pattern)
{
	for (struct pattern_item item; next_item(&pattern, &item);)
		if (item.start == item.end || item.sign + 1 == item.end)
			return false;
	return true;
}

bool pattern_reaches(const char *pattern, const char *path)
{
	for (struct pattern_item item; next_item(&pattern, &item);)
		if (reaches(item.sign, item.end, path))
			return true;
	return false;
}

bool pattern_names_module(const char *pattern, const char *path)
{
	for (struct pattern_item item; next_item(&pattern, &item);)
		if (item.end - item.sign > 1 && reaches(item.sign, item.end, path))
			return true;
	return false;
}

bool pattern_covers(const char *pattern, const char *path)
{
	for (struct pattern_item item; next_item(&pattern, &item);)
		if (takes_all(&item) && reaches(item.sign, item.end, path))
			return true;
	return false;
}

bool pattern_matches_module(const char *modules, const char *path)
{
	for (struct pattern_item item; next_item(&modules, &item);)
		if (module_matches(item.start, item.end, path))
			return true;
	return false;
}
