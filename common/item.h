/* Walking a table of keys, calls or tracepoints, in memory or from a file. */
#ifndef COMMON_ITEM_H
#define COMMON_ITEM_H

#include <latent/item.h>

/*
 * The item after @previous, or the first if that is NULL, in a table that is aligned as it is in
 * its module. NULL at the end, or at an item that is damaged: those it returns are safe to read.
 */
const struct latent_item *item_next(const void *start, const void *stop,
                                    const struct latent_item *previous);

#define for_each_item(item, start, stop)                                          \
	for (const struct latent_item *item = item_next(start, stop, NULL); item; \
	     (item) = item_next(start, stop, item))

static inline const char *item_name(const struct latent_item *item)
{
	return (const char *)(item + 1);
}

static inline unsigned item_argument_count(const struct latent_item *item)
{
	return item->arguments[0];
}

static inline enum latent_kind item_argument_kind(const struct latent_item *item, unsigned index)
{
	return (enum latent_kind)item->arguments[1 + index];
}

const char *item_argument_name(const struct latent_item *item, unsigned index);

/* Whether NAME or NAME@MODULE, both globs, fits. @module is the last part of a path. */
bool item_matches(const struct latent_item *item, const char *module, const char *pattern,
                  size_t pattern_size);

#endif
