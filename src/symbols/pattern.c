#include "symbols/pattern.h"

#include "base/string.h"
#include "common/glob.h"
#include "symbols/qualified.h"

#define LONGEST_NAME 512

struct item {
	const char *glob, *module; /* @module is NULL without an @ */
	size_t glob_size, module_size;
};

/* Reads the item at *@list, and moves on to the next or to NULL. */
static bool next_item(const char **list, struct item *item)
{
	const char *at = *list;

	if (!at)
		return false;
	item->glob = at;
	item->module = NULL;
	for (; *at && *at != ','; at++) {
		if (*at == '\\' && at[1])
			at++;
		else if (*at == '@' && !item->module)
			item->module = at + 1;
	}
	item->glob_size = (size_t)((item->module ? item->module - 1 : at) - item->glob);
	item->module_size = item->module ? (size_t)(at - item->module) : 0;
	*list = *at ? at + 1 : NULL;
	return true;
}

static bool module_matches(const char *glob, size_t size, const char *path)
{
	const char *name = path_last_part(path);

	for (size_t i = 0; i < size; i++)
		if (glob[i] == '/')
			name = path;
	for (const char *end = name;; end++) {
		const char *rest = *end ? string_after(end, ".so") : end;

		if (rest && (!*rest || *rest == '.') &&
		    (glob_match_sized(glob, size, name, (size_t)(end - name)) ||
		     glob_match_sized(glob, size, name, (size_t)(rest - name))))
			return true;
		if (!*end)
			return false;
	}
}

static bool item_reaches(const struct item *item, const char *path)
{
	return !item->module || module_matches(item->module, item->module_size, path);
}

static bool item_takes_all(const struct item *item)
{
	return !item->glob_size || (item->glob_size == 1 && *item->glob == '*');
}

static bool item_matches(const struct item *item, const char *name, size_t size)
{
	return size && glob_match_sized(item->glob, item->glob_size, name, size);
}

bool patterns_valid(const char *patterns)
{
	struct item item;

	while (next_item(&patterns, &item))
		if (item.module ? !item.module_size : !item.glob_size)
			return false;
	return true;
}

bool patterns_match(const char *patterns, const char *symbol, const char *path)
{
	char name[LONGEST_NAME];
	size_t name_size = qualified_name(symbol, name, sizeof(name));
	size_t size = string_length(symbol);
	const char *suffix = string_find(symbol, '.');
	struct item item;

	while (next_item(&patterns, &item))
		if ((item_takes_all(&item) || item_matches(&item, symbol, size) ||
		     (suffix && item_matches(&item, symbol, (size_t)(suffix - symbol))) ||
		     item_matches(&item, name, name_size)) &&
		    item_reaches(&item, path))
			return true;
	return false;
}

bool patterns_reach(const char *patterns, const char *path)
{
	struct item item;

	while (next_item(&patterns, &item))
		if (item_reaches(&item, path))
			return true;
	return false;
}

bool patterns_cover(const char *patterns, const char *path)
{
	struct item item;

	while (next_item(&patterns, &item))
		if (item_takes_all(&item) && item_reaches(&item, path))
			return true;
	return false;
}

bool patterns_match_module(const char *modules, const char *path)
{
	struct item item;

	while (next_item(&modules, &item))
		if (module_matches(item.glob,
		                   item.glob_size + (item.module ? item.module_size + 1 : 0), path))
			return true;
	return false;
}
