#include "interpose/environment.h"

#include "base/sandbox.h"
#include "base/string.h"

#define PRELOAD PRELOAD_VARIABLE "="
#define FOLLOW FOLLOW_VARIABLE "="
#define SESSION SESSION_VARIABLE "="

static size_t count_entries(char *const *entries)
{
	size_t count = 0;

	while (entries && entries[count])
		count++;
	return count;
}

static const char *last_value(char *const *entries, const char *prefix)
{
	const char *value = NULL;

	for (size_t i = count_entries(entries); i && !value; i--)
		value = string_after(entries[i - 1], prefix);
	return value;
}

const char *environment_preload(char *const *entries)
{
	return last_value(entries, PRELOAD);
}

static bool ends_name(char letter)
{
	return !letter || letter == ':' || letter == ' ';
}

/* Where @name stands in a list of libraries, or NULL. */
static const char *find_library(const char *list, const char *name)
{
	for (const char *at = list; at && *at; at++) {
		const char *end = at == list || ends_name(at[-1]) ? string_after(at, name) : NULL;

		if (end && ends_name(*end))
			return at;
	}
	return NULL;
}

enum environment_state environment_state(char *const *entries, const struct invitation *invitation)
{
	const char *session = last_value(entries, SESSION);

	if (session && *session && !string_equal(session, invitation->text))
		return ENVIRONMENT_RIVAL;
	if (session && *session && find_library(environment_preload(entries), invitation->library))
		return ENVIRONMENT_INVITES;
	return ENVIRONMENT_CLEARED;
}

static size_t text_room(char *const *entries, const struct invitation *invitation)
{
	return sizeof(PRELOAD ":") + string_length(environment_preload(entries) ?: "") +
	       sizeof(FOLLOW) + 2 * string_length(invitation->text) + sandbox_describe(NULL, 0);
}

size_t environment_room(char *const *entries, const struct invitation *invitation)
{
	return (count_entries(entries) + 3) * sizeof(char *) + text_room(entries, invitation);
}

char **environment_invite(char *const *entries, const struct invitation *invitation, void *room,
                          size_t room_size)
{
	size_t count = count_entries(entries), size = room_size - (count + 3) * sizeof(char *),
	       used;
	const char *others = environment_preload(entries) ?: "";
	char **copy = room, *text = (char *)(copy + count + 3);

	bytes_copy(copy, entries, count * sizeof(*copy));
	if (find_library(others, invitation->library))
		used = string_format(text, size, PRELOAD "%s", others) + 1;
	else
		used = string_format(text, size, PRELOAD "%s:%s", others, invitation->library) + 1;
	copy[count] = text;
	copy[count + 1] = text + used;
	used += string_format(text + used, size - used, FOLLOW);
	used += min(sandbox_describe(text + used, size - used), size - used - 1);
	string_copy(text + used, size - used, invitation->text);
	copy[count + 2] = NULL;
	return copy;
}

/* Writes an entry for @list without the library at @ours. NULL if nothing is left of it. */
static char *without_library(char *text, const char *list, const char *ours, size_t length)
{
	size_t before = (size_t)(ours - list);
	const char *after = ours + length;

	if (*after)
		after++;
	else if (before)
		before--;
	bytes_copy(text, list - (sizeof(PRELOAD) - 1), sizeof(PRELOAD) - 1 + before);
	bytes_copy(text + sizeof(PRELOAD) - 1 + before, after, string_length(after) + 1);
	return before || *after ? text : NULL;
}

char **environment_uninvite(char *const *entries, const struct invitation *invitation, void *room)
{
	size_t count = count_entries(entries), kept = 0;
	const char *list = environment_preload(entries);
	const char *ours = find_library(list, invitation->library);
	char **copy = room;

	for (size_t i = 0; i < count; i++) {
		char *entry = entries[i];

		if (ours && string_after(entry, PRELOAD) == list)
			entry = without_library((char *)(copy + count + 3), list, ours,
			                        string_length(invitation->library));
		if (entry && !string_after(entry, SESSION))
			copy[kept++] = entry;
	}
	copy[kept] = NULL;
	return copy;
}
