#include "common/item.h"

#include "common/glob.h"

static bool is_whole(const struct latent_item *item, size_t room)
{
	unsigned names = 0;

	if ((uintptr_t)item % _Alignof(struct latent_item) || room < sizeof(*item) ||
	    item->size > room || item->size % sizeof(uint32_t) ||
	    item_argument_count(item) > LATENT_MAX_ARGUMENTS)
		return false;
	for (size_t at = sizeof(*item); at < item->size; at++)
		names += !((const char *)item)[at];
	return names > item_argument_count(item);
}

const struct latent_item *item_next(const void *start, const void *stop,
                                    const struct latent_item *previous)
{
	uintptr_t at = previous ? (uintptr_t)previous + previous->size : (uintptr_t)start;

	if (at % sizeof(uint32_t))
		return NULL;
	for (; at + sizeof(uint32_t) <= (uintptr_t)stop; at += sizeof(uint32_t))
		if (*(const uint32_t *)at)
			return is_whole((const void *)at, (uintptr_t)stop - at) ? (const void *)at
			                                                        : NULL;
	return NULL;
}

const char *item_argument_name(const struct latent_item *item, unsigned index)
{
	const char *name = item_name(item);

	for (unsigned i = 0; i <= index; i++)
		name += length_of(name) + 1;
	return name;
}

bool item_matches(const struct latent_item *item, const char *module, const char *pattern,
                  size_t pattern_size)
{
	size_t at = 0;

	while (at < pattern_size && pattern[at] != '@')
		at++;
	if (at < pattern_size &&
	    !glob_match_sized(pattern + at + 1, pattern_size - at - 1, module, length_of(module)))
		return false;
	return glob_match_sized(pattern, at, item_name(item), length_of(item_name(item)));
}
